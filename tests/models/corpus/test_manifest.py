import io
import unicodedata
from datetime import time, timedelta

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from angerline.errors import InputError
from angerline.models.corpus.loading import load_corpus

CLEAN = """\
path,label,speaker,gender,channel,start,end
wav/a.wav,angry,s1,f,1,0.5,2.25
wav/a.wav,not angry,s1,f,1,3,4.125
wav/Ärger 2.wav,calm,müller,m,,,
"""
SEMICOLONS = CLEAN.replace(",", ";").replace(".5", ",5").replace(".25", ",25")
HEADER, *ROWS = CLEAN.splitlines(keepends=True)


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    folder = tmp_path_factory.mktemp("calls", numbered=False)
    (folder / "wav").mkdir()
    for name in ("a.wav", "b.wav", "c.wav", "Ärger 2.wav"):
        (folder / "wav" / name).touch()

    def load(content, **options):
        data = content.encode() if isinstance(content, str) else content
        (folder / "manifest.csv").write_bytes(data)
        return load_corpus(folder, **options)

    return load


def test_a_clean_manifest(load):
    first, second, third = load(CLEAN).clips
    assert (first.angry, first.channel, first.start_s, first.end_s) == (True, 1, 0.5, 2.25)
    assert (second.angry, second.label, second.speaker) == (False, "not angry", "calls-s1")
    assert (third.path.name, third.channel, third.end_s) == ("Ärger 2.wav", None, None)


SAVED_AS = {
    "semicolons and decimal commas": SEMICOLONS,
    "separator hint": "sep=;\n" + SEMICOLONS,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows": SEMICOLONS.replace("/", "\\").replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "clock times": CLEAN.replace("0.5", "0:00.5").replace(",3,", ",0:00:03,"),
    "exponents": CLEAN.replace("0.5", "5E-01"),
    "capitals": CLEAN.upper(),
    "spaces": CLEAN.replace(",", " , ").replace("\n", "\xa0\n"),
    "empty rows": CLEAN.replace("\n", "\n\n,,,,,,\n"),
    "title": "Calls, March; labelled\n\n" + CLEAN,
    "spare columns": CLEAN.replace("\n", ",,\n"),
    "other names": CLEAN.replace("path,label", "File Name,Emotion").replace("start", "Start (s)"),
    "spelled-out gender": CLEAN.replace(",f,", ",Female,"),
    "other order": HEADER + "".join(reversed(ROWS)),
    "pasted twice": CLEAN + CLEAN,
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_manifest_as_people_save_it_equals_the_clean_one(load, form):
    assert load(SAVED_AS[form]) == load(CLEAN)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.replace("a.wav,not", "gone.wav,not"), "row 3: there is no file 'wav/gone.wav'"),
        ("Title\n\n" + CLEAN.replace("calm", "cross"), "row 6: unknown label 'cross'"),
        (CLEAN.replace("0.5", "0,5"), "row 2 has more cells than the header"),
        (CLEAN.replace("0.5", "0:65"), "row 2: cannot read the start '0:65'"),
        (CLEAN.replace("0.5", "9"), "row 2: the end, 2.25 s, is not after the start"),
        (CLEAN.replace("f,1,3", "f,left,3"), "row 3: cannot read the channel"),
        (CLEAN.replace("müller", ""), "row 4: the speaker is empty"),
        (CLEAN + ROWS[0].replace("angry", "calm"), "row 5: .* another label in .*row 2"),
        (CLEAN + ROWS[0].replace("s1", "s2"), "row 5: .* another speaker"),
        (CLEAN.replace("speaker", "who"), "needs a column called speaker"),
        (CLEAN.replace("label", "mood"), "needs a column called label"),
        (CLEAN.replace("gender", "label"), "names a column twice"),
        (CLEAN.replace("gender", "rater 1"), "both a label column and raters' columns"),
        (CLEAN.replace("start", "start (ms)"), "in seconds"),
        ("".join(ROWS), "no header"),
        (HEADER, "no turn that is labelled"),
        (b"PK\3\4" + bytes(range(256)), "save it as CSV"),
    ],
    ids=lambda value: str(value)[-25:],
)
def test_a_fault_is_named_with_its_row(load, content, cause):
    with pytest.raises(InputError, match=cause):
        load(content)


def test_raters_may_have_a_column_each_or_a_row_each(load):
    votes = {
        "a": ["annoyed", "annoyed", "neutral"],
        "b": ["neutral", "neutral", "neutral"],
        "c": ["garbage", "garbage", "angry"],
        "Ärger 2": ["angry", "neutral", "garbage"],
    }
    wide = "path,speaker,Rater 1,Rater 2,Rater 3\n" + "".join(
        f"wav/{name}.wav,s,{','.join(labels)}\n" for name, labels in votes.items()
    )
    long = "path,speaker,rater,label\n" + "".join(
        f"wav/{name}.wav,s,{rater},{label}\n"
        for name, labels in votes.items()
        for rater, label in enumerate(labels)
    )
    corpus = load(wide)
    assert corpus == load(long)
    assert [(clip.angry, clip.label) for clip in corpus.clips] == [
        (True, "annoyed"),
        (False, "neutral"),
    ]
    assert corpus.summary().endswith("left out 1 garbage, 1 undecided; Davies-Fleiss kappa 0.12")
    assert not any(clip.angry for clip in load(wide, label_map={"annoyed": "calm"}).clips)
    assert load(wide, merge="mean").left_out == {"garbage": 1, "undecided": 2}


def test_a_row_that_awaits_its_label_is_counted(load):
    assert load(CLEAN.replace("calm", "")).left_out == {"unlabelled": 1}


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.integers(0, len(CLEAN)), st.integers(0, 9), st.text(',;"\n\0/\\.-019eä ', max_size=6))
def test_any_slip_gives_a_corpus_or_a_message(load, position, lost, typed):
    try:
        corpus = load(CLEAN[:position] + typed + CLEAN[position + lost :])
    except InputError as error:
        assert "manifest.csv" in str(error) or "no turn" in str(error)
    else:
        assert all(clip.path.is_file() for clip in corpus.clips)


@pytest.mark.parametrize(
    ("cell", "shown_as", "seconds"),
    [
        (12.5, "General", 12.5),
        ("1:02:03.5", "@", 3723.5),
        (time(0, 7), "h:mm", 7),  # what Excel makes of a typed 0:07
        (time(0, 0, 7), "h:mm:ss", 7),
        (time(1, 2, 3, 500_000), "mm:ss.0", 3723.5),
        (timedelta(seconds=67), "[h]:mm:ss", 67),
    ],
)
def test_a_workbook_is_read_as_its_author_saw_it(load, cell, shown_as, seconds):
    book = openpyxl.Workbook()
    book.active.append(["Notes come first"])
    sheet = book.create_sheet()
    for row in (["Week 3"], [], ["File", "Label", "Speaker", "Channel", "Start"]):
        sheet.append(row)
    sheet.append(["wav/a.wav", True, 1001, 1.0, cell])
    sheet["E4"].number_format = shown_as
    book.save(file := io.BytesIO())
    (clip,) = load(file.getvalue()).clips
    assert (clip.angry, clip.speaker, clip.channel) == (True, "calls-1001", 1)
    assert clip.start_s == seconds


def test_an_end_with_no_start_is_pointed_out(load):
    assert not load(CLEAN).doubts
    (doubt,) = load(CLEAN.replace(",3,", ",,")).doubts
    assert "row 3 has an end and no start" in doubt
