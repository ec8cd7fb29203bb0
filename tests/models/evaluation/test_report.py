from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import pytest

from angerline.errors import InputError
from angerline.models.corpus.loading import Clip, Corpus
from angerline.models.evaluation.decisions import Calls, Prediction
from angerline.models.evaluation.figures import summarise
from angerline.models.evaluation.report import render
from angerline.models.evaluation.words import verdict
from angerline.models.model import Model

MODEL = Model()


def predictions(name="calls"):
    """Six speakers. Short turns are all judged rightly, and long angry ones are missed."""
    return [
        Prediction(
            Clip(
                Path("a.wav"),
                angry,
                name + str(angry),
                f"s{speaker}",
                name,
                name,
                "fm"[speaker % 2],
            ),
            angry=angry and seconds < 1,
            probability=0.9 if angry and seconds < 1 else 0.1,
            duration_s=seconds,
            score=9 if angry and seconds < 1 else -9,
        )
        for speaker in range(6)
        for angry in (False, True)
        for seconds in (0.5, 3.0)
    ]


def evaluation_of(table, other=None):
    corpus = Corpus(table[0].clip.corpus, [one.clip for one in table], {"garbage": 2}, 0.63)
    return summarise(table, MODEL, [corpus], other and ("old.json", MODEL, other))


def test_figures_overall_and_by_group():
    evaluation = evaluation_of(predictions())
    overall = evaluation.overall
    assert (overall.anger_found, overall.false_alarms, overall.auc) == (0.5, 0, 0.75)
    assert overall.macro_f1 == pytest.approx((2 / 3 + 4 / 5) / 2)
    found = {name: one.anger_found for name, one in evaluation.by["length"].items()}
    assert found == {"under 1 s": 1, "2 to 4 s": 0}
    assert evaluation.by["gender"]["f"].macro_f1_interval is None  # three speakers are too few
    assert "73.3 to 73.3" in render(evaluation)


def test_an_unscored_angry_turn_is_a_miss_but_says_nothing_of_calibration():
    table = predictions()
    evaluation = evaluation_of([*table, Prediction(table[-1].clip)])
    assert (evaluation.unscored_turns, evaluation.overall.anger_found) == (1, 6 / 13)
    assert evaluation.calibration_error == evaluation_of(table).calibration_error
    with pytest.raises(InputError, match="no turn could be scored"):
        evaluation_of([Prediction(table[0].clip)])


def test_calm_turns_alone_give_false_alarms_and_no_macro_f1():
    calm = [one for one in predictions() if not one.clip.angry]
    evaluation = evaluation_of([replace(calm[0], angry=True), *calm[1:]])
    assert evaluation.overall.false_alarms == pytest.approx(1 / 12)
    assert evaluation.overall.macro_f1 is None
    assert "needs both angry and calm turns" in render(evaluation)


def with_clip(prediction, **fields):
    return replace(prediction, clip=replace(prediction.clip, **fields))


def test_a_sampled_turn_counts_as_often_as_its_weight_says():
    table = predictions()
    table[0] = replace(table[0], angry=True, probability=0.8, score=5)
    weights = [1 if one.angry else 3 if one.clip.angry else 9 for one in table]
    pairs = list(zip(table, weights, strict=True))
    sampled = evaluation_of([with_clip(one, sampling_weight=weight) for one, weight in pairs])
    whole = evaluation_of([one for one, weight in pairs for _ in range(weight)])
    assert (sampled.overall.anger_found, sampled.overall.false_alarms) == pytest.approx(
        (1 / 4, 0.01)
    )
    for name in "macro_f1", "macro_f1_interval", "auc", "majority_macro_f1":
        assert getattr(sampled.overall, name) == pytest.approx(getattr(whole.overall, name))
    assert sampled.calibration_error == pytest.approx(whole.calibration_error)
    assert (sampled.base_rate, whole.base_rate) == pytest.approx((24 / 124, 0.04))
    assert sampled.overall.precision_at_base_rate == pytest.approx(6 / 7)


def test_each_threshold_is_one_that_an_option_gives():
    table = predictions()
    between = sum(Model(false_alarm_rate=rate).threshold for rate in (0.01, 0.02)) / 2
    table[0] = replace(table[0], score=between)
    rows = {one.false_alarm_rate: one for one in evaluation_of(table).thresholds}
    assert rows[0.02].score == Model(false_alarm_rate=0.02).threshold
    assert [rows[rate].false_alarms_per_1000 for rate in (0.01, 0.02)] == pytest.approx([0, 80])
    assert (rows[0.02].found_per_1000, rows[0.02].alarms_right) == pytest.approx((20, 0.2))


def test_the_page_gives_the_verdict_then_thresholds_then_the_surest_mistakes():
    table = predictions()
    for row, probability in (0, 0.6), (1, 0.99):
        alarm = replace(table[row], angry=True, probability=probability)
        table[row] = with_clip(alarm, path=Path(f"day/{row}.wav"))
    evaluation = evaluation_of(table)
    assert [one.file for one in evaluation.mistakes["false_alarms"]] == ["day/1.wav", "day/0.wav"]
    assert len(evaluation.mistakes["missed"]) == 6
    page = render(evaluation)
    order = "finds 50% of angry turns", "catch 20 of them, and flag 160", "per 1,000", "day/1.wav"
    assert sorted(order, key=page.index) == list(order)


def test_a_difference_between_models_is_claimed_only_beyond_chance():
    table = predictions()
    perfect = [replace(one, angry=one.clip.angry) for one in table]
    found = evaluation_of(perfect, table).against.turns["anger_found"]
    assert (found.before, found.after, found.interval) == (0.5, 1, (0.5, 0.5))
    one_more = perfect[:4] + table[4:]
    for new, old, words in [
        (perfect, table, "It is better"),
        (table, perfect, "It is worse"),
        (one_more, table, "cannot tell"),
    ]:
        assert words in " ".join(verdict(evaluation_of(new, old)))


def test_escalation_is_measured_on_whole_calls_alone():
    assert evaluation_of(predictions()).escalation is None
    stories = "cAA", "AAc", "cAc", "ccc", "ccc", "ccc"
    calls = [
        replace(
            with_clip(predictions()[0], path=Path(f"{call}.wav"), start_s=turn, angry=kind == "A"),
            escalated=turn == 2 and call in (0, 2, 3),
        )
        for call, story in enumerate(stories)
        for turn, kind in enumerate(story)
    ]
    never = [replace(one, escalated=False) for one in calls]
    evaluation = evaluation_of(calls, never)
    assert list(evaluation.escalation.values()) == [Calls(2, 1), Calls(1, 1), Calls(3, 1)]
    assert "escalates 1 of 2 angry calls, and 1 of 3 calm calls" in render(evaluation)
    assert evaluation.against.calls["false_alarms"].after == pytest.approx(1 / 3)
    assert evaluation_of([with_clip(one, sampling_weight=2) for one in calls]).escalation is None


def test_the_page_stands_alone_and_names_stay_text():
    name = "<script src=x></script>$\\"
    tags, links, texts = [], [], []

    class Reader(HTMLParser):
        def handle_starttag(self, tag, attributes):
            tags.append(tag)
            links.extend(value for key, value in attributes if key.endswith(("href", "src")))

        def handle_data(self, data):
            texts.append(data)

    Reader().feed(render(evaluation_of(predictions(name))))
    assert tags.count("svg") == 2
    assert "script" not in tags
    assert all(link.startswith("#") for link in links)
    assert name in texts
