"""Finding the connection or model that a step names."""

from designer.models.connections import ConnectedModel, Connection


def connection_in(spec: str) -> Connection | None:
    """The one that `CONNECTION:MODEL` names. None if the text before the colon is part of a model's name."""
    prefix, colon, _ = spec.partition(":")
    return Connection.objects.filter(name=prefix).first() if colon else None


def model_named(name: str, connection: Connection | None = None) -> ConnectedModel | None:
    return (connection.offered if connection else ConnectedModel.objects).filter(name=name).first()
