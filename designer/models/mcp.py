from urllib.parse import urlsplit

from django.conf import settings
from django.db import models

from designer import encryption


class RemoteMcpServer(models.Model):
    """Everyone's agents may use it; only staff may change it. Its address is encrypted too, as some hold a key."""

    name = models.SlugField(max_length=40, unique=True)
    host = models.CharField(max_length=300, editable=False)
    encrypted_url = models.TextField(editable=False)
    header = models.CharField(max_length=100, blank=True, help_text="Empty sends the key as a bearer token")
    encrypted_key = models.TextField(blank=True, editable=False)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def set_secrets(self, url: str, key: str) -> None:
        self.host = urlsplit(url).netloc[:300]
        self.encrypted_url, self.encrypted_key = (encryption.encrypt(each, settings.SECRET_KEY) for each in (url, key))

    def read_secrets(self) -> tuple[str, str] | None:
        """The address and the key. None if the installation's secret has changed since they were saved."""
        url, key = (encryption.decrypt(each, settings.SECRET_KEY) for each in (self.encrypted_url, self.encrypted_key))
        return None if url is None or key is None else (url, key)
