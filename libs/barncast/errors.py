"""The one error that is shown to users as a line of text."""


class InputError(Exception):
    """Something the user gave or set up cannot be used. The message names the cause and the remedy."""
