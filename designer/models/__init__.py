from designer.models.accounts import ApiToken, Identity, PasswordAttempt
from designer.models.agents import Agent, Revision, Share, StaleVersion
from designer.models.chat import ChatTurn
from designer.models.connections import ConnectedModel, Connection
from designer.models.credentials import Credential
from designer.models.files import StoredFile
from designer.models.mcp import RemoteMcpServer
from designer.models.names import ConnectionName, ModelName
from designer.models.workers import Worker

__all__ = [
    "Agent",
    "ApiToken",
    "ChatTurn",
    "ConnectedModel",
    "Connection",
    "ConnectionName",
    "Credential",
    "Identity",
    "ModelName",
    "PasswordAttempt",
    "RemoteMcpServer",
    "Revision",
    "Share",
    "StaleVersion",
    "StoredFile",
    "Worker",
]
