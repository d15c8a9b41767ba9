from django.conf import settings
from django.core.validators import MinValueValidator
from django.db import models, transaction

from designer import encryption

_ABOVE_ZERO = [MinValueValidator(1)]
_NOT_NEGATIVE = [MinValueValidator(0)]


class Connection(models.Model):
    """An OpenAI-compatible endpoint. Everyone may use it; only staff may see or change its settings."""

    name = models.SlugField(max_length=40, unique=True)
    provider = models.CharField(max_length=20)
    base_url = models.CharField(max_length=500)
    encrypted_key = models.TextField(blank=True, editable=False)
    requests_per_minute = models.PositiveIntegerField(null=True, blank=True, validators=_ABOVE_ZERO)
    tokens_per_minute = models.PositiveIntegerField(null=True, blank=True, validators=_ABOVE_ZERO)
    requests_at_once = models.PositiveIntegerField(null=True, blank=True, validators=_ABOVE_ZERO)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.name

    def set_key(self, key: str) -> None:
        self.encrypted_key = encryption.encrypt(key, settings.SECRET_KEY)

    def read_key(self) -> str | None:
        """None if the installation's secret has changed since the key was saved."""
        return encryption.decrypt(self.encrypted_key, settings.SECRET_KEY)


class ConnectedModel(models.Model):
    connection = models.ForeignKey(Connection, models.CASCADE, related_name="offered")
    name = models.CharField(max_length=200)
    is_default = models.BooleanField(default=False, editable=False)
    context_tokens = models.PositiveIntegerField(null=True, blank=True, validators=[MinValueValidator(512)])
    max_output_tokens = models.PositiveIntegerField(null=True, blank=True, validators=_ABOVE_ZERO)
    prompt_price = models.FloatField(null=True, blank=True, validators=_NOT_NEGATIVE)
    completion_price = models.FloatField(null=True, blank=True, validators=_NOT_NEGATIVE)
    sees = models.BooleanField(null=True, blank=True)  # None goes by the model's name

    class Meta:
        ordering = ["-is_default", "pk"]  # so the first is the default, also after the chosen one is removed
        constraints = [models.UniqueConstraint(fields=["connection", "name"], name="one_model_of_a_name")]

    def __str__(self) -> str:
        return f"{self.connection.name}:{self.name}"

    @transaction.atomic
    def make_default(self) -> None:
        ConnectedModel.objects.update(is_default=False)
        ConnectedModel.objects.filter(pk=self.pk).update(is_default=True)
