"""Shares a connection's rate limit between processes: each active one registers in Redis, and takes an equal part."""

import logging
import os
import uuid

logger = logging.getLogger(__name__)

CHECK_EVERY = 0.5
_COUNTS_FOR_MS = 2_000

# Redis's own clock is used, because the machines' clocks may differ.
_CHECK_IN = """
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)
redis.call('ZADD', KEYS[1], now, ARGV[1])
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now - ARGV[2])
redis.call('PEXPIRE', KEYS[1], ARGV[2])
if tonumber(ARGV[3]) > math.max(0, redis.call('PTTL', KEYS[2])) then redis.call('SET', KEYS[2], 1, 'PX', ARGV[3]) end
return {redis.call('ZCARD', KEYS[1]), redis.call('PTTL', KEYS[2])}
"""


class Peers:
    def __init__(self, url: str, allowance: str) -> None:
        import redis
        from redis.backoff import NoBackoff
        from redis.retry import Retry

        self._redis = redis.Redis.from_url(url, socket_timeout=1, socket_connect_timeout=1, retry=Retry(NoBackoff(), 1))
        self._keys = (f"branchline:pace:{allowance}:peers", f"branchline:pace:{allowance}:pause")
        self._name = uuid.uuid4().hex

    def check_in(self, pause: float) -> tuple[int, float] | None:
        """Publish this process's pause. Returns the number of active processes and the longest pause. It blocks."""
        import redis

        arguments = (self._name, str(_COUNTS_FOR_MS), str(int(pause * 1000)))
        try:
            answer: object = self._redis.eval(_CHECK_IN, 2, *self._keys, *arguments)
        except redis.RedisError as error:
            logger.warning("Redis did not answer, so the rate limit keeps its last share: %s", type(error).__name__)
            return None
        assert isinstance(answer, list)
        return answer[0], max(0, answer[1]) / 1000


def find_peers(allowance: str) -> Peers | None:
    url = os.environ.get("BRANCHLINE_REDIS_URL")
    return Peers(url, allowance) if url else None
