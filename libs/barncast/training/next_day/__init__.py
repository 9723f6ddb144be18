"""Trains and compares the forecasters of the next day's air quality index."""
