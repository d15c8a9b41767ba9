import threading
from typing import Any

from botocore.config import Config
from storages.backends.s3 import S3Storage

_connecting = threading.Lock()


class SharedS3Storage(S3Storage):
    """One client for the process. S3Storage builds one for each thread, which here is each request and each run."""

    _shared: Any = None

    @property
    def connection(self) -> Any:
        with _connecting:
            if self._shared is None:
                self.client_config: Any = self.client_config.merge(Config(max_pool_connections=64))
                self._shared = super().connection
        return self._shared
