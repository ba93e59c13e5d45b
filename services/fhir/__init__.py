"""FHIR R4 terminology operations, in JSON."""
