"""The one error that users are meant to read."""


class UsageError(ValueError):
    """Bad input or set-up. The message names the cause and the fix."""
