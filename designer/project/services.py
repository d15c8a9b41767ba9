"""Settings for PostgreSQL, Redis and S3, from their addresses. Without one, the data folder takes its place."""

from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

Settings = dict[str, Any]


def _require(variable: str, url: str, schemes: tuple[str, ...], module: str) -> None:
    # The address itself is never printed: it may hold a password.
    if url.partition("://")[0] not in schemes:
        raise SystemExit(f"{variable} must start with {schemes[0]}://. docs/several-machines.md has an example.")
    if not find_spec(module):
        raise SystemExit(f"{variable} needs the `team` extra. In a checkout, run `uv sync --extra team`.")


def database(url: str, home: Path) -> Settings:
    if not url:
        return {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": home / "branchline.sqlite3",
            "OPTIONS": {
                # IMMEDIATE takes the write lock up front, where the timeout applies; a later upgrade fails at once.
                "transaction_mode": "IMMEDIATE",
                "timeout": 30,
                "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA journal_size_limit=8000000",
            },
        }
    _require("BRANCHLINE_DATABASE_URL", url, ("postgresql", "postgres"), "psycopg_pool")
    import dj_database_url

    config: Settings = dict(dj_database_url.parse(url, conn_health_checks=True, disable_server_side_cursors=True))
    options = config.setdefault("OPTIONS", {})
    # The sweeper, the heartbeat and the leases each keep one, so with fewer nothing else would get a turn.
    if not (size := str(options.pop("pool_size", 16))).isdecimal() or int(size) < 4:
        raise SystemExit("The pool_size in BRANCHLINE_DATABASE_URL must be a number, 4 or more.")
    # Each run and each request has a thread of its own, and a server allows far fewer connections than that.
    pool: Settings = {"min_size": 1, "max_size": int(size), "timeout": 30}
    pool |= {"reconnect_timeout": 1, "reconnect_failed": _keep_reconnecting}
    config["OPTIONS"] = {"connect_timeout": 10, **options, "pool": pool}
    return config


def _keep_reconnecting(pool: Any) -> None:
    """A pool either waits ever longer between tries, or gives up and leaves its waiters to time out."""
    from psycopg import OperationalError

    with suppress(OperationalError):
        pool.putconn(pool.getconn(timeout=0.05))  # being asked is what makes it try again


def file_storage(url: str, home: Path) -> Settings:
    if not url:
        return {"BACKEND": "designer.files.storage.AtomicFileStorage", "OPTIONS": {"location": home / "files"}}
    _require("BRANCHLINE_STORAGE_URL", url, ("s3",), "storages")
    parts = urlsplit(url)
    options = {"bucket_name": parts.netloc.rpartition("@")[2], "location": parts.path.strip("/")}
    if parts.username:
        options |= {"access_key": unquote(parts.username), "secret_key": unquote(parts.password or "")}
    # Without a bound, django-storages holds the whole of each file that it opens in memory.
    bounded = {"max_memory_size": 8 * 2**20}
    return {"BACKEND": "designer.files.s3.SharedS3Storage", "OPTIONS": options | dict(parse_qsl(parts.query)) | bounded}


def channel_layer(redis_url: str) -> Settings:
    if not redis_url:
        return {"BACKEND": "channels.layers.InMemoryChannelLayer"}
    _require("BRANCHLINE_REDIS_URL", redis_url, ("redis", "rediss"), "channels_redis")
    return {"BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer", "CONFIG": {"hosts": [redis_url]}}
