"""Other people's text, made fit for a terminal."""


def printable(text: object) -> str:
    """Control characters in a name stay text."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(text))
