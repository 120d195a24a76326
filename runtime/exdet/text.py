"""Users' names in messages."""


def printable(text: object) -> str:
    """One line in which control characters, such as terminal escapes, are spelled out."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(text))


def is_utf8(name: object) -> bool:
    """A file's name need not be, and OpenCV crashes on one that is not."""
    return not any("\ud800" <= letter <= "\udfff" for letter in str(name))
