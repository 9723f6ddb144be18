"""Forecasts a day's index at its start, from the four days before. `training.next_day` makes the models."""
