"""The streams that a recording client offers, and our answer, which only ever receives."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sippy.Exceptions.SdpParseError import SdpParseError
from sippy.SdpBody import SdpBody

from angerline.features.audio.codecs import Encoding
from angerline.siprec.refusal import Refusal

MAX_STREAMS = 16

_ENCODINGS: dict[str, Encoding] = {"PCMU/8000": "mulaw", "PCMA/8000": "alaw"}
_TAKEN = {*_ENCODINGS, "CN/8000", "TELEPHONE-EVENT/8000"}
_STATIC_TYPES = {0: "PCMU/8000", 8: "PCMA/8000", 9: "G722/8000", 13: "CN/8000", 18: "G729/8000"}
_RTPMAP = re.compile(r"([0-9]{1,3}) +([a-z][\w.-]{0,19}/[0-9]{4,5}(?:/[2-9])?)", re.I | re.A)
_DIRECTIONS = ("sendonly", "sendrecv", "recvonly", "inactive")


@dataclass(frozen=True)
class Stream:
    """One `m=` line."""

    kind: str
    profile: str
    formats: Mapping[int | str, str]  # each payload type's codec, in the offer's order
    label: str | None
    host: str
    removed: bool
    sending: bool

    @property
    def encodings(self) -> dict[int, Encoding]:
        return {
            int(at): _ENCODINGS[name] for at, name in self.formats.items() if name in _ENCODINGS
        }

    @property
    def problem(self) -> str | None:
        """Why we cannot take it, in words that follow "the stream"."""
        if "SAVP" in self.profile.upper():
            return "is encrypted (SRTP); offer plain RTP/AVP"
        if self.kind != "audio" or self.profile.upper() not in ("RTP/AVP", "RTP/AVPF"):
            return "is not audio over RTP/AVP"
        if not self.encodings:
            offered = ", ".join(dict.fromkeys(self.formats.values()))[:200]
            return f"has no codec that we take ({offered}); offer PCMU or PCMA"
        return None


def read_streams(sdp: bytes) -> list[Stream]:
    try:
        offer = SdpBody(sdp.decode("ascii", "replace"))
    except (SdpParseError, LookupError, ValueError):
        raise Refusal(400, "the SDP is malformed") from None
    if len(offer.sections) > MAX_STREAMS:
        raise Refusal(488, f"the SDP has over {MAX_STREAMS} streams")
    return [_stream(section, offer.a_headers) for section in offer.sections]


def _stream(section: Any, session_attributes: list[Any]) -> Stream:
    own = [(one.name.strip(), (one.value or "").strip()) for one in section.a_headers]
    maps = (_RTPMAP.match(value) for name, value in own if name == "rtpmap")
    codecs: dict[Any, str] = _STATIC_TYPES | {int(one[1]): one[2].upper() for one in maps if one}
    names = [one.name.strip() for one in (*section.a_headers, *session_attributes)]
    direction = next((name for name in names if name in _DIRECTIONS), "sendrecv")
    media = section.m_header
    return Stream(
        kind=media.stype.lower(),
        profile=media.transport,
        formats={number: codecs.get(number, "unknown") for number in media.formats},
        label=dict(own).get("label"),
        host=section.c_header.addr,
        removed=media.port == 0,
        sending=media.port != 0 and direction.startswith("send"),
    )


def describe(streams: Sequence[Stream], ports: Mapping[int, int], host: str) -> str:
    """Our SDP from its `s=` line on. A stream whose index has no port is declined."""
    lines = ["s=angerline", f"c={connection(host)}", "t=0 0"]
    for index, stream in enumerate(streams):
        if index in ports:
            taken = {at: name for at, name in stream.formats.items() if name in _TAKEN}
            lines.append(f"m=audio {ports[index]} {stream.profile} {' '.join(map(str, taken))}")
            for at, name in taken.items():
                lines.append(f"a=rtpmap:{at} {name.lower() if '-' in name else name}")
            lines.append("a=recvonly" if stream.sending else "a=inactive")
        else:
            lines.append(f"m={stream.kind} 0 {stream.profile} {next(iter(stream.formats), 0)}")
        if stream.label:
            lines.append(f"a=label:{stream.label}")
    return "".join(f"{line}\r\n" for line in lines)


def connection(host: str) -> str:
    return f"IN IP{6 if ':' in host else 4} {host}"
