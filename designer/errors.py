from typing import Any


class UserError(Exception):
    """Something the user can put right. The message names the cause and the fix, and is shown without a traceback."""

    def __reduce__(self) -> tuple[Any, ...]:
        """Unpickled without `__init__`, which in a subclass may take other things than the message."""
        return _restored, (type(self), self.args), self.__dict__


class Conflict(UserError):
    """The request made sense once, but things have changed since."""


def _restored(kind: type[UserError], args: tuple[Any, ...]) -> UserError:
    return kind.__new__(kind, *args)
