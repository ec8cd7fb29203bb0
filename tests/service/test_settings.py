import os
import re
from pathlib import Path

import pytest

from angerline.errors import InputError
from angerline.service.settings import Settings, read_settings

KEY = "0123456789abcdef"


@pytest.fixture(autouse=True)
def no_settings_from_outside(monkeypatch):
    for name in [name for name in os.environ if name.startswith("ANGERLINE_")]:
        monkeypatch.delenv(name)


def test_the_defaults_serve_only_this_machine():
    settings = read_settings([])
    assert (settings.host, settings.local_only) == ("127.0.0.1", True)
    assert settings.audiosocket_port is None


def test_a_flag_wins_over_its_variable(monkeypatch):
    monkeypatch.setenv("ANGERLINE_PORT", "1")
    monkeypatch.setenv("ANGERLINE_MAX_CALLS", "2")
    settings = read_settings(["--port", "3"])
    assert (settings.port, settings.max_calls) == (3, 2)


def test_lists_are_comma_separated_either_way(monkeypatch):
    keys = [f"{KEY}==", "12345678901234567890"]
    monkeypatch.setenv("ANGERLINE_READ_KEYS", " , ".join(keys))
    settings = read_settings(["--stream-keys", ",".join(keys)])
    assert [key.get_secret_value() for key in settings.read_keys] == keys
    assert settings.stream_keys == settings.read_keys


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--host 0.0.0.0", "ANGERLINE_API_KEYS"),
        ("--audiosocket-host 0.0.0.0", "ANGERLINE_API_KEYS"),
        ("--workers 2", "--redis-url"),
        (f"--twilio-auth-token {KEY}", "--public-url"),
        (f"--genesys-client-secret {KEY}", "--stream-keys"),
        ("--webhook-urls http://127.0.0.1/hook", "--webhook-secret"),
        ("--webhook-types turn.angry", "--webhook-types"),
        ("--keep-audio --keep-days 0", "which --keep-days 0 turns off"),
        ("--port many", "ANGERLINE_PORT"),
    ],
)
def test_a_bad_setting_names_its_cure(flags, cause):
    with pytest.raises(InputError, match=cause):
        read_settings(flags.split())


def test_a_short_key_is_refused_without_being_shown():
    with pytest.raises(InputError, match="16 characters") as refusal:
        read_settings(["--api-keys", "hunter2"])
    assert "hunter2" not in str(refusal.value)


def test_a_list_may_be_given_in_pieces_but_one_value_only_once():
    settings = read_settings(["--deny-parameters", "a,b", '--deny-parameters=["c"]'])
    assert settings.deny_parameters == ["a", "b", "c"]
    with pytest.raises(InputError, match="--port was given twice"):
        read_settings(["--port", "1", "--port", "2"])


def test_the_help_speaks_of_values_and_not_of_types(capsys):
    with pytest.raises(SystemExit):
        read_settings(["--help"])
    text = capsys.readouterr().out
    assert "--api-keys KEY,..." in text
    assert not re.search(r"Secret|HttpUrl|\b(list\[|str\b|int\b|float\b|null\b|None\b)", text)


def test_every_setting_is_documented():
    manual = (Path(__file__).parents[2] / "docs" / "deployment.md").read_text()
    flags = [f"`--{name.replace('_', '-')}`" for name in Settings.model_fields]
    assert [flag for flag in flags if flag not in manual] == []
