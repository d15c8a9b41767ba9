"""How long to wait before trying a failed request again."""

import random

FIRST_WAIT, LONGEST_WAIT = 0.2, 15.0


def backoff(failures: int) -> float:
    """It doubles with each failure. The jitter keeps requests that failed together from returning together."""
    return float(min(LONGEST_WAIT, FIRST_WAIT * 2 ** min(failures - 1, 10)) * random.uniform(0.5, 1))
