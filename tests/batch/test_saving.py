import shutil
from datetime import UTC, datetime

import httpx
import soundfile

from angerline.demo.sample_call import calm_call, escalating_call
from load_tests.servers import running_server
from tests.cli.test_score import score


def test_saved_calls_keep_their_dates_and_are_never_doubled(tmp_path):
    folder, data = tmp_path / "calls", tmp_path / "data"
    for day, call in (("monday", calm_call()), ("tuesday", escalating_call())):
        (folder / day).mkdir(parents=True)
        soundfile.write(folder / day / "call.wav", call, 8000)
    assert score("--save", "--data-dir", data, folder).exit_code == 0

    moved = shutil.move(folder, tmp_path / "moved")
    (moved / "calls.csv").write_text(
        "file,date,queue,phone\n"
        "monday/call.wav,2024-03-11 09:00Z,sales,+4930123456\n"
        "tuesday/call.wav,2024-03-12 14:30Z,billing,+4930123457\n"
    )
    again = score("--save", "--data-dir", data, "--details", moved / "calls.csv", moved)
    assert again.exit_code == 0
    assert "card numbers: phone" in again.stderr

    with running_server(data_dir=data) as server:
        tuesday, monday = httpx.get(f"{server.url}/v1/history/calls").json()["calls"]
        whole = httpx.get(f"{server.url}/v1/history/calls/{tuesday['call_id']}").json()
    assert datetime.fromisoformat(monday["started_at"]) == datetime(2024, 3, 11, 9, tzinfo=UTC)
    assert (tuesday["platform"], tuesday["parameters"]) == ("recording", {"queue": "billing"})
    assert any(turn.get("angry") for turn in whole["turns"])
    assert all(turn["time"].startswith("2024-03-12T14:30") for turn in whole["turns"])
