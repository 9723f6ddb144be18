"""Quantile forecasts of each house's climate, learnt online."""
