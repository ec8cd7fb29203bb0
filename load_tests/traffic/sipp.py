"""SIPp as a recording client, and a real gateway for it to call, for benchmarks and tests alike."""

import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from load_tests.servers import ANGERLINE, Server, environment, free_port, wait_until


class Body(NamedTuple):
    content_type: str
    text: str


def multipart(boundary: str, *parts: Body) -> Body:
    text = "".join(f"--{boundary}\nContent-Type: {kind}\n\n{part}\n" for kind, part in parts)
    return Body(f"multipart/mixed;boundary={boundary}", f"{text}--{boundary}--\n")


def sdp(codecs: str = "0", direction: str = "sendonly", labels: str = "1 2") -> Body:
    streams = (
        f"m=audio {16384 + 2 * at} RTP/AVP {codecs} 101\na=rtpmap:101 telephone-event/8000\n"
        f"a={direction}\na=label:{label}\n"
        for at, label in enumerate(labels.split())
    )
    session = "v=0\no=- 1 1 IN IP4 127.0.0.1\ns=-\nc=IN IP4 127.0.0.1\nt=0 0\n"
    return Body("application/sdp", session + "".join(streams))


def metadata(datamode: str = "complete", **sends: str) -> Body:
    """As RFC 7865 lays it out. Each keyword is a participant, with the labels that they send."""
    lines = [f"<datamode>{datamode}</datamode>"]
    for who, labels in sends.items():
        sent = "".join(f"<send>s{label}</send>" for label in labels.split())
        lines += [
            f'<participant participant_id="{who}">',
            f'<nameID aor="sip:+12025550143-{who}@example.com"/></participant>',
            *(
                f'<stream stream_id="s{one}"><label>{one}</label></stream>'
                for one in labels.split()
            ),
            f'<participantstreamassoc participant_id="{who}">{sent}</participantstreamassoc>',
        ]
    opening = '<recording xmlns="urn:ietf:params:xml:ns:recording:1">'
    return Body("application/rs-metadata+xml", "\n".join([opening, *lines, "</recording>\n"]))


def offer(streams: Body | None = None, **sends: str) -> Body:
    return multipart("part", streams or sdp(), metadata(**sends or {"caller": "1", "ivr": "2"}))


def request(method: str, cseq: int, body: Body | None = None, status: int = 200) -> str:
    """One step of a scenario: a request, the answer that it must get, and an INVITE's ACK."""

    def send(method: str, branch: str, tag: str, rest: str) -> str:
        retransmit = ' retrans="500"' * (method != "ACK")
        return f"""<send{retransmit}><![CDATA[
{method} sip:recorder@[remote_ip]:[remote_port] SIP/2.0
Via: SIP/2.0/[transport] [local_ip]:[local_port];branch={branch}
From: <sip:sbc@[local_ip]>;tag=[call_number]
To: <sip:recorder@[remote_ip]>{tag}
Call-ID: [call_id]
CSeq: {cseq} {method}
Contact: <sip:sbc@[local_ip]:[local_port];transport=[transport]>;+sip.src
Max-Forwards: 70
Require: siprec
{rest}
]]></send>"""

    empty = "Content-Length: 0\n"
    rest = f"Content-Type: {body[0]}\nContent-Length: [len]\n\n{body[1]}" if body else empty
    step = send(method, "[branch]", "[peer_tag_param]" * (cseq > 1), rest)
    step += f'<recv response="{status}"/>'
    if method == "INVITE":
        step += send(
            "ACK", "[branch]" if status == 200 else "[branch-2]", "[peer_tag_param]", empty
        )
    return step


def play(audio: Path, seconds: float, payload_type: int = 0) -> str:
    """SIPp sends the file in real time, to the first stream of the answer."""
    action = f'<action><exec rtp_stream="{audio},1,{payload_type}"/></action>'
    return f'<nop>{action}</nop><pause milliseconds="{round(seconds * 1000)}"/>'


@contextmanager
def running_sipp(gateway: Server, steps: list[str], *flags: str) -> Iterator[None]:
    """Leaving waits for its calls, and fails unless each of them went as the steps say."""
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w+") as log:
        scenario = Path(folder, "scenario.xml")
        scenario.write_text(f'<?xml version="1.0"?>\n<scenario>{"".join(steps)}</scenario>\n')
        loopback = [part for flag in ("-i", "-mi", "-ci") for part in (flag, "127.0.0.1")]
        ports = ["-p", str(free_port()), "-mp", str(free_port()), "-bind_local"]
        bounds = ["-nostdin", "-timeout", "80s", "-timeout_error", "-max_socket", "1000"]
        command = ["sipp", gateway.url, "-sf", str(scenario), *loopback, *ports, *bounds, *flags]
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=log)
        try:
            yield
            failed = process.wait(90)
            assert not failed, f"SIPp failed: {Path(log.name).read_text()}\n{gateway.log()[-2000:]}"
        finally:
            process.kill()
            process.wait()


@contextmanager
def running_gateway(service_url: str, *flags: str) -> Iterator[Server]:
    """`angerline siprec` on a free port. Its `url` is the host and port."""
    port = free_port()
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w") as log:
        command = [*ANGERLINE, "siprec", "--port", str(port), "--url", service_url, *flags]
        process = subprocess.Popen(command, env=environment(), stdout=log, stderr=log)
        gateway = Server(process, Path(log.name), f"127.0.0.1:{port}")
        try:
            wait_until(lambda: '"listening"' in gateway.log() or process.poll() is not None, 60)
            assert process.poll() is None, f"the gateway stopped:\n{gateway.log()}"
            yield gateway
        finally:
            process.terminate()
            try:
                process.wait(30)
            finally:
                process.kill()
