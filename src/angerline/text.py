"""Keeps what users wrote as plain text, in a terminal and in a spreadsheet."""


def printable(text: object) -> str:
    """Escape control characters, so that a file's name cannot command the terminal."""
    return "".join(one if one.isprintable() else ascii(one)[1:-1] for one in str(text))


def spreadsheet_text(text: object) -> str:
    """Mark as text what a spreadsheet would run as a formula."""
    cell = printable(text)
    return "'" + cell if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
