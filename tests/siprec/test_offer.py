from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from angerline.siprec.offer import Offer, parts_of
from angerline.siprec.refusal import Refusal
from angerline.siprec.sdp import describe
from load_tests.traffic.sipp import Body, metadata, multipart, offer, sdp
from tests.siprec.offers import CISCO, ORACLE, VENDORS


def parts(body, newline="\r\n"):
    return parts_of((body.content_type, body.text.replace("\n", newline).encode()))


def first(body, caller=1):
    return Offer.first(parts(body), caller)


def edited(body, old, new, count=-1):
    assert old in body.text
    return body._replace(text=body.text.replace(old, new, count))


@pytest.mark.parametrize("vendor", VENDORS)
def test_the_metadata_names_each_participants_stream(vendor):
    body, index, _ = VENDORS[vendor]
    assert (first(body).caller_index, first(body, caller=2).caller_index) == (index, 1 - index)


@pytest.mark.parametrize(
    "body",
    [
        CISCO._replace(content_type='Multipart/Mixed; charset=x; boundary="uniqueBoundary"'),
        CISCO._replace(text="a preamble\n" + CISCO.text),
        edited(CISCO, "--uniqueBoundary--\n", ""),
        edited(CISCO, "<?xml", "\n<?xml"),
        edited(CISCO, "<?xml", "\ufeff<?xml"),
        edited(CISCO, "<label>1<", "<label>\n 1\n<"),
        edited(CISCO, "Content-Type: ", "content-type:"),
        multipart("b", metadata(caller="1", ivr="2"), sdp()),
        offer(sdp(labels="1"), caller="1", ivr=""),
        offer(sdp(labels="1 2 3"), caller="3 1", ivr="2 3"),
    ],
)
@pytest.mark.parametrize("newline", ["\r\n", "\n"])
def test_offers_as_they_are_really_written(body, newline):
    assert Offer.first(parts(body, newline), 1).caller_index == 0


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (edited(offer(), "RTP/AVP", "RTP/SAVP"), 488, "SRTP"),
        (offer(sdp("18 9")), 488, "G729/8000, G722/8000"),
        (edited(offer(), "a=sendonly", "a=rtpmap:0 PCMU/16000"), 488, "no codec"),
        (offer(sdp(labels="1"), caller="1", ivr="1"), 488, "unmixed"),
        (offer(sdp(labels="1"), caller="", ivr=""), 488, "unmixed"),
        (offer(caller="1 2", ivr="1 2"), 488, "unmixed"),
        (edited(ORACLE, "separate", "mixed"), 488, "unmixed"),
        (offer(caller="", ivr=""), 488, "do not name"),
        (offer(caller="7", ivr="2"), 488, "do not name"),
        (offer(sdp(labels="1 1")), 488, "do not name"),
        (offer(sdp(labels="1 " * 17)), 488, "over 16 streams"),
        (offer(sdp(labels="")), 488, "no audio"),
        (sdp(labels="1"), 488, "no SIPREC metadata"),
        (metadata(caller="1"), 488, "no SDP"),
        (edited(offer(), "</recording>", ""), 400, "well-formed"),
        (
            edited(offer(), "<recording ", "<!DOCTYPE r [<!ENTITY a 'b'>]><recording "),
            400,
            "DOCTYPE",
        ),
        (offer(**{f"p{at}": "1" for at in range(300)}), 400, "over 256"),
        (edited(offer(), "m=audio 16384", "m=audio"), 400, "SDP is malformed"),
        (offer()._replace(content_type="multipart/mixed;boundary=other"), 400, "boundary"),
        (Body("message/rfc822", "Content-Type: message/rfc822\n\n" * 2000), 400, "nested"),
        (edited(offer(), "urn:ietf", "x" * 300), 400, "namespace"),
        (edited(offer(), "application/sdp", "application/sdp" + ";" * 3000), 400, "semicolons"),
        (Body("text/plain", "hello"), 415, "neither"),
    ],
)
def test_refusals(body, status, cause):
    with pytest.raises(Refusal, match=cause) as refused:
        first(body)
    assert refused.value.status == status
    assert "2025550" not in str(refused.value)


def test_a_caller_may_start_on_hold():
    assert first(offer(caller="", ivr="2")).caller_index is None


@pytest.mark.parametrize(
    ("update", "index"),
    [
        (metadata(agent="2", caller="1"), 0),
        (metadata(agent="1", caller="2"), 1),
        (metadata(agent="1", ivr="2"), None),
        (metadata(caller="", ivr="2"), None),
        (metadata(caller="1", ivr="2", supervisor="1"), None),
        (metadata("partial", ivr="", agent="2"), 0),
        (metadata("partial", agent="1"), None),
        (metadata("partial", caller=""), None),
        (edited(metadata(agent="1", caller="2"), '_id="caller"', '_id="renamed"'), 1),
        (sdp(labels="2 1"), 1),
    ],
)
def test_the_caller_stays_the_same_person_through_a_transfer(update, index):
    assert first(offer()).updated(parts(update)).caller_index == index


def test_a_caller_who_left_is_not_followed_until_they_join_again():
    def association(session, time):
        opening = f'<participantsessionassoc participant_id="caller" session_id="{session}">'
        return f"{opening}<{time}>2026-03-02T09:05:00Z</{time}></participantsessionassoc>"

    def after(known, xml):
        return known.updated(parts(edited(metadata("partial"), "</rec", xml + "</rec")))

    left, joined = association("old", "disassociate-time"), association("new", "associate-time")
    gone = after(first(offer()), left)
    assert gone.caller_index is None
    assert (
        after(gone, joined).caller_index == after(first(offer()), joined + left).caller_index == 0
    )


def test_the_answer_keeps_each_line_and_only_receives():
    body = edited(offer(sdp("18 8 13")), "a=label:2\n", "a=label:2\nm=video 9 RTP/AVP 96\n")
    streams = first(edited(body, "a=sendonly\na=label:2", "a=inactive\na=label:2")).streams
    lines = describe(streams, {0: 20000, 1: 20002}, "192.0.2.7").split("\r\n")
    assert [line for line in lines if "rtpmap" not in line] == [
        *("s=angerline", "c=IN IP4 192.0.2.7", "t=0 0"),
        *("m=audio 20000 RTP/AVP 8 13 101", "a=recvonly", "a=label:1"),
        *("m=audio 20002 RTP/AVP 8 13 101", "a=inactive", "a=label:2"),
        *("m=video 0 RTP/AVP 96", ""),
    ]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.sampled_from(sorted(VENDORS)), st.integers(0, 1500), st.integers(0, 40), st.text(max_size=4)
)
def test_a_damaged_offer_is_refused_or_still_names_the_same_caller(vendor, at, length, junk):
    body, index, _ = VENDORS[vendor]
    with suppress(Refusal):
        taken = first(body._replace(text=body.text[:at] + junk + body.text[at + length :]))
        if taken.caller_index is not None:
            assert taken.streams[taken.caller_index].label == first(body).streams[index].label


@pytest.mark.parametrize("body", [sdp(), multipart("b", sdp(), metadata())])
def test_metadata_that_comes_later_is_judged_as_if_it_had_come_first(body):
    waiting = first(body, caller=2)
    assert waiting.caller_index is waiting.updated(parts(sdp())).caller_index is None
    assert waiting.updated(parts(metadata(ivr="2", caller="1"))).caller_index == 0
    with pytest.raises(Refusal, match="no participant 2"):
        waiting.updated(parts(metadata(ivr="2")))
    with pytest.raises(Refusal, match="unmixed"):
        waiting.updated(parts(metadata(ivr="1", caller="1")))
