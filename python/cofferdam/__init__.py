"""A client for `cofferdam reward serve`. The adapters are the modules trl, verl, skyrl and openrlhf."""

from cofferdam.client import Client
from cofferdam.episode import Episode
from cofferdam.shapes import Answer, Message, Outcome, Reply, State
from cofferdam.transport import CofferdamError

__all__ = ["Answer", "Client", "CofferdamError", "Episode", "Message", "Outcome", "Reply", "State"]
