"""Thin adapters over the Python API."""
