class UserError(Exception):
    """Something the user can put right. The message names the cause and the fix, and is shown without a traceback."""
