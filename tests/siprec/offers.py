"""Offers in each vendor's shape, with values of our own. None is a capture.

In each, the caller is the first participant, and has the number CALLER.
"""

from load_tests.traffic.sipp import Body, multipart, sdp

CALLER, IVR = "+12025550143", "+12025550199"
XML = '<?xml version="1.0" encoding="UTF-8"?>\n'
DISPOSED = "application/rs-metadata+xml\nContent-Disposition: recording-session"


def _rfc_party(who, number, sends, receives):
    return f"""<participant participant_id="{who}">
<nameID aor="sip:{number}@192.0.2.1"><name xml:lang="en">Åsa {number}</name></nameID>
</participant>
<participantsessionassoc participant_id="{who}" session_id="c2Vzc2lvbg==">
<associate-time>2026-03-02T09:00:00.000Z</associate-time>
</participantsessionassoc>
<participantstreamassoc participant_id="{who}">
<send>{sends}</send>
<recv>{receives}</recv>
</participantstreamassoc>
"""


def _rfc(caller_label, other_label):
    return f"""{XML}<recording xmlns="urn:ietf:params:xml:ns:recording:1">
<datamode>complete</datamode>
<session session_id="c2Vzc2lvbg=="><start-time>2026-03-02T09:00:00.000Z</start-time></session>
<stream stream_id="b3RoZXI=" session_id="c2Vzc2lvbg=="><label>{other_label}</label></stream>
<stream stream_id="Y2FsbA==" session_id="c2Vzc2lvbg=="><label>{caller_label}</label></stream>
{_rfc_party("Zmlyc3Q=", CALLER, "Y2FsbA==", "b3RoZXI=")}
{_rfc_party("YWZ0ZXI=", IVR, "b3RoZXI=", "Y2FsbA==")}
</recording>
"""


# Modelled on a CUBE offer among the test data of drachtio's recording server: the RFC's schema,
# a disposition on each part, and a third part of ISDN data.
CISCO = multipart(
    "uniqueBoundary",
    Body("application/sdp\nContent-Disposition: session;handling=required", sdp("0").text),
    Body(DISPOSED, _rfc("1", "2")),
    Body("application/gtd\nContent-Disposition: signal;handling=optional", "IAM,\nGCI,00ff\n"),
)

# Modelled on what OpenSIPS's siprec module builds: the RFC's schema, and labels from 0. Which
# label is the caller's depends on its media relay.
OPENSIPS = multipart(
    "OSS-unique-boundary-42", sdp("8", labels="0 1"), Body(DISPOSED, _rfc("1", "0"))
)

# Modelled on an offer quoted in rtpengine's issue tracker: the drafts' schema and content type,
# phone numbers as ids, and codecs that we do not take. The quote ends before the participants'
# streams, which follow the drafts here.
AUDIOCODES = multipart(
    "boundary_ac1f2",
    sdp("18 8 0"),
    Body(
        "application/rs-metadata\nContent-Disposition: recording-session",
        f"""{XML}<recording xmlns="urn:ietf:params:xml:ns:recording" xmlns:ac="http://AudioCodes">
  <datamode>complete</datamode>
  <group id="0000-0001"><associate-time>2026-03-02T09:00:00</associate-time></group>
  <session id="0000-0002"><group-ref>0000-0001</group-ref></session>
  <participant id="{CALLER}" session="0000-0002">
    <nameID aor="{CALLER}@192.0.2.1"></nameID>
    <associate-time>2026-03-02T09:00:00</associate-time>
    <send>0000-000b</send>
    <recv>0000-000a</recv>
  </participant>
  <participant id="{IVR}" session="0000-0002">
    <nameID aor="{IVR}@192.0.2.2"></nameID>
    <send>0000-000a</send>
    <recv>0000-000b</recv>
  </participant>
  <stream id="0000-000a" session="0000-0002"><label>1</label></stream>
  <stream id="0000-000b" session="0000-0002"><label>2</label></stream>
</recording>""",
    ),
)

# Modelled on Acme Packet offers among the test data of drachtio's recording server: the drafts'
# schema, long labels, and the recorded call's headers and Avaya UCID as extension data.
_EXTENSION = '<extensiondata xmlns:apkt="http://acmepacket.com/siprec/extensiondata">'
ORACLE = multipart(
    "unique-boundary-1",
    sdp("0", labels="33554439 33554440"),
    Body(
        DISPOSED,
        f"""{XML}<recording xmlns='urn:ietf:params:xml:ns:recording'>
\t<datamode>complete</datamode>
\t<session id="c2Vzcw==">
\t\t{_EXTENSION}<apkt:ucid>00FA0800AB12CD;encoding=hex</apkt:ucid></extensiondata>
\t</session>
\t<participant id="b25l" session="c2Vzcw==">
\t\t<nameID aor="sip:{CALLER}@192.0.2.1"><name>{CALLER}</name></nameID>
\t\t<send>aW4=</send>
\t\t{_EXTENSION}<apkt:callingParty>true</apkt:callingParty>
\t\t\t<apkt:header label="X-Ticket"><value>ticket-a7</value></apkt:header>
\t\t</extensiondata>
\t</participant>
\t<participant id="dHdv" session="c2Vzcw==">
\t\t<nameID aor="sip:{IVR}@192.0.2.2"><name>{IVR}</name></nameID>
\t\t<send>b3V0</send>
\t</participant>
\t<stream id="aW4=" session="c2Vzcw=="><label>33554439</label><mode>separate</mode></stream>
\t<stream id="b3V0" session="c2Vzcw=="><label>33554440</label><mode>separate</mode></stream>
</recording>""",
    ),
)

# Each offer, the index of the caller's stream, and the payload type that the answer puts first.
VENDORS = {
    "cisco": (CISCO, 0, 0),
    "opensips": (OPENSIPS, 1, 8),
    "audiocodes": (AUDIOCODES, 1, 8),
    "oracle": (ORACLE, 0, 0),
}
