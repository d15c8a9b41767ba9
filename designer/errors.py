class UserError(Exception):
    """Something the user can put right. The message names the cause and the fix, and is shown without a traceback."""


class Conflict(UserError):
    """The request made sense once, but things have changed since."""
