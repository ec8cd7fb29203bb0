"""Calls through a gateway on real sockets, to a real service."""

import asyncio
import random
import signal
from contextlib import nullcontext
from itertools import pairwise

import numpy as np
import pytest

from angerline.client import Client
from angerline.demo.sample_call import escalating_call
from angerline.features.audio.codecs import encode
from angerline.siprec import uplink
from load_tests.servers import free_port, running_server
from load_tests.traffic.sipp import Body, metadata, offer, sdp
from tests.siprec.offers import CISCO, ORACLE, VENDORS
from tests.siprec.peer import events_of, packets, scores, scores_of, speech, status
from tests.support import eventually, running_redis


def other_party():
    return encode(escalating_call(), "mulaw")[-160 * 130 :]


@pytest.mark.parametrize("vendor", VENDORS)
async def test_the_caller_alone_is_scored(gateway, server, detector, vendor):
    body, index, kind = VENDORS[vendor]
    encoding = "alaw" if kind else "mulaw"
    peer = (await gateway())("tcp" if index else "udp")
    assert f" RTP/AVP {kind} " in await peer.ask("INVITE", body, Require="siprec")
    await asyncio.gather(
        peer.speak(index, packets(speech(encoding), kind)),
        peer.speak(1 - index, packets(other_party(), source=2)),
    )
    assert status(await peer.ask("BYE")) == 200

    events = await events_of(server, peer.call_id)
    assert scores(events) == scores_of(detector, speech(encoding), encoding)
    assert (events[0].platform, events[0].parameters) == ("siprec", {})
    assert events[-1].reason == "hangup"


async def test_losses_on_a_noisy_line_leave_the_turns_where_they_were(gateway, server, detector):
    samples = escalating_call()[: len(speech())]
    noisy = samples + np.random.default_rng(0).normal(0, 0.003, len(samples)).astype(np.float32)
    peer = (await gateway())()
    await peer.ask("INVITE", offer())
    sent = packets(encode(noisy, "mulaw"))
    await peer.speak(0, [one for at, one in enumerate(sent) if at % 25 != 12])
    await peer.ask("BYE")

    def lengths(events):
        return [event.end_s - event.start_s for event in events if event.type.startswith("turn.")]

    expected = lengths(detector.score(noisy))
    assert len(expected) > 1
    assert lengths(await events_of(server, peer.call_id)) == pytest.approx(expected, abs=0.1)


@pytest.mark.parametrize(
    ("method", "hold", "resume"),
    [
        ("INVITE", sdp(direction="inactive"), sdp()),
        ("UPDATE", metadata(caller="", ivr="2"), metadata(caller="1", ivr="2")),
    ],
)
async def test_nothing_is_scored_during_a_hold(gateway, server, detector, method, hold, resume):
    peer = (await gateway())()
    await peer.ask("INVITE", offer())
    ports = peer.ports
    assert status(await peer.ask(method, hold)) == 200
    await peer.speak(0, packets(other_party()))
    await asyncio.sleep(0.3)
    assert status(await peer.ask(method, resume)) == 200
    await peer.speak(0, packets(speech(), number=130))
    await peer.ask("BYE")

    events = await events_of(server, peer.call_id)
    assert peer.ports == ports
    assert scores(events) == scores_of(detector, speech())
    assert events[-1].summary.duration_s > len(speech()) / 8000 + 0.2


async def test_an_invite_with_no_offer_ends_a_hold_by_its_ack(gateway, server):
    peer = (await gateway())()
    assert "a=inactive" in await peer.ask("INVITE", offer(sdp(direction="inactive")))
    assert "a=recvonly" in await peer.ask("INVITE", ack_body=sdp())
    await peer.ask("OPTIONS")
    await peer.speak(0, packets(speech()))
    await peer.ask("BYE")
    assert scores(await events_of(server, peer.call_id))


async def test_a_transfer_may_move_the_caller_to_the_other_stream(gateway, server, detector):
    peer = (await gateway())()
    await peer.ask("INVITE", offer())
    await peer.speak(1, packets(other_party(), source=2))
    await peer.ask("UPDATE", metadata(agent="1", caller="2"))
    await asyncio.gather(peer.speak(0, packets(other_party())), peer.speak(1, packets(speech())))
    await peer.ask("BYE")
    assert scores(await events_of(server, peer.call_id)) == scores_of(detector, speech())


