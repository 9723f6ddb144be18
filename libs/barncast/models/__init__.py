"""Trained models: what one is, where it is kept, and how a network is run. Nothing here needs torch."""
