"""Ammonia without a permanent probe, air flow, and emission."""
