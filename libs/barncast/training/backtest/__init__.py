"""Scores models on origins that came after all they have learnt from."""
