"""Train the net on unlabelled speech, and write it for `angerline train --net`."""

import argparse
import sys
from pathlib import Path

import numpy as np
import torch

from angerline.features.learned.net import summarise
from angerline.models.distillation.examples import Examples, make_examples
from angerline.models.distillation.student import Student
from angerline.models.distillation.training import fit, standardise
from angerline.models.model_file import StoredNet

# How many random lines each clip goes down. CREMA-D would otherwise outweigh all other voices.
COPIES = {
    "crema-d": 2,
    "emodb": 6,
    "banglaser": 5,
    "resd": 4,
    "speechocean": 4,
    "an4": 4,
    "arabic-words": 4,
}
PASSES = 16
SEED = 0
TOLERANCE = 0.01  # in standard deviations of a descriptor; storing 16-bit weights costs far less


def main() -> None:
    parser = argparse.ArgumentParser("python -m angerline.models.distillation", description=__doc__)
    parser.add_argument("corpora", type=Path, help="holds a folder for each corpus, and noise/")
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()

    speech = []
    for name, copies in COPIES.items():
        if not (clips := sorted((arguments.corpora / name).rglob("*.wav"))):
            parser.error(f"{arguments.corpora / name} holds no WAV file")
        speech += clips * copies
    speech = [speech[index] for index in np.random.default_rng(SEED).permutation(len(speech))]
    examples = make_examples(speech, sorted((arguments.corpora / "noise").glob("*.wav")), SEED)
    standardise(examples)
    export(fit(examples, PASSES, SEED), examples, arguments.output)


def export(student: Student, examples: list[Examples], path: Path) -> None:
    """Write the net, once numba is seen to serve what PyTorch trained, at every length of turn."""
    stored = StoredNet.of(student.export())
    served, worst = stored.unpack(), 0.0
    for group in examples:
        spectrogram = group.spectrograms[0, 1].astype(np.float32)
        trained = student(torch.from_numpy(spectrogram)[None])[0].detach().numpy()
        expected = np.append(trained.mean(axis=0), trained.std(axis=0))
        worst = max(worst, float(abs(summarise(served, spectrogram) - expected).max()))
    if not worst < TOLERANCE:
        sys.exit(f"error: the served net is up to {worst:.3g} away from the trained one")
    path.write_text(stored.model_dump_json())
    print(f"Wrote {path}. The served net is within {worst:.1g} of the trained one.")


if __name__ == "__main__":
    main()
