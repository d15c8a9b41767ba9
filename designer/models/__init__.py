from designer.models.agents import Agent, Revision, StaleVersion
from designer.models.files import StoredFile

__all__ = ["Agent", "Revision", "StaleVersion", "StoredFile"]
