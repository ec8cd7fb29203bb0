"""The one exception that separates a user's mistake from ours."""


class InputError(ValueError):
    """Audio, a file or a setting that cannot be used. The message names the cause."""
