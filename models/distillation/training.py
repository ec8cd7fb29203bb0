"""Fit the student to the teacher's answers."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor
from tqdm import tqdm

from angerline.models.distillation.examples import Examples
from angerline.models.distillation.student import Student

STEPS_IN_A_BATCH = 2000
LEARNING_RATE = 0.006
MEAN_WEIGHT = 0.3  # of the error in a turn's mean, beside the error in its steps
# The net hears a line, but is mostly asked for what the teacher made of the turn before that line.
# So it learns to discount rooms, handsets and noise.
CLEAN_SHARE = 0.7

Batch = tuple[Examples, NDArray[np.int64], NDArray[np.int64]]  # with its rows, and their versions


def standardise(examples: Sequence[Examples]) -> None:
    """In place. Whisper's position embedding leaks through, so each position has its own mean."""
    longest, width = max(group.answers.shape[2:] for group in examples)
    totals, counts = np.zeros((longest, width)), np.zeros((longest, 1))
    for _, answers in examples:
        totals[: answers.shape[2]] += answers.sum((0, 1), dtype=np.float32)
        counts[: answers.shape[2]] += 2 * len(answers)
    means = torch.tensor(totals / counts, dtype=torch.float32)
    tensors = [torch.from_numpy(answers) for _, answers in examples]
    squares = sum(((part - means[: part.shape[2]]) ** 2).sum((0, 1, 2)) for part in tensors)
    for part in tensors:
        part.copy_((part - means[: part.shape[2]]) / (squares / counts.sum()) ** 0.5)


def fit(examples: Sequence[Examples], passes: int, seed: int) -> Student:
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    student = Student()
    batches = [batch for _ in range(passes) for batch in _batches(examples, rng)]
    mean_scale = torch.cat(
        [torch.from_numpy(e.answers[:, 1]).float().mean(1) for e in examples]
    ).std(0)

    # Muon (Jordan and others, 2024) is meant for the hidden layers' matrices only.
    hidden = {
        name: weights
        for name, weights in student.named_parameters()
        if name.endswith("weight") and not name.startswith("last")
    }
    rest = [weights for name, weights in student.named_parameters() if name not in hidden]
    optimisers = (
        torch.optim.Muon(hidden.values(), LEARNING_RATE, 0.03, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(rest, LEARNING_RATE, weight_decay=0, fused=True),
    )
    for done, (group, rows, versions) in enumerate(tqdm(batches, "Imitating", disable=None)):
        inputs = torch.from_numpy(group.spectrograms[rows, versions]).bfloat16()
        wanted = torch.from_numpy(group.answers[rows, versions]).float()
        wanted.lerp_(torch.from_numpy(group.answers[rows, 0]).float(), CLEAN_SHARE)
        with torch.autocast("cpu", torch.bfloat16):
            error: Tensor = student(inputs) - wanted
        loss = (error**2).mean() + MEAN_WEIGHT * ((error.mean(1) / mean_scale) ** 2).mean()
        loss.backward()
        rate = LEARNING_RATE * min((done + 1) / 100, 1, (1 - done / len(batches)) / 0.7)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = rate
            optimiser.step()
            optimiser.zero_grad()
    return student


def _batches(examples: Sequence[Examples], rng: Generator) -> list[Batch]:
    """One pass: every turn on its line, and a third of them as recorded."""
    batches = []
    for group in examples:
        turns, _, steps, _ = group.answers.shape
        picks = rng.permutation(
            np.append(np.arange(turns) + turns, rng.permutation(turns)[: turns // 3])
        )
        for part in np.array_split(picks, max(round(len(picks) * steps / STEPS_IN_A_BATCH), 1)):
            batches.append((group, part % turns, part // turns))
    return [batches[index] for index in rng.permutation(len(batches))]
