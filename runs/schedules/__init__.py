"""The one scheduler. `times` says when a schedule is next due, and `firing` starts it exactly once."""
