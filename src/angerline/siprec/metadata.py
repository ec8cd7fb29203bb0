"""Who sends which stream, from RFC 7865's XML or from the drafts that many vendors still follow.

Ids and addresses here are often phone numbers. They are compared, and never shown.
"""

import re
from dataclasses import dataclass, field, replace
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from angerline.siprec.refusal import Refusal

MAX_ENTRIES = 256  # participants, and streams, however many updates add them

# The parser copies a namespace into the name of each element.
_LONG_NAMESPACE = re.compile(r"""\sxmlns[^\s=]*+\s*+=\s*+("[^"]{257}|'[^']{257})""")


@dataclass(frozen=True)
class Participant:
    address: str | None = field(default=None, repr=False)
    sends: frozenset[str] = frozenset()  # stream ids
    present: bool = True


@dataclass(frozen=True, repr=False)
class Metadata:
    participants: dict[str, Participant] = field(default_factory=dict)  # by id, in listed order
    labels: dict[str, str] = field(default_factory=dict)  # each stream id's label in the SDP
    mixed: frozenset[str] = frozenset()  # ids of the streams that say that they are
    headers: dict[str, str] = field(default_factory=dict)  # of the recorded call, in lower case

    def labels_sent_by(self, participant_id: str) -> set[str]:
        participant = self.participants[participant_id]
        sends = participant.sends if participant.present else ()
        return {self.labels[stream] for stream in sends if stream in self.labels}

    def own_labels(self, participant_id: str) -> set[str]:
        """The streams that hold this participant's voice and no other."""
        labels = self.labels_sent_by(participant_id)
        for other in self.participants.keys() - {participant_id}:
            labels -= self.labels_sent_by(other)
        return labels - {self.labels.get(stream) for stream in self.mixed}

    def updated(self, xml: bytes) -> "Metadata":
        """A complete snapshot replaces what was known, and a partial one amends it."""
        root = _parse(xml)
        partial = "partial" in (*_texts(root, "datamode"), *_texts(root, "dataMode"))
        known = self if partial else Metadata()
        labels, mixed = dict(known.labels), set(known.mixed)
        for stream in root.iterfind("{*}stream"):
            stream_id = _id(stream, "stream_id")
            labels.update((stream_id, label) for label in _texts(stream, "label"))
            if modes := _texts(stream, "mode"):
                (mixed.add if "mixed" in modes else mixed.discard)(stream_id)
        participants = _participants(root, dict(known.participants))
        if max(len(participants), len(labels), len(mixed)) > MAX_ENTRIES:
            raise Refusal(400, f"the metadata has over {MAX_ENTRIES} participants or streams")
        return Metadata(participants, labels, frozenset(mixed), _headers(root))


def _participants(root: Element, known: dict[str, Participant]) -> dict[str, Participant]:
    for element in root.iterfind("{*}participant"):
        who = _id(element, "participant_id")
        one = known.get(who, Participant())
        if (name := element.find("{*}nameID")) is not None:
            one = replace(one, address=name.get("aor"))
        # The drafts say here what the RFC says in associations.
        if _texts(element, "send") or _texts(element, "recv"):
            one = replace(one, sends=frozenset(_texts(element, "send")))
        if _texts(element, "associate-time") or _has_left(element):
            one = replace(one, present=not _has_left(element))
        known[who] = one

    sends: dict[str, set[str]] = {}
    for element in root.iterfind("{*}participantstreamassoc"):
        streams = () if _has_left(element) else _texts(element, "send")
        sends.setdefault(_id(element, "participant_id"), set()).update(streams)
    # A transferred caller leaves one session and joins another.
    present: dict[str, bool] = {}
    for element in root.iterfind("{*}participantsessionassoc"):
        who = _id(element, "participant_id")
        present[who] = present.get(who, False) or not _has_left(element)

    for who, sent in sends.items():
        known[who] = replace(known.get(who, Participant()), sends=frozenset(sent))
    for who in present.keys() & known.keys():
        known[who] = replace(known[who], present=present[who])
    return known


def _has_left(element: Element) -> bool:
    """One who left and came back has both times. They are ISO 8601, and so sort as text."""
    left, joined = _texts(element, "disassociate-time"), _texts(element, "associate-time")
    return bool(left) and max(left) >= max(joined, default="")


def _headers(root: Element) -> dict[str, str]:
    """Oracle passes on the recorded call's headers here, and Avaya's UCID by its own name."""
    headers: dict[str, str] = {}
    for element in root.iterfind(".//{*}header"):
        for value in _texts(element, "value"):
            headers.setdefault(element.get("label", "").lower(), value)
    for ucid in _texts(root, "session/{*}extensiondata/{*}ucid"):
        headers.setdefault("user-to-user", ucid)
    return headers


def _id(element: Element, name: str) -> str:
    return (element.get(name) or element.get("id") or "").strip()


def _texts(element: Element, path: str) -> list[str]:
    texts = ((child.text or "").strip() for child in element.iterfind("{*}" + path))
    return [text for text in texts if text]


def _parse(xml: bytes) -> Element:
    # Names are not used, so one in another encoding need not cost the call.
    text = xml.decode("utf-8-sig", "replace").strip("\0 \t\r\n")
    if "<!DOCTYPE" in text:
        raise Refusal(400, "the metadata has a DOCTYPE, whose entities could swell without limit")
    if _LONG_NAMESPACE.search(text):
        raise Refusal(400, "the metadata has a namespace of over 256 characters")
    try:
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise Refusal(400, f"the metadata is not well-formed XML: {error}") from None
    if root.tag.rpartition("}")[2] != "recording":
        raise Refusal(400, "the metadata's root is not <recording>")
    return root
