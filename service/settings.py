"""What an operator can set. Each field is a flag of `angerline serve` and a variable."""

import argparse
import ipaddress
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar, get_args, get_origin

import orjson
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    HttpUrl,
    SecretStr,
    ValidationError,
    model_validator,
)
from pydantic.fields import FieldInfo
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from angerline.errors import InputError
from angerline.events import EVENT_TYPES
from angerline.models.sampling import DEFAULT_MEGABYTES, MOST_MEGABYTES

MEBIBYTE = 2**20
HOW_TO_SET_A_KEY = "set a key with ANGERLINE_API_KEYS or --api-keys"
MIN_SECRET_CHARS = 16
PLACEHOLDERS = {"S": "SECONDS", "AT": "LEVEL", "DIR": "FOLDER", "MODEL": "FILE", "RATE": "SHARE"}

Item = TypeVar("Item")


def _long_enough(secret: SecretStr) -> SecretStr:
    if len(secret) < MIN_SECRET_CHARS:
        raise ValueError(f"needs {MIN_SECRET_CHARS} characters or more; try `openssl rand -hex 24`")
    return secret


def _event_type(name: str) -> str:
    if name not in EVENT_TYPES:
        raise ValueError(f"must be among {', '.join(EVENT_TYPES)}")
    return name


def _items(text: str) -> list[Any]:
    with suppress(orjson.JSONDecodeError):
        if isinstance(listed := orjson.loads(text), list):
            return listed
    return [part.strip() for part in text.split(",") if part.strip()]


def _split(value: object) -> object:
    return _items(value) if isinstance(value, str) else value