async def test_refused_changes_and_junk_disturb_no_call(gateway, server, detector, caplog):
    new_peer = await gateway()
    peer, noisy = new_peer(), new_peer()
    await peer.ask("INVITE", offer())
    assert status(await peer.ask("INVITE", sdp("18"))) == 488
    assert status(await peer.ask("UPDATE", Body("application/rs-metadata+xml", "<a"))) == 400
    assert "refused with 488: the caller's stream has no codec that we take" in caplog.text

    damage = random.Random(0)
    for _ in range(300):
        noisy.call_id = f"junk-{damage.random()}"
        message = bytearray(noisy.message("INVITE", offer(sdp("18")), Expires=60))
        at = damage.randrange(450)
        message[at : at + damage.randrange(4)] = damage.randbytes(damage.randrange(4))
        await noisy.send(message)
        await asyncio.sleep(0)
    sent = packets(speech())
    await peer.speak(0, [*sent[:50], b"", b"\x80", bytes(9000), b"\xff" * 172, *sent[50:]])
    await peer.ask("BYE")
    assert scores(await events_of(server, peer.call_id)) == scores_of(detector, speech())


@pytest.mark.parametrize(
    ("name", "body", "headers", "expected"),
    [
        ("User-to-User", CISCO, {"User_to_User": "56a390f3;encoding=hex"}, "56a390f3"),
        ("Cisco-Guid", CISCO, {"Cisco_Guid": "0041-0000065536-07-19"}, "0041-0000065536-07-19"),
        ("X-Id", CISCO, {"x_id": "a/b+c=?#"}, "a/b+c=?#"),
        ("User-to-User", ORACLE, {}, "00FA0800AB12CD"),
        ("X-Ticket", ORACLE, {}, "ticket-a7"),
        ("X-Id", CISCO, {}, None),
        ("X-Id", CISCO, {"X_Id": "x" * 129}, None),
    ],
)
async def test_the_calls_id_comes_from_a_header(gateway, server, name, body, headers, expected):
    peer = (await gateway(call_id_headers=(name,)))()
    await peer.ask("INVITE", body, **headers)
    await peer.ask("BYE")
    assert (await events_of(server, expected or peer.call_id))[-1].reason == "hangup"


async def test_two_calls_with_one_id_are_kept_apart(gateway, server):
    new_peer = await gateway(call_id_headers=("X-Id",))
    first, second = new_peer(), new_peer()
    for peer in first, second:
        await peer.ask("INVITE", offer(), X_Id=f"shared-{first.call_id}")
    for call_id in f"shared-{first.call_id}", second.call_id:
        await events_of(server, call_id, until="call.started")


async def test_a_call_whose_bye_never_comes_ends_when_both_sides_stop(gateway, server, caplog):
    peer = (await gateway(idle_s=1.2))()
    await peer.ask("INVITE", offer())
    for datagram in packets(other_party())[:25]:
        await peer.speak(1, [datagram])
    assert "call ended" not in caplog.text
    assert await peer.receive("BYE sip:sbc@")
    assert "no RTP came" in caplog.text
    assert not scores(await events_of(server, peer.call_id))


async def test_a_full_gateway_refuses_until_a_call_ends(gateway):
    new_peer = await gateway(max_calls=1)
    first, second = new_peer(), new_peer()
    await first.ask("INVITE", offer())
    assert status(await second.ask("OPTIONS")) == status(await second.ask("INVITE", offer())) == 503
    await first.ask("BYE")
    assert status(await second.ask("INVITE", offer())) == 200


async def test_ports_run_out_and_come_back(gateway):
    new_peer = await gateway(rtp_ports=range(19000, 19006))
    first, second = new_peer(), new_peer()
    await first.ask("INVITE", offer())
    assert "widen --rtp-ports" in await second.ask("INVITE", offer())
    await first.ask("BYE")
    assert status(await second.ask("INVITE", offer(sdp(labels="1 2 3")))) == 200


async def test_stopping_hangs_up_on_both_sides(gateway, server):
    new_peer = await gateway()
    peer = new_peer("tcp")
    await peer.ask("INVITE", offer())
    new_peer.stop()
    assert await peer.receive("BYE sip:")
    assert (await events_of(server, peer.call_id))[-1].reason == "hangup"


