from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import pytest

from angerline.errors import InputError
from angerline.models.corpus.loading import Clip, Corpus
from angerline.models.evaluation.figures import Prediction, summarise
from angerline.models.evaluation.report import render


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
        )
        for speaker in range(6)
        for angry in (False, True)
        for seconds in (0.5, 3.0)
    ]


def evaluation_of(table):
    corpus = Corpus(table[0].clip.corpus, [one.clip for one in table], {"garbage": 2}, 0.63)
    return summarise(table, "a-model", [corpus])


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
