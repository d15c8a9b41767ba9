"""How higher apps follow the designer without this one knowing them."""

from django.dispatch import Signal

example_copied = Signal()  # agent: the new copy; folder: the example's own. Sent inside the transaction.
