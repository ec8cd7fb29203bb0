"""Calls with kept audio, and raters who work through them."""

from functools import partial

import numpy as np
from sqlalchemy import func, select

from angerline.clips import Sampler
from angerline.events import TurnScored
from angerline.service.history import tables
from angerline.service.review import rating
from angerline.service.review.summary import summarise
from tests.service.history import made_up

HUM = (0.2 * np.sin(np.arange(1000) / 5)).astype(np.float32)  # 1 kB when kept


def call(call_id, script="menu!", sampler=None, audio=HUM, **details):
    """As the history's `call`. Angry turns are always kept, and calm ones a tenth of the time."""
    sampler = sampler or Sampler()

    def offered(event):
        event.score = 2 if event.angry else -9
        return sampler.offer(event, audio, threshold=0)

    events = made_up.call(call_id, script, **details)
    return [offered(event) if isinstance(event, TurnScored) else event for event in events]


def clips(database):
    rows = database.read(lambda connection: connection.execute(select(tables.clips)).all())
    return {row.id: row for row in rows}


def row_counts(database):
    def count(table):
        return database.read(lambda c: c.scalar(select(func.count()).select_from(table)))

    return [count(table) for table in (tables.clips, tables.clip_audio, tables.labels)]


def batch(database, rater):
    return database.write(partial(rating.next_turns, rater=rater))


def answer(database, clip_id, rater, label):
    database.write(partial(rating.answer, clip_id=clip_id, rater=rater, label=label))


def rate(database, rater, label, most=10**6):
    """Label turns as they come, and return their ids. `label` may be a function of the clip."""
    kept, done = clips(database), []
    while len(done) < most and (turns := batch(database, rater).turns):
        for clip_id in turns[: most - len(done)]:
            answer(database, clip_id, rater, label(kept[clip_id]) if callable(label) else label)
            done.append(clip_id)
    return done


def as_the_model_says(clip):
    return "clear anger" if clip.alarm else "not angry"


def summary(database):
    return database.read(summarise)
