"""What `train` and `backtest` read, and what they show."""
