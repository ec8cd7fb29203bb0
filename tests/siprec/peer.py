"""A recording client on real sockets, for what SIPp cannot do: two streams, and faults."""

import asyncio
import re
import socket
import struct
from functools import cache
from uuid import uuid4

from angerline.client import Client
from angerline.demo.sample_call import escalating_call
from angerline.features.audio.codecs import encode
from angerline.stream_options import StreamOptions

WAIT_S = 20


@cache
def speech(encoding="mulaw"):
    """Two calm turns, and the silence after them, in a whole number of packets."""
    return encode(escalating_call(), encoding)[: 160 * 265]


def packets(audio, kind=0, number=0, timestamp=0, source=1):
    return [
        packet(audio[at : at + 160], kind, number + at // 160, timestamp + at, source)
        for at in range(0, len(audio), 160)
    ]


def packet(payload, kind=0, number=0, timestamp=0, source=1, flags=0x80):
    return struct.pack("!BBHII", flags, kind, number % 2**16, timestamp % 2**32, source) + payload


def scores(events):
    return [round(event.score, 3) for event in events if event.type == "turn.scored"]


def scores_of(detector, audio, encoding="mulaw"):
    call = detector.call(options=StreamOptions(encoding=encoding))
    expected = scores([*call.feed(audio), *call.end()])
    assert expected
    return expected


async def events_of(server, call_id, until="call.ended"):
    events = []
    subscription = Client(server.url).subscribe(call_id=call_id, after="0")
    async with asyncio.timeout(WAIT_S), subscription:
        while not events or events[-1].type != until:
            events.append(await anext(subscription))
    return events


def header(message, name):
    match = re.search(rf"^{name}: (.*)\r$", message, re.M | re.I)
    return match and match[1]


def status(message):
    return int(message.split()[1])


class Peer:
    def __init__(self, port, transport="udp"):
        self.address, self.transport = ("127.0.0.1", port), transport
        self.call_id, self.cseq, self.to = str(uuid4()), 0, "<sip:recorder@127.0.0.1>"
        self.ports = []
        self.media = socket.socket(type=socket.SOCK_DGRAM)
        self.connect()

    def connect(self):
        kind = socket.SOCK_DGRAM if self.transport == "udp" else socket.SOCK_STREAM
        self.socket, self._unread = socket.socket(type=kind), b""
        self.socket.connect(self.address)
        self.socket.setblocking(False)
        self.port = self.socket.getsockname()[1]

    def message(self, method, body=None, **headers):
        self.cseq += method != "ACK"
        content = body.text.replace("\n", "\r\n").encode() if body else b""
        via = f"SIP/2.0/{self.transport.upper()} 127.0.0.1:{self.port}"
        fields = {
            "Via": f"{via};branch=z9hG4bK{uuid4()}",
            "From": '"Åsa" <sip:+12025550143@127.0.0.1>;tag=theirs',
            "To": self.to,
            "Call-ID": self.call_id,
            "CSeq": f"{self.cseq} {method}",
            "Contact": f"<sip:sbc@127.0.0.1:{self.port}>;+sip.src",
            "Content-Length": len(content),
            **({"Content-Type": body.content_type} if body else {}),
            **{name.replace("_", "-"): value for name, value in headers.items()},
        }
        lines = "".join(f"{name}: {value}\r\n" for name, value in fields.items())
        return f"{method} sip:recorder@127.0.0.1 SIP/2.0\r\n{lines}\r\n".encode() + content

    async def send(self, data):
        await asyncio.get_running_loop().sock_sendall(self.socket, data)

    async def receive(self, containing=""):
        """The next message with that text, or nothing once the gateway has closed."""
        async with asyncio.timeout(WAIT_S):
            while True:
                head, found, rest = self._unread.partition(b"\r\n\r\n")
                length = found and int(header(head.decode() + "\r", "Content-Length"))
                if found and len(rest) >= length:
                    message, self._unread = (head + found + rest[:length]).decode(), rest[length:]
                    if containing in message:
                        return message
                elif data := await asyncio.get_running_loop().sock_recv(self.socket, 65536):
                    self._unread += data
                else:
                    return ""

    async def ask(self, method, body=None, ack_body=None, **headers):
        await self.send(self.message(method, body, **headers))
        answer = await self.receive(f"CSeq: {self.cseq} {method}")
        if method == "INVITE":
            await self.send(self.message("ACK", ack_body, To=header(answer, "To")))
            if status(answer) == 200:
                self.to = header(answer, "To")
                self.ports = [int(port) for port in re.findall(r"^m=\w+ (\d+)", answer, re.M)]
        return answer

    async def agree(self, request, line="200 OK"):
        names = "Via", "From", "To", "Call-ID", "CSeq"
        lines = "".join(f"{name}: {header(request, name)}\r\n" for name in names)
        await self.send(f"SIP/2.0 {line}\r\n{lines}Content-Length: 0\r\n\r\n".encode())

    async def speak(self, stream, datagrams):
        """Far faster than real time, but in bursts that a port's buffer holds."""
        for at, datagram in enumerate(datagrams, 1):
            self.media.sendto(datagram, ("127.0.0.1", self.ports[stream]))
            if at % 70 == 0:
                await asyncio.sleep(0.07)
        await asyncio.sleep(0.07)
