from django.conf import settings
from django.db import models
from django.utils.timezone import now


class ApiToken(models.Model):
    """Only a token's hash is kept, so a copy of the database signs nobody in."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="api_tokens")
    name = models.CharField(max_length=100, blank=True)
    sha256 = models.CharField(max_length=64, unique=True)
    hint = models.CharField(max_length=12, help_text="The token's first characters, to tell it from others")
    created_at = models.DateTimeField(default=now)
    last_used_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.name or f"{self.hint}…"


class Identity(models.Model):
    """Who an account's holder is at the single sign-on provider."""

    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, related_name="identity")
    issuer = models.TextField()
    subject = models.CharField(max_length=255, blank=True, help_text="Empty while it is only reserved for the address")
    address = models.EmailField(blank=True, help_text="Verified by the provider, or given by an admin")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["issuer", "subject"], condition=~models.Q(subject=""), name="one_account_a_subject"
            ),
            models.UniqueConstraint(
                fields=["issuer", "address"], condition=models.Q(subject=""), name="one_reservation_an_address"
            ),
        ]

    def __str__(self) -> str:
        return self.address or self.subject


class PasswordAttempt(models.Model):
    """A password that was wrong, or is still being checked. It is in the database so that all servers count alike."""

    account = models.CharField(max_length=64, db_index=True, help_text="Hashed: people type passwords as names")
    address = models.CharField(max_length=64, db_index=True)
    at = models.DateTimeField(default=now, db_index=True)

    def __str__(self) -> str:
        return f"From {self.address}"
