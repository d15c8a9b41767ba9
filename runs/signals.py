"""How higher apps follow runs without this one knowing them."""

from django.dispatch import Signal

run_settling = Signal()  # run: as run_settled, but inside the transaction, for what must not be lost
run_settled = Signal()  # run: it finished or began to wait. Sent after the commit.
sweep = Signal()  # no arguments: time to recover what stalled and to start what is due
run_parked = Signal()  # run: it began to wait for the runs that it called. Sent after the commit.
