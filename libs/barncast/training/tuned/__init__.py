"""Trains the built-in forecaster's network: first on made-up houses, then on a user's own."""
