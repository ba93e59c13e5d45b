"""The SNOMED CT Expression Constraint Language, version 2.2."""
