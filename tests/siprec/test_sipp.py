"""`angerline siprec` as its operator runs it, called by SIPp with RTP in real time."""

import shutil
import subprocess
from contextlib import ExitStack
from uuid import uuid4

import pytest

from load_tests.servers import ANGERLINE, environment
from load_tests.traffic import sipp
from tests.siprec.offers import CISCO, OPENSIPS
from tests.siprec.peer import events_of, scores, scores_of, speech
from tests.support import require


async def test_sipp_calls(server, detector, tmp_path):
    require(shutil.which("sipp"), "needs SIPp, which is Debian's sip-tester")
    audio = {encoding: speech(encoding)[: 160 * 160] for encoding in ("mulaw", "alaw")}
    for encoding, data in audio.items():
        (tmp_path / encoding).write_bytes(data)

    def call(body, encoding):
        return [
            sipp.request("INVITE", 1, body),
            sipp.play(tmp_path / encoding, 4, 8 if encoding == "alaw" else 0),
            sipp.request("INVITE", 2, sipp.sdp("0 8", direction="inactive")),
            sipp.request("UPDATE", 3, sipp.metadata(agent="2", caller="1")),
            sipp.request("OPTIONS", 4),
            sipp.request("BYE", 5),
        ]

    # SIPp speaks on the first stream, which in the OpenSIPS offer is the other party's.
    scenarios = {
        "udp": ("u1", call(CISCO, "mulaw")),
        "tcp": ("t1", call(sipp.offer(sipp.sdp("8")), "alaw")),
        "other": ("tn", call(OPENSIPS, "alaw")),
        "refused": ("u1", [sipp.request("INVITE", 1, sipp.offer(sipp.sdp("18")), status=488)]),
    }
    run = uuid4()
    with sipp.running_gateway(server.ws_url) as gateway:
        with ExitStack() as stack:
            for name, (transport, steps) in scenarios.items():
                flags = "-m", "1", "-t", transport, "-cid_str", f"{name}-{run}"
                stack.enter_context(sipp.running_sipp(gateway, steps, *flags))
        heard = {name: await events_of(server, f"{name}-{run}") for name in ("udp", "tcp", "other")}
        gateway.process.terminate()
        assert gateway.process.wait(30) == 0
        assert "2025550" not in f"{gateway.log()}{heard}"
        assert "Traceback" not in gateway.log()

    assert scores(heard["udp"]) == scores_of(detector, audio["mulaw"])
    assert scores(heard["tcp"]) == scores_of(detector, audio["alaw"], "alaw")
    assert scores(heard["other"]) == []


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--host 0.0.0.0", "name the addresses that may call with --allow"),
        ("--allow sbc.invalid", "--allow takes an IP address or network"),
        ("--rtp-ports 20000", "--rtp-ports takes four ports or more"),
        ("--url 127.0.0.1:8000", "the service's URL must look like"),
    ],
)
def test_a_bad_setting_is_named(flags, cause):
    command = [*ANGERLINE, "siprec", *flags.split()]
    done = subprocess.run(command, env=environment(), capture_output=True, text=True, timeout=60)
    assert done.returncode == 1
    assert cause in done.stderr
