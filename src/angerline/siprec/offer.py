"""What a recording client has told us so far, and so which of its streams is the caller's."""

import email
import re
from dataclasses import dataclass, field, replace

from angerline.siprec.metadata import Metadata
from angerline.siprec.refusal import Refusal
from angerline.siprec.sdp import Stream, read_streams

SDP = "application/sdp"
METADATA_TYPES = ("application/rs-metadata+xml", "application/rs-metadata")
MAX_NESTING = 4
MAX_SEMICOLONS = 2000  # the time to split a part's header grows with the square of these
ACCEPT = {"Accept": ", ".join((SDP, *METADATA_TYPES, "multipart/mixed"))}

_MIXED = "the caller has no stream of their own; send each side unmixed"
_NO_METADATA = "the offer has one stream, and no SIPREC metadata to say that it is the caller's"
_CONTAINER = re.compile(rb"content-type:\s*(?:multipart|message)/", re.I)


@dataclass(frozen=True)
class Parts:
    sdp: bytes | None = None
    metadata: tuple[bytes, ...] = ()


def parts_of(body: tuple[str, bytes] | None) -> Parts:
    """Other parts, such as Cisco's GTD, are skipped."""
    if body is None:
        return Parts()
    content_type, content = body
    whole = b"Content-Type: %s\r\n\r\n%s" % (content_type.encode("ascii", "replace"), content)
    if len(_CONTAINER.findall(whole)) > MAX_NESTING:
        raise Refusal(400, f"the body's parts are nested over {MAX_NESTING} deep")
    if whole.count(b";") > MAX_SEMICOLONS:
        raise Refusal(400, f"the body has over {MAX_SEMICOLONS} semicolons")
    message = email.message_from_bytes(whole)
    if message.get_content_maintype() == "multipart" and not message.is_multipart():
        raise Refusal(400, "the multipart body lacks the boundary that its Content-Type names")
    found = [
        (part.get_content_type(), payload)
        for part in message.walk()
        if isinstance(payload := part.get_payload(decode=True), bytes)
    ]
    parts = Parts(
        next((payload for kind, payload in found if kind == SDP), None),
        tuple(payload for kind, payload in found if kind in METADATA_TYPES),
    )
    if parts == Parts():
        raise Refusal(415, "the body holds neither SDP nor recording metadata", ACCEPT)
    return parts


@dataclass(frozen=True)
class Offer:
    """Each change makes a new one, so a request that is refused changes nothing."""

    streams: list[Stream]
    metadata: Metadata
    caller: int  # the caller's place among the participants that are first listed, from 1
    caller_id: str | None = field(default=None, repr=False)  # none until they are listed
    caller_address: str | None = field(default=None, repr=False)

    @classmethod
    def first(cls, parts: Parts, caller: int) -> "Offer":
        """Metadata may follow in a later request (RFC 7866, section 9.1)."""
        if parts.sdp is None:
            raise Refusal(488, "the INVITE has no SDP offer")
        return cls([], Metadata(), caller).updated(parts)

    def updated(self, parts: Parts) -> "Offer":
        """The caller stays the same person, wherever a transfer puts them in the list."""
        metadata = _with(self.metadata, parts)
        streams = self.streams if parts.sdp is None else read_streams(parts.sdp)
        offer = replace(self, streams=streams, metadata=metadata)
        if self.caller_id is None:
            return offer._with_caller()
        if self.caller_id not in metadata.participants and self.caller_address:
            # Some clients give everyone a new id with each snapshot.
            same = [
                who
                for who, one in metadata.participants.items()
                if one.address == self.caller_address and who not in self.metadata.participants
            ]
            offer = replace(offer, caller_id=same[0]) if len(same) == 1 else offer
        if parts.sdp is not None:
            offer._check_codec()
        return offer

    @property
    def caller_index(self) -> int | None:
        """The stream that carries the caller alone, if one does. A live one comes first."""
        usable = [index for index in self._own() if not self.streams[index].problem]
        return max(usable, key=lambda index: self.streams[index].sending, default=None)

    def _with_caller(self) -> "Offer":
        """Pick the caller, if anyone is listed yet, and refuse what could never be scored."""
        offer = self
        if listed := list(self.metadata.participants.items()):
            if len(listed) < self.caller:
                raise Refusal(488, f"the metadata has no participant {self.caller} for --caller")
            caller_id, participant = listed[self.caller - 1]
            offer = replace(self, caller_id=caller_id, caller_address=participant.address)
        offer._check_codec()
        if offer.caller_index is None:
            offer._check_may_join()
        return offer

    def _own(self) -> list[int]:
        if self.caller_id is None or self.caller_id not in self.metadata.participants:
            return []
        own, audio = self.metadata.own_labels(self.caller_id), self._audio()
        labels = [stream.label for stream in audio.values()]
        return [
            index
            for index, stream in audio.items()
            if stream.label in own and labels.count(stream.label) == 1
        ]

    def _audio(self) -> dict[int, Stream]:
        streams = enumerate(self.streams)
        return {index: one for index, one in streams if one.kind == "audio" and not one.removed}

    def _check_codec(self) -> None:
        if (own := self._own()) and self.caller_index is None:
            raise Refusal(488, f"the caller's stream {self.streams[own[0]].problem}")

    def _check_may_join(self) -> None:
        """With no stream of their own yet, the caller may only be on hold, or still ringing."""
        audio = list(self._audio().values())
        if not audio:
            raise Refusal(488, "the offer has no audio")
        if len(audio) == 1:
            raise Refusal(488, _MIXED if self.metadata.participants else _NO_METADATA)
        if all(stream.problem for stream in audio):
            raise Refusal(488, f"each stream {audio[0].problem}")
        if self.caller_id is None:
            return
        sent = self.metadata.labels_sent_by(self.caller_id)
        if sent - self.metadata.own_labels(self.caller_id):
            raise Refusal(488, _MIXED)
        named = set().union(*map(self.metadata.labels_sent_by, self.metadata.participants))
        if sent or (not named and any(stream.sending for stream in audio)):
            raise Refusal(488, "the metadata and the SDP's labels do not name the caller's stream")


def _with(metadata: Metadata, parts: Parts) -> Metadata:
    for xml in parts.metadata:
        metadata = metadata.updated(xml)
    return metadata
