"""Labelled turns from a manifest, a folder for each class, or an official download."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tqdm import tqdm

from angerline.errors import InputError
from angerline.features.audio.codecs import SAMPLE_RATE
from angerline.models.corpus import labels
from angerline.models.corpus.clip import Clip, Entry, first_few
from angerline.models.corpus.labels import Grades, Merge
from angerline.models.corpus.layouts import read_folder
from angerline.models.corpus.manifest import read_manifest

__all__ = ["Clip", "Corpus", "load_corpora", "load_corpus", "usable"]

_LONG_TURN_S = 30
_MANIFESTS = ("manifest.csv", "manifest.xlsx")


@dataclass(frozen=True)
class Corpus:
    name: str
    clips: list[Clip]
    left_out: dict[str, int]  # turns by reason: garbage, undecided, unlabelled or unreadable
    kappa: float | None  # the raters' agreement, where there were several
    doubts: Sequence[str] = ()  # rows that were used, but may not mean what they say

    def summary(self) -> str:
        angry = sum(clip.angry for clip in self.clips)
        speakers = len({clip.speaker for clip in self.clips})
        text = f"{self.name}: {len(self.clips)} turns, {angry} angry, {speakers} speakers"
        if chosen := sum(not clip.weight for clip in self.clips):
            text += f"; {chosen} for training only"
        if self.left_out:
            text += "; left out " + ", ".join(f"{n} {why}" for why, n in self.left_out.items())
        if self.kappa is not None:
            text += f"; Davies-Fleiss kappa {self.kappa:.2f}"
        return text


def load_corpus(
    source: Path, label_map: Mapping[str, str] | None = None, merge: Merge = "majority"
) -> Corpus:
    """`label_map` says what labels mean: "angry", "calm", "garbage", or a grade from 0 to 1."""
    grades = labels.with_label_map(label_map or {})
    name, entries = _read(source, grades)
    _check_labels(entries, grades)
    # The order of a manifest's rows must not change the model.
    entries.sort(key=lambda entry: (str(entry.path), entry.channel or 0, entry.start_s or 0))
    clips, classes_by_turn = [], []
    left_out: Counter[str] = Counter()
    for entry in entries:
        votes = {rater: labels.grade_of(label, grades) for rater, label in entry.votes.items()}
        classes = {rater: labels.verdict_of(grade) for rater, grade in votes.items()}
        classes_by_turn.append(classes)
        verdict = labels.merge_votes(list(votes.values()), merge) if votes else "unlabelled"
        if verdict in ("angry", "calm"):
            backing = sorted(entry.votes[rater] for rater in votes if classes[rater] == verdict)
            clips.append(_clip(entry, name, verdict == "angry", max(backing, key=backing.count)))
        else:
            left_out[verdict] += 1
    doubts = [
        f"{entry.origin} has an end and no start, so its turn starts with the recording"
        for entry in entries
        if entry.end_s is not None and entry.start_s is None
    ]
    kappa = labels.davies_fleiss_kappa(classes_by_turn)
    corpus = Corpus(name, clips, dict(left_out), kappa, doubts)
    if not clips:
        raise InputError(
            f"{source} has no turn that is labelled angry or calm ({corpus.summary()})"
        )
    return corpus


def load_corpora(
    sources: Sequence[Path], label_map: Mapping[str, str] | None = None, merge: Merge = "majority"
) -> list[Corpus]:
    corpora = [load_corpus(source, label_map, merge) for source in sources]
    for name, count in Counter(corpus.name for corpus in corpora).items():
        if count > 1:
            raise InputError(f"{count} corpora are called {name!r}; rename one, or give it once")
    return corpora


def usable(corpus: Corpus, channel: int | None, warn: Callable[[str], None]) -> Corpus:
    """The corpus without the turns that cannot be read, so that none stops a long run midway.

    `channel` is the caller's wherever the corpus names none.
    """
    clips, faults, long, doubts = [], [], 0, list(corpus.doubts)
    for listed in tqdm(corpus.clips, "Reading", unit="turn", delay=2, leave=False, disable=None):
        clip = replace(listed, channel=channel) if listed.channel is None else listed
        try:
            recording = clip.recording()
            long += len(recording.read()) > _LONG_TURN_S * SAMPLE_RATE
            doubts += recording.warnings
            clips.append(clip)
        except InputError as error:
            faults.append(str(error))
    if not clips:
        raise InputError("\n".join([f"no turn of {corpus.name} can be read:", *first_few(faults)]))
    for fault in first_few(faults):
        warn(f"left out: {fault}")
    for doubt in first_few(list(dict.fromkeys(doubts))):
        warn(doubt)
    if long:
        warn(
            f"{corpus.name} has turns of over {_LONG_TURN_S} s ({long} of {len(clips)}); if they "
            "are whole calls, give each turn a row of a manifest, with its start and end"
        )
    unreadable = {"unreadable": len(faults)} if faults else {}
    return replace(corpus, clips=clips, left_out=corpus.left_out | unreadable)


def _read(source: Path, grades: Grades) -> tuple[str, list[Entry]]:
    if source.is_dir():
        manifests = sorted(path for path in source.iterdir() if path.name.lower() in _MANIFESTS)
        if len(manifests) > 1:
            raise InputError(f"{source} has {len(manifests)} manifests; give the one to use")
        if not manifests:
            return read_folder(source, grades)
        source = manifests[0]
    name = source.resolve().parent.name if source.stem.lower() == "manifest" else source.stem
    return name, read_manifest(source)


def _check_labels(entries: list[Entry], grades: Grades) -> None:
    """Name each unknown label, and where it is first used."""
    faults: dict[str, str] = {}
    for entry in entries:
        for label in entry.votes.values():
            try:
                labels.grade_of(label, grades)
            except InputError as error:
                faults.setdefault(label, f"{entry.origin}: {error}")
    if faults:
        raise InputError("\n".join(first_few(list(faults.values()))))


def _clip(entry: Entry, corpus: str, angry: bool, label: str) -> Clip:
    prefix = f"{corpus.casefold()}-"
    return Clip(
        path=entry.path,
        angry=angry,
        label=label,
        speaker=prefix + entry.speaker.removeprefix(prefix),
        corpus=corpus,
        language=entry.language,
        gender=entry.gender,
        channel=entry.channel,
        start_s=entry.start_s,
        end_s=entry.end_s,
        sampling_weight=entry.sampling_weight,
        baseline_shift=entry.baseline_shift,
    )
