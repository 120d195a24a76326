"""Users' names in messages."""


def printable(text: object) -> str:
    """One line in which control characters, such as terminal escapes, are spelled out."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(text))
