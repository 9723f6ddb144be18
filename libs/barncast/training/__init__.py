"""Training and backtests."""
