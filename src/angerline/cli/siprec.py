"""`angerline siprec`"""

import re
from importlib.util import find_spec
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network
from typing import Annotated, Any

import typer

from angerline.cli.live import LOCAL_SERVICE, Key, Url
from angerline.errors import InputError


def _option(name: str, help: str, **details: Any) -> Any:
    """Its variable has a prefix of its own, since the service's host and port are not ours."""
    return typer.Option(envvar=f"ANGERLINE_SIPREC_{name}", show_envvar=False, help=help, **details)


def siprec(
    url: Url = LOCAL_SERVICE,
    key: Key = None,
    port: Annotated[int, _option("PORT", "The SIP port, UDP and TCP.", min=1, max=65535)] = 5060,
    allow: Annotated[
        list[str] | None,
        _option(
            "ALLOW",
            "An address or network that may call, such as 10.1.2.0/24. Repeatable. "
            "Without one, only this machine may.",
            metavar="ADDRESS",
        ),
    ] = None,
    host: Annotated[
        str | None,
        _option("HOST", "The address to listen on: loopback, or with --allow, all of them."),
    ] = None,
    public_address: Annotated[
        str | None,
        _option("PUBLIC_ADDRESS", "Where clients reach the gateway, if that is through NAT."),
    ] = None,
    rtp_ports: Annotated[
        str, _option("RTP_PORTS", "The UDP ports for audio. A call takes four.")
    ] = "20000-29999",
    caller: Annotated[
        int,
        _option("CALLER", "Which listed participant is the caller. If 1 is the IVR, try 2.", min=1),
    ] = 1,
    call_id_header: Annotated[
        list[str] | None,
        _option(
            "CALL_ID_HEADER",
            "Name each call by this header, such as User-to-User, and not by its SIP Call-ID. "
            "Repeatable.",
        ),
    ] = None,
    max_calls: Annotated[
        int, _option("MAX_CALLS", "How many calls to carry at once. More get a 503.", min=1)
    ] = 1000,
    idle_s: Annotated[
        float, _option("IDLE_S", "End a call that has sent no audio for this many seconds.", min=1)
    ] = 60,
) -> None:
    """Take calls by SIPREC, and stream each caller's side to a running service.

    Add this gateway to your session border controller as a recording server.

    Each flag is also an environment variable, such as ANGERLINE_SIPREC_ALLOW.
    """
    if not find_spec("sippy"):
        raise InputError("SIPREC needs its extra: pip install '.[siprec]'")
    allowed = tuple(_network(text) for texts in allow or () for text in texts.split(","))
    host = _host(host, allowed)

    import uvloop

    from angerline.client import Client
    from angerline.client.connection import socket_url
    from angerline.service.monitoring.logs import configure_logging
    from angerline.siprec.gateway import serve
    from angerline.siprec.settings import Settings

    socket_url(url, "", {})  # a bad URL stops us now, and not each call later
    settings = Settings(
        host=host,
        port=port,
        allowed=allowed,
        public_address=public_address and _address(public_address, "--public-address"),
        rtp_ports=_port_range(rtp_ports),
        caller=caller,
        call_id_headers=tuple(call_id_header or ()),
        max_calls=max_calls,
        idle_s=idle_s,
    )
    configure_logging("info")
    uvloop.run(serve(settings, Client(url, key)))


def _network(text: str) -> IPv4Network | IPv6Network:
    try:
        return ip_network(text.strip(), strict=False)
    except ValueError:
        raise InputError(
            f"--allow takes an IP address or network, such as 10.1.2.0/24, not {text!r}"
        ) from None


def _address(text: str, flag: str) -> str:
    try:
        return str(ip_address(text))
    except ValueError:
        raise InputError(f"{flag} takes an IP address, not {text!r}") from None


def _host(text: str | None, allowed: tuple[IPv4Network | IPv6Network, ...]) -> str:
    versions = {network.version for network in allowed}
    if len(versions) > 1:
        raise InputError("--allow mixes IPv4 and IPv6; run a gateway for each")
    if text is None:
        return "127.0.0.1" if not allowed else "::" if 6 in versions else "0.0.0.0"
    host = _address(text, "--host")
    if not allowed and not ip_address(host).is_loopback:
        raise InputError(f"to listen on {host}, name the addresses that may call with --allow")
    return host


def _port_range(text: str) -> range:
    match = re.fullmatch(r"([0-9]{1,5})-([0-9]{1,5})", text)
    if not match or not 0 < int(match[1]) <= int(match[2]) - 3 <= 65532:
        raise InputError(f"--rtp-ports takes four ports or more, such as 20000-29999, not {text!r}")
    return range(int(match[1]), int(match[2]) + 1)
