"""Consequence-based classification of OWL 2 EL, after Kazakov, Krötzsch and Simančík (2014)."""
