from designer.models.accounts import ApiToken
from designer.models.agents import Agent, Revision, StaleVersion
from designer.models.connections import ConnectedModel, Connection
from designer.models.files import StoredFile
from designer.models.workers import Worker

__all__ = ["Agent", "ApiToken", "ConnectedModel", "Connection", "Revision", "StaleVersion", "StoredFile", "Worker"]
