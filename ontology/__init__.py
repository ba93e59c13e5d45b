"""Terminologies and mappings, read into one table model."""
