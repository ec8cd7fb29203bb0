"""What a SIP peer sees: transports, transactions, dialogs and their timers."""

import asyncio
import socket
from dataclasses import replace
from ipaddress import ip_network

import pytest

from angerline.siprec import dialog
from angerline.siprec.settings import Settings
from load_tests.traffic.sipp import offer
from tests.siprec.conftest import USUAL
from tests.siprec.peer import events_of, header, packets, scores, speech, status
from tests.support import eventually

both_transports = pytest.mark.parametrize("transport", ["udp", "tcp"])


@both_transports
@pytest.mark.parametrize(
    ("method", "headers", "expected", "line"),
    [
        ("OPTIONS", {}, 200, "Allow: INVITE, ACK, BYE, CANCEL, OPTIONS, UPDATE"),
        ("OPTIONS", {"From": "<tel:+12025550143>;tag=1"}, 200, "Supported: timer, siprec"),
        ("OPTIONS", {"From": "<sip:+12025550143@127.0.0.1:>;tag=1"}, 200, "rs-metadata+xml"),
        ("REGISTER", {}, 405, "Allow: INVITE"),
        ("BYE", {}, 481, "no such recording session"),
        ("CANCEL", {}, 481, ""),
        ("INVITE", {}, 488, 'Warning: 399 angerline "the INVITE has no SDP offer"'),
        ("INVITE", {"Require": "siprec, 100rel"}, 420, "Unsupported: 100rel"),
        ("INVITE", {"x": "30"}, 422, "Min-SE: 90"),
        ("INVITE", {"Session_Expires": "soon"}, 400, "Session-Expires"),
        ("INVITE", {"Expires": "soon"}, 400, "malformed"),
    ],
)
async def test_each_request_gets_its_status(gateway, transport, method, headers, expected, line):
    answer = await (await gateway())(transport).ask(method, **headers)
    assert status(answer) == expected
    assert line in answer


async def test_a_repeated_invite_is_one_call_whose_answer_repeats_until_the_ack(gateway, caplog):
    peer = (await gateway())()
    invite = peer.message("INVITE", offer())
    await peer.send(invite)
    await peer.send(invite)
    assert len({await peer.receive() for _ in range(3)}) == 1
    assert caplog.text.count("call started") == 1


async def test_requests_must_be_in_order_and_in_the_dialog(gateway):
    peer = (await gateway())()
    peer.cseq = 5
    await peer.ask("INVITE", offer())
    assert status(await peer.ask("BYE", To="<sip:recorder@127.0.0.1>;tag=guess")) == 481
    peer.cseq = 1
    assert status(await peer.ask("BYE")) == 500
    peer.cseq = 9
    assert status(await peer.ask("BYE")) == 200


async def test_tcp_messages_may_be_split_joined_and_come_by_a_new_connection(gateway):
    peer = (await gateway())("tcp")
    data = peer.message("OPTIONS") + b"\r\n" + peer.message("INVITE", offer())
    for at in range(0, len(data), 7):
        await peer.send(data[at : at + 7])
        await asyncio.sleep(0)
    assert status(await peer.receive("1 OPTIONS")) == 200
    answer = await peer.receive("2 INVITE")
    assert "transport=tcp>;+sip.srs" in header(answer, "Contact")
    peer.to = header(answer, "To")
    peer.socket.close()
    peer.connect()
    assert status(await peer.ask("BYE")) == 200


async def test_size_limits(gateway, caplog):
    new_peer = await gateway()
    peer = new_peer("tcp")
    await peer.send(peer.message("INVITE", Content_Length=10**9))
    assert status(await peer.receive()) == 513
    assert await peer.receive() == ""

    peer = new_peer("tcp")
    await peer.send(b"x" * 20000)
    assert await peer.receive() == ""

    peer = new_peer()
    assert status(await peer.ask("INVITE", offer(), Content_Length=5000)) == 400
    await peer.send(peer.message("OPTIONS", Contact="<" + "," * 9000))
    await eventually(lambda: "headers are too large" in caplog.text)


