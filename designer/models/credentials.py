from typing import Self

from django.conf import settings
from django.contrib.auth.models import User
from django.db import models
from django.utils.timezone import now

from designer import encryption
from designer.errors import UserError


class CredentialQuerySet(models.QuerySet["Credential"]):
    def usable_by(self, user: User) -> Self:
        """An admin has no more right to one than anybody else. It ends with its owner's account."""
        shared = Credential.shared_with.through.objects.filter(user=user).values("credential")
        return self.filter(models.Q(owner=user) | models.Q(pk__in=shared), owner__is_active=True)

    def named(self, name: str) -> "Credential | None":
        """By the name that a step gives, whatever its case."""
        return self.filter(name=name.strip().lower()).first()


class Credential(models.Model):
    """A secret that steps name. Nobody reads it back, and it is sent only to its hosts."""

    class Kind(models.TextChoices):
        BEARER = "bearer", "Bearer token"
        HEADER = "header", "Key in a header"
        BASIC = "basic", "User name and password"
        ADDRESS = "address", "Secret address"

    name = models.SlugField(max_length=60, unique=True)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="credentials")
    kind = models.CharField(max_length=10, choices=Kind)
    hosts = models.CharField(max_length=1000, help_text="HOST or HOST:PORT, with commas between")
    label = models.CharField(max_length=200, blank=True, help_text="The header's name, or the user name")
    encrypted = models.TextField(editable=False)
    shared_with = models.ManyToManyField(settings.AUTH_USER_MODEL, related_name="+", blank=True)
    changed_at = models.DateTimeField(default=now)

    objects = CredentialQuerySet.as_manager()

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @property
    def host_list(self) -> list[str]:
        return self.hosts.split(", ")

    def set_secret(self, secret: str) -> None:
        self.encrypted, self.changed_at = encryption.encrypt(secret, settings.SECRET_KEY), now()

    def read_secret(self) -> str:
        if (secret := encryption.decrypt(self.encrypted, settings.SECRET_KEY)) is None:
            raise UserError(f"The credential “{self.name}” was saved under another secret key. Enter it again.")
        return secret
