"""Searches for a model's best settings. See `docs/tuning.md`."""
