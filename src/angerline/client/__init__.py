"""Stream audio to a running service, and subscribe to its events."""

from angerline.client.call import Call
from angerline.client.client import Client
from angerline.client.connection import ServiceError
from angerline.client.subscription import Subscription
from angerline.events import EventsMissed

__all__ = ["Call", "Client", "EventsMissed", "ServiceError", "Subscription"]
