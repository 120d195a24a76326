"""The one error that users are meant to see."""


class ExdetError(ValueError):
    """Bad input. The message is one line that names the file or value, and the remedy."""


class WriteError(ExdetError):
    """An output cannot be written, which ends a command that would pass over a bad input."""
