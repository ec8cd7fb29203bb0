"""What each telephony platform would send for a call. None of this does any I/O."""

from angerline.client.platforms.base import Message, Native, Platform
from angerline.client.platforms.binary_family import (
    Asterisk,
    AudioSocket,
    FreeSwitch,
    Jambonz,
    Vonage,
)
from angerline.client.platforms.genesys import Genesys
from angerline.client.platforms.json_family import Azure, Exotel, Plivo, SignalWire, Telnyx, Twilio

__all__ = ["PLATFORMS", "AudioSocket", "Genesys", "Message", "Native", "Platform", "Twilio"]

PLATFORMS: dict[str, type[Platform]] = {
    platform.__name__.lower(): platform
    for platform in (
        *(Native, Twilio, SignalWire, Telnyx, Plivo, Exotel, Azure),
        *(Vonage, Jambonz, FreeSwitch, Asterisk, Genesys, AudioSocket),
    )
}
