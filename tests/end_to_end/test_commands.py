"""The commands that talk to a service, and the example dialogue manager, as users run them."""

import json
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from typing import get_args
from uuid import uuid4

import pytest
import soundfile

from angerline.cli.stream import PlatformName
from angerline.client.platforms import PLATFORMS
from load_tests.servers import ANGERLINE, COLD_START_S, environment, free_port
from tests.end_to_end.calls import KEY, line_audio, play, real_escalation

EXAMPLE = Path(__file__).parents[2] / "docs" / "examples" / "hand_off.py"


def angerline(*arguments, **variables):
    return subprocess.run(
        [*ANGERLINE, *map(str, arguments)],
        env=environment(**variables),
        capture_output=True,
        text=True,
        timeout=COLD_START_S,
    )


@contextmanager
def running(command, **variables):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, env=environment(**variables), text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture
def recording(tmp_path):
    path = tmp_path / "Anruf für uns.wav"
    soundfile.write(path, line_audio(), 8000)
    return path


def test_stream_offers_every_platform():
    assert set(get_args(PlatformName)) == PLATFORMS.keys()


def test_stream_prints_a_calls_events_and_watch_sees_the_same(deployment, recording):
    service, call = {"url": deployment.url, "key": KEY}, ["--call-id", str(uuid4()), "--json"]
    with running([*ANGERLINE, "watch", *call], **service) as watch:
        assert "Watching" in watch.stdout.readline()
        stream = angerline("stream", recording, "--as", "Genesys", "--speed", 0, *call, **service)
        lines = stream.stdout.splitlines()
        assert [watch.stdout.readline().strip() for _ in lines] == lines
        watch.send_signal(signal.SIGINT)
        assert "Traceback" not in watch.communicate(timeout=10)[0]
    types = [json.loads(line)["type"] for line in lines]
    assert (types[0], types.count("turn.scored"), types[-1]) == ("call.started", 6, "call.ended")


def test_stream_says_why_it_cannot(deployment, recording):
    for variables, cause in [
        ({"url": deployment.url}, "needs a key"),
        ({"url": f"http://127.0.0.1:{free_port()}"}, "cannot reach the service"),
    ]:
        result = angerline("stream", recording, **variables)
        assert result.returncode == 1
        assert result.stderr.startswith("error: ") and cause in result.stderr


def test_the_demo_plays_labelled_synthetic_calls_whatever_the_environment_holds():
    demo = angerline("demo", "--speed", 0, api_keys=KEY, workers=4)
    assert demo.returncode == 0, demo.stderr
    assert "calls are synthetic" in demo.stdout
    assert demo.stdout.count(" turn ") == 10
    assert demo.stdout.count("ended (hangup)") == 2


def test_the_demo_plays_recordings_and_reports_those_it_cannot_read(recording, tmp_path):
    demo = angerline("demo", "--speed", 0, tmp_path / "absent.wav", recording)
    assert demo.returncode == 1
    assert "absent.wav" in demo.stderr
    assert demo.stdout.count(recording.name) >= 8
    assert "synthetic" not in demo.stdout


async def test_the_example_hands_only_the_escalated_call_to_an_agent(deployment, corpora):
    angry = real_escalation(corpora)
    with running([sys.executable, EXAMPLE], url=deployment.url, key=KEY) as manager:
        assert manager.stdout.readline() == "waiting for angry callers\n"
        await play(deployment, "twilio", angry[: len(angry) * 2 // 5], call_id="calm")
        await play(deployment, "twilio", angry, call_id="angry")
        assert manager.stdout.readline() == "transferring angry to an agent\n"
