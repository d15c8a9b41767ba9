from django.conf import settings
from django.db import models
from django.utils.timezone import now


class ApiToken(models.Model):
    """Only a token's hash is kept, so a copy of the database signs nobody in."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="api_tokens")
    sha256 = models.CharField(max_length=64, unique=True)
    hint = models.CharField(max_length=12, help_text="The token's first characters, to tell it from others")
    created_at = models.DateTimeField(default=now)

    def __str__(self) -> str:
        return f"{self.hint}…"