EventType = Annotated[str, AfterValidator(_event_type)]
Secret = Annotated[SecretStr, AfterValidator(_long_enough)]
CommaSeparated = Annotated[list[Item], NoDecode, BeforeValidator(_split)]


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Settings(BaseSettings):
    """Run the service. Each flag is also a variable: --max-calls is ANGERLINE_MAX_CALLS."""

    model_config = SettingsConfigDict(
        env_prefix="ANGERLINE_",
        env_ignore_empty=True,
        use_attribute_docstrings=True,
        hide_input_in_errors=True,
    )

    host: str = "127.0.0.1"
    """The address to listen on. Any but loopback needs a key."""
    port: int = Field(default=8000, ge=0, le=65535)
    """The port to listen on; 0 picks a free one."""
    workers: int = Field(default=1, ge=1, le=256)
    """Processes, one for each core. More than one needs Redis."""
    redis_url: SecretStr | None = None
    """Share events and call state through this Redis."""
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    """The least severe line to log."""

    data_dir: Path | None = None
    """The folder that holds the SQLite history. It is the user's data folder unless you set it."""
    database_url: SecretStr | None = None
    """Keep the history in this PostgreSQL database, which several nodes may share."""
    keep_days: float = Field(default=30, ge=0, le=36500)
    """How many days the history keeps a call. 0 saves no calls, and leaves any that are there."""
    keep_audio: bool = False
    """Keep the audio of a sample of turns in the history, for people to label at /review."""
    keep_audio_mb: float = Field(default=DEFAULT_MEGABYTES, gt=0, le=MOST_MEGABYTES)
    """How many megabytes that audio may take. One megabyte holds two minutes."""

    model: Path | None = None
    """A model file to use in place of the shipped one."""
    base_rate: float | None = Field(default=None, gt=0, lt=1)
    """The share of your turns that are angry. It changes `probability`, not `angry`."""
    false_alarm_rate: float | None = Field(default=None, gt=0, lt=1)
    """Set the threshold of `angry` so that this share of calm turns pass it."""
    escalate_at: float = Field(default=0.5, gt=0, lt=1)
    """The `level` at which a call escalates. Lower catches more callers, and more calm ones."""
    allow_parameters: CommaSeparated[str] = []
    """Custom parameters to pass on although they look private."""
    deny_parameters: CommaSeparated[str] = []
    """Custom parameters to withhold, as well as those that look private."""

    api_keys: CommaSeparated[Secret] = []
    """Keys that may both stream audio and read events."""
    stream_keys: CommaSeparated[Secret] = []
    """Keys that may only stream audio and upload recordings."""
    read_keys: CommaSeparated[Secret] = []
    """Keys that may only read events, call state and the history."""
    review_keys: CommaSeparated[Secret] = []
    """Keys that may read, and also listen to turns and label them."""
    admin_keys: CommaSeparated[Secret] = []
    """Keys that may do everything, which includes erasing calls."""
    public_url: str | None = Field(default=None, pattern=r"^(https?|wss?)://[^/?#\s]+[^?#\s]*$")
    """The address that platforms are given, such as wss://ivr.example.com. Signatures cover it."""
    twilio_auth_token: Secret | None = None
    """Admit Twilio streams by their signature."""
    genesys_client_secret: Secret | None = None
    """Require this signature, as well as a key, from Genesys."""

    audiosocket_port: int | None = Field(default=None, ge=1, le=65535)
    """Accept Asterisk AudioSocket, which has no credentials, on this TCP port."""
    audiosocket_host: str = "127.0.0.1"
    """The address for AudioSocket."""
    audiosocket_silence: bool = False
    """Send Asterisk silence, for versions that hang up on a server that sends nothing."""

    webhook_urls: CommaSeparated[HttpUrl] = []
    """Where to POST events."""
    webhook_secret: Secret | None = None
    """What webhooks are signed with."""
    webhook_types: CommaSeparated[EventType] = ["call.escalated", "call.calmed", "call.ended"]
    """The events that webhooks carry."""

    max_calls: int = Field(default=1000, ge=1)
    """Calls at once, for each worker."""
    busy_calls: int = Field(default=500, ge=0)
    """With more calls than this, a worker reads packets that cannot end a turn in batches."""
    max_subscribers: int = Field(default=2000, ge=1)
    """Subscribers at once, for each worker."""
    max_message_bytes: int = Field(default=8 * MEBIBYTE, ge=1024)
    """The largest WebSocket message."""
    max_upload_bytes: int = Field(default=64 * MEBIBYTE, ge=1024)
    """The largest recording for POST /v1/score."""
    max_call_s: float = Field(default=12 * 3600, gt=0)
    """The longest call, by its audio or by the clock."""
    idle_s: float = Field(default=600, gt=0)
    """End a call that has sent nothing for this long, unless it is paused."""
    drain_s: float = Field(default=20, ge=0)
    """How long running calls may go on after SIGTERM."""
    kept_events: int = Field(default=20_000, ge=1)
    """Events kept for subscribers to resume from, and while Redis is away."""
    kept_call_s: float = Field(default=900, ge=0)
    """How long a call's state can be read after it ends."""

    @property
    def all_keys(self) -> list[SecretStr]:
        return [
            *(self.api_keys + self.stream_keys + self.read_keys),
            *(self.review_keys + self.admin_keys),
        ]

    @property
    def local_only(self) -> bool:
        return not (self.all_keys or self.twilio_auth_token)

    @model_validator(mode="after")
    def _check_combinations(self) -> Self:
        for host in (self.host, self.audiosocket_host):
            if self.local_only and not is_loopback(host):
                raise ValueError(f"to listen on {host!r}, {HOW_TO_SET_A_KEY}")
        if self.workers > 1 and not self.redis_url:
            raise ValueError("several workers share their events through Redis: set --redis-url")
        if self.workers > 1 and sys.platform != "linux":
            raise ValueError("--workers needs Linux; elsewhere, run a service on each port")
        if self.twilio_auth_token and not self.public_url:
            raise ValueError("Twilio signs the address that it calls: set --public-url")
        if self.genesys_client_secret and not (
            self.api_keys or self.stream_keys or self.admin_keys
        ):
            raise ValueError("Genesys signs an API key: add it to --stream-keys")
        if self.keep_audio and not self.keep_days:
            raise ValueError(
                "--keep-audio keeps audio in the history, which --keep-days 0 turns off"
            )
        if self.webhook_urls and not self.webhook_secret:
            raise ValueError("webhooks are signed: set --webhook-secret")
        return self


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _placeholder(name: str, field: FieldInfo) -> str:
    """What stands for a flag's value in the help, such as KEY,... for --api-keys."""
    word = name.rpartition("_")[2].upper()
    if get_origin(field.annotation) is list:
        return f"{word.removesuffix('S')},..."
    if get_origin(field.annotation) is Literal:
        return "|".join(get_args(field.annotation))
    return PLACEHOLDERS.get(word, word)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "angerline serve", "%(prog)s [OPTIONS]", Settings.__doc__, allow_abbrev=False
    )
    for name, field in Settings.model_fields.items():
        text = (field.description or "").replace("%", "%%")
        if field.annotation is bool:
            parser.add_argument(_flag(name), action=argparse.BooleanOptionalAction, help=text)
            continue
        default = ",".join(field.default) if isinstance(field.default, list) else field.default
        text += "" if default in (None, "") else f" The default is {default}."
        parser.add_argument(
            _flag(name), action="append", metavar=_placeholder(name, field), help=text
        )
    return parser


def _flag_value(name: str, given: bool | list[str]) -> object:
    if isinstance(given, bool):
        return given
    if get_origin(Settings.model_fields[name].annotation) is list:
        return [item for text in given for item in _items(text)]
    if len(given) > 1:
        raise InputError(f"{_flag(name)} was given twice, and takes one value")
    return given[0]


def read_settings(flags: Sequence[str]) -> Settings:
    """Flags win over variables. An error names the setting, but never its value."""
    given = vars(_parser().parse_args(flags))
    values: dict[str, Any] = {
        name: _flag_value(name, value) for name, value in given.items() if value is not None
    }
    try:
        return Settings(**values)
    except ValidationError as error:
        first = error.errors()[0]
        cause = first["msg"].removeprefix("Value error, ")
        if first["loc"]:
            name = str(first["loc"][0])
            cause = f"{_flag(name)} (ANGERLINE_{name.upper()}): {cause}"
        raise InputError(cause) from None
