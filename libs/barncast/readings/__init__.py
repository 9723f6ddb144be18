"""Readings on their way in: a small parser for each format, and the one check that they all pass."""
