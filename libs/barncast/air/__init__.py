"""The air quality index: today's by the book, and tomorrow's by a forecast."""