async def test_only_the_peer_is_answered_and_no_name_is_looked_up(gateway, monkeypatch):
    new_peer = await gateway()
    peer, looked_up = new_peer(), []
    for name in ("getaddrinfo", "gethostbyname"):
        real = getattr(socket, name)

        def spy(host, *rest, real=real, **named):
            looked_up.append(host)
            return real("127.0.0.1", *rest, **named)

        monkeypatch.setattr(socket, name, spy)

    with socket.socket(type=socket.SOCK_DGRAM) as bystander:
        bystander.bind(("127.0.0.2", 0))
        bystander.setblocking(False)
        elsewhere = f"127.0.0.2:{bystander.getsockname()[1]}"
        await peer.ask(
            "INVITE",
            offer(),
            Via=f"SIP/2.0/UDP 127.0.0.1:{peer.port};branch=z9hG4bK1;received=127.0.0.2",
            Contact="<sip:sbc@sbc.invalid>",
            Record_Route=f"<sip:{elsewhere};lr>",
        )
        await peer.ask("OPTIONS", Via=f"SIP/2.0/UDP {elsewhere};branch=z9hG4bK2;rport")
        new_peer.stop()
        bye = await peer.receive("BYE sip:sbc@sbc.invalid")
        assert header(bye, "Route") == f"<sip:{elsewhere};lr>"
        assert header(bye, "From") == peer.to
        with pytest.raises(BlockingIOError):
            bystander.recv(1)
    assert set(looked_up) <= {"127.0.0.1"}


def test_only_this_machine_and_the_named_networks_are_allowed():
    named = replace(USUAL, allowed=(ip_network("192.0.2.0/28"),))
    hosts = "127.0.0.1", "::1", "192.0.2.15", "192.0.2.16"
    assert [USUAL.allows(host) for host in hosts] == [True, True, False, False]
    assert [named.allows(host) for host in hosts] == [True, True, True, False]


async def test_sip_and_rtp_from_other_addresses_are_ignored(gateway, server, monkeypatch, caplog):
    new_peer = await gateway()
    peer = new_peer()
    await peer.ask("INVITE", offer())
    with monkeypatch.context() as patch:
        patch.setattr(Settings, "allows", lambda self, host: False)
        assert await new_peer("tcp").receive() == ""
        await peer.send(peer.message("BYE"))
        peer.media.bind(("127.0.0.2", 0))
        await peer.speak(0, packets(speech()))
    assert "ignored SIP from" in caplog.text and "ignored RTP from" in caplog.text
    assert status(await peer.ask("BYE")) == 200
    assert not scores(await events_of(server, peer.call_id))


async def test_a_session_lasts_while_the_client_refreshes_it(gateway, monkeypatch, caplog):
    monkeypatch.setattr(dialog, "MIN_SESSION_S", 1)
    peer = (await gateway())()
    answer = await peer.ask("INVITE", offer(), Supported="timer", Session_Expires=2)
    assert header(answer, "Session-Expires") == "2;refresher=uac"
    assert header(answer, "Require") == "timer"
    for _ in range(6):
        await asyncio.sleep(0.25)
        assert status(await peer.ask("UPDATE", Supported="timer", Session_Expires=2)) == 200
    assert await peer.receive("BYE sip:")
    assert "the session timer ran out" in caplog.text


@pytest.mark.parametrize(("allow", "method"), [("INVITE, UPDATE", "UPDATE"), ("INVITE", "INVITE")])
async def test_the_gateway_refreshes_when_asked_to(gateway, monkeypatch, caplog, allow, method):
    monkeypatch.setattr(dialog, "MIN_SESSION_S", 1)
    peer = (await gateway())()
    timer = {"Supported": "timer", "Session_Expires": "1;refresher=uas"}
    answer = await peer.ask("INVITE", offer(), Allow=allow, **timer)
    refresh = await peer.receive(f"{method} sip:sbc@")
    assert header(refresh, "Session-Expires") == "1;refresher=uac"
    assert refresh.endswith(answer.partition("\r\n\r\n")[2] if method == "INVITE" else "\r\n\r\n")
    await peer.agree(refresh)
    await peer.agree(await peer.receive(f"CSeq: 2 {method}"), "481 Gone")
    await eventually(lambda: "a session refresh met 481" in caplog.text)
