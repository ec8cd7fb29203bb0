import pytest

from angerline.errors import InputError
from angerline.models.corpus.loading import load_corpora, load_corpus


def folder_of(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


@pytest.mark.parametrize("name", ["emodb", "banglaser"])
def test_official_file_names_say_what_the_manifest_says(corpora, name):
    assert load_corpus(corpora / name / "wav") == load_corpus(corpora / name)


def test_the_crema_download_has_each_clip_twice_and_genders_in_a_table(tmp_path):
    stems = [f"1001_DFA_ANG_{level}" for level in "ABCDEFGHI"] + ["1002_IEO_HAP_LO", "stray"]
    folder_of(tmp_path, *(f"AudioWAV/{s}.wav" for s in stems), *(f"MP3/{s}.mp3" for s in stems))
    (tmp_path / "VideoDemographics.csv").write_text('"ActorID","Sex"\n1001,"Male"\n1002,"Female"\n')
    corpus = load_corpus(tmp_path)
    assert corpus.summary() == "crema-d: 10 turns, 9 angry, 2 speakers; left out 1 unlabelled"
    last = corpus.clips[-1]
    assert (last.label, last.speaker, last.gender) == ("happiness", "crema-d-1002", "f")


def test_ravdess_is_not_mistaken_for_banglaser(tmp_path):
    folder_of(tmp_path, *(f"Actor_01/03-01-0{n}-01-01-01-01.wav" for n in range(1, 9)))
    with pytest.raises(InputError, match="unknown label"):
        load_corpus(tmp_path)


def test_a_folder_for_each_class(tmp_path):
    names = ["Angry/s1/x_1.WAV", "Angry/._x.wav", "Angry/notes.txt", "not_angry/S1_2.mp3"]
    corpus = load_corpus(folder_of(tmp_path / "calls", *names, "garbage/s2.wav"))
    found = [(clip.angry, clip.speaker) for clip in corpus.clips]
    assert found == [(True, "calls-s1"), (False, "calls-s1")]
    assert corpus.left_out == {"garbage": 1}


def test_what_is_not_a_corpus_gets_its_cause(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        load_corpus(tmp_path / "gone")
    with pytest.raises(InputError, match="neither a manifest"):
        load_corpus(tmp_path)
    with pytest.raises(InputError, match="2 corpora are called"):
        load_corpora([folder_of(tmp_path, "angry/a.wav")] * 2)
    with pytest.raises(InputError, match=r"loose\.wav has no label"):
        load_corpus(folder_of(tmp_path, "loose.wav"))
