"""Farms, houses and the animals in them."""
