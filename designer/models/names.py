"""Finding the connection or model that a step names, also after it was renamed or removed.

Revisions never change, so every name that was ever saved is remembered with what it stood for. Otherwise `old:model`
would pass for a model's name with a colon in it, and its rows would go to the default provider.
"""

from typing import Any

from django.db import models
from django.db.models.signals import post_save
from django.dispatch import receiver

from designer.errors import UserError
from designer.models.connections import ConnectedModel, Connection


class ConnectionName(models.Model):
    name = models.CharField(max_length=40, unique=True)
    connection = models.ForeignKey(Connection, models.SET_NULL, null=True, related_name="names")

    def __str__(self) -> str:
        return self.name


class ModelName(models.Model):
    name = models.CharField(max_length=200, db_index=True)
    connection = models.ForeignKey(Connection, models.SET_NULL, null=True, related_name="+")
    model = models.ForeignKey(ConnectedModel, models.SET_NULL, null=True, related_name="+")

    def __str__(self) -> str:
        return self.name


@receiver(post_save, sender=Connection)
def _remember_connection(instance: Connection, raw: bool, **_: Any) -> None:
    if not raw:
        ConnectionName.objects.update_or_create(name=instance.name, defaults={"connection": instance})


@receiver(post_save, sender=ConnectedModel)
def _remember_model(instance: ConnectedModel, raw: bool, **_: Any) -> None:
    if not raw:
        ModelName.objects.update_or_create(
            name=instance.name, connection=instance.connection, defaults={"model": instance}
        )


def connection_in(spec: str) -> Connection | None:
    """The one that `CONNECTION:MODEL` names. None if the text before the colon is part of a model's name."""
    prefix, colon, _ = spec.partition(":")
    if not colon:
        return None
    if connection := Connection.objects.filter(name=prefix).first():
        return connection
    former = ConnectionName.objects.filter(name=prefix).first()
    if former is None or ConnectedModel.objects.filter(name=spec).exists():
        return None
    if former.connection is None:
        raise UserError(
            f"The connection “{prefix}” was removed, so “{spec}” can't be asked. Choose another model, or have an "
            "admin add a connection of that name on the Settings page."
        )
    return former.connection


def model_named(name: str, connection: Connection | None = None) -> ConnectedModel | None:
    """None if no connection ever listed it."""
    among: dict[str, Any] = {"name": name} | ({"connection": connection} if connection else {})
    if listed := ConnectedModel.objects.filter(**among).first():
        return listed
    former = ModelName.objects.filter(**among).order_by("-pk").first()
    if former and former.model is None:
        raise UserError(
            f"The model “{name}” was removed. Choose another, or have an admin add it again on the Settings page."
        )
    return former.model if former else None
