"""The networks. Only `settings` and `kinds` can be imported without torch."""