async def test_a_call_that_the_service_refuses_is_ended_with_the_cause(gateway, server, caplog):
    peer = (await gateway(Client(f"{server.url}/wrong")))()
    await peer.ask("INVITE", offer())
    assert await peer.receive("BYE sip:")
    assert "the call cannot be scored: the service refused" in caplog.text


async def test_audio_for_an_absent_service_is_bounded_and_its_loss_logged(
    gateway, caplog, monkeypatch
):
    monkeypatch.setattr(uplink, "KEPT_S", 1)
    peer = (await gateway(Client(f"http://127.0.0.1:{free_port()}")))()
    await peer.ask("INVITE", offer())
    await peer.speak(0, packets(speech()))
    await peer.ask("BYE")
    await eventually(lambda: "s of the call never reached the service" in caplog.text)


async def test_calls_go_on_after_the_service_is_killed(gateway, detector, caplog):
    port = free_port()
    with running_server(port=port) as server:
        new_peer = await gateway(Client(server.url))
        going_on, ending = new_peer(), new_peer("tcp")
        for peer in going_on, ending:
            await peer.ask("INVITE", offer())
            await events_of(server, peer.call_id, until="call.started")
        server.process.kill()
        await eventually(lambda: caplog.text.count("keeping audio") == 2)
    await asyncio.gather(*(peer.speak(0, packets(speech())) for peer in (going_on, ending)))
    await ending.ask("BYE")

    with running_server(port=port) as server:
        await going_on.speak(0, packets(speech(), source=2))
        await going_on.ask("BYE")
        expected = scores_of(detector, speech())
        assert len(scores(await events_of(server, ending.call_id))) == len(expected)
        assert len(scores(await events_of(server, going_on.call_id))) == 2 * len(expected)


@pytest.mark.parametrize("with_redis", [False, True])
async def test_a_call_keeps_its_turn_numbers_through_restarts(gateway, tmp_path, with_redis):
    with running_redis() if with_redis else nullcontext() as redis:
        settings = {"port": free_port(), "data_dir": tmp_path}
        settings |= {"redis_url": redis.url} if redis else {}
        client = Client(f"http://127.0.0.1:{settings['port']}")
        peer = (await gateway(client))()
        await peer.ask("INVITE", offer())
        turns = []
        for source, stop in enumerate([signal.SIGTERM, signal.SIGKILL, signal.SIGTERM]):
            await peer.speak(0, packets(speech(), source=source))  # while the service is away
            with running_server(**settings) as server:
                subscription = client.subscribe(types="turn.scored", after="0")
                async with asyncio.timeout(30), subscription:
                    while len(turns) < 2 * source + 2:
                        if (event := await anext(subscription)).type == "turn.scored":
                            turns += [event] * (event not in turns)
                if stop == signal.SIGKILL:
                    await asyncio.sleep(2)  # a lone node writes its calls down each second
                server.process.send_signal(stop)
                await asyncio.to_thread(server.process.wait, 30)
    assert [turn.turn for turn in turns] == [1, 2, 3, 4, 5, 6]
    assert all(early.end_s < late.start_s for early, late in pairwise(turns))


async def test_a_call_is_scored_from_when_its_metadata_comes(gateway, server, detector, caplog):
    peer = (await gateway())()
    assert status(await peer.ask("INVITE", sdp())) == 200
    assert "no metadata names the caller yet" in caplog.text
    await peer.speak(0, packets(other_party(), source=2))
    assert status(await peer.ask("UPDATE", metadata(caller="2", ivr="1"))) == 200
    await peer.speak(1, packets(speech()))
    await peer.ask("BYE")
    heard = scores(await events_of(server, peer.call_id))
    assert heard == pytest.approx(scores_of(detector, speech()), abs=0.2)


async def test_a_service_that_stops_answering_is_noticed(gateway, caplog, monkeypatch):
    monkeypatch.setattr(uplink, "PATIENCE_S", 1)
    with running_server() as server:
        peer = (await gateway(Client(server.url)))()
        await peer.ask("INVITE", offer())
        await events_of(server, peer.call_id, until="call.started")
        server.process.send_signal(signal.SIGSTOP)
        try:
            await eventually(lambda: "keeping audio" in caplog.text)
        finally:
            server.process.send_signal(signal.SIGCONT)
        await peer.ask("BYE")
        await events_of(server, peer.call_id)
