from angerline.features.audio.folders import Listing


def test_only_what_is_plainly_not_audio_is_passed_over_and_it_is_counted(tmp_path):
    audio = ["a.WAV", "call", "call.1700000000.17", "week 1/b.xyz", "week 1/.pending.oga"]
    others = ["calls.csv", "README", "._a.WAV", ".DS_Store", ".git/index"]
    for name in audio + others:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(b"Some notes\n" if name == "README" else b"U" * 99)
    (tmp_path / "week 1" / "loop").symlink_to(tmp_path)
    listing = Listing()
    listing.add(tmp_path)
    listing.add(tmp_path / "a.WAV")
    assert sorted(listing.recordings) == sorted(tmp_path / name for name in audio)
    assert listing.passed_over == {".csv": 1, "text": 1, "hidden file": 2, "hidden folder": 1}
