"""Labelled turns from a manifest, a folder for each class, or an official download."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from angerline.errors import InputError
from angerline.models.training import labels
from angerline.models.training.clip import Clip, Entry
from angerline.models.training.labels import Grades, Merge
from angerline.models.training.layouts import read_folder
from angerline.models.training.manifest import read_manifest

__all__ = ["Clip", "Corpus", "load_corpora", "load_corpus"]


@dataclass(frozen=True)
class Corpus:
    name: str
    clips: list[Clip]
    left_out: dict[str, int]  # turns by reason: garbage, undecided or unlabelled
    kappa: float | None  # the raters' agreement, where there were several

    def summary(self) -> str:
        angry = sum(clip.angry for clip in self.clips)
        speakers = len({clip.speaker for clip in self.clips})
        text = f"{self.name}: {len(self.clips)} turns, {angry} angry, {speakers} speakers"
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
    # The order of a manifest's rows must not change the model.
    entries.sort(key=lambda entry: (str(entry.path), entry.channel or 0, entry.start_s or 0))
    clips, classes_by_turn = [], []
    left_out: Counter[str] = Counter()
    for entry in entries:
        votes = _graded_votes(entry, grades)
        classes = {rater: labels.verdict_of(grade) for rater, grade in votes.items()}
        classes_by_turn.append(classes)
        verdict = labels.merge_votes(list(votes.values()), merge) if votes else "unlabelled"
        if verdict in ("angry", "calm"):
            backing = sorted(entry.votes[rater] for rater in votes if classes[rater] == verdict)
            clips.append(_clip(entry, name, verdict == "angry", max(backing, key=backing.count)))
        else:
            left_out[verdict] += 1
    corpus = Corpus(name, clips, dict(left_out), labels.davies_fleiss_kappa(classes_by_turn))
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


def _read(source: Path, grades: Grades) -> tuple[str, list[Entry]]:
    if source.is_dir():
        manifests = [path for path in source.iterdir() if path.name.lower() == "manifest.csv"]
        if not manifests:
            return read_folder(source, grades)
        source = manifests[0]
    name = source.resolve().parent.name if source.stem.lower() == "manifest" else source.stem
    return name, read_manifest(source)


def _graded_votes(entry: Entry, grades: Grades) -> dict[str, float | None]:
    try:
        return {rater: labels.grade_of(label, grades) for rater, label in entry.votes.items()}
    except InputError as error:
        raise InputError(f"{entry.origin}: {error}") from None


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
    )
