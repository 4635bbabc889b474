"""The error that users see."""


class UserError(Exception):
    """A mistake that the user can put right. Commands print its message, with no traceback."""
