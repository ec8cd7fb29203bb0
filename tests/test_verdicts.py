"""Escalation, echo and changes of gain, from turns whose scores and levels the test sets."""

import numpy as np
import pytest

from angerline.events import CallStarted
from angerline.features.catalogue import FEATURE_NAMES
from angerline.features.extraction import Speech
from angerline.features.segmentation import Turn
from angerline.models.model import Model
from angerline.models.model_file import Linear, ModelFile
from angerline.verdicts import REMEMBERED_TURNS, Verdicts

# Each is a turn's own score, and its level in dB.
CALM, SOFT, DOUBTFUL = (-4, -30), (-5, -34), (-1.5, -28)
ANGRY, FURIOUS = (1.5, -21), (12, -12)
STARTED = CallStarted(call_id="call", platform="twilio", parameters={"tenant": "acme"})


def model(**options):
    """Its score is ten times the first feature, and it takes everything for speech."""
    first = {"features": FEATURE_NAMES[:1], "mean": [0], "scale": [1]}
    file = ModelFile(
        history=[],
        anger=Linear(**first, weights=[10], bias=0),
        speech=Linear(**first, weights=[0], bias=1),
        baseline=(-0.25, 1.6, -1.1),
        base_rate=0.17,
        threshold=-0.5,
        calm_scores=[-7, 3],
        calm_own_score=-3.4,
    )
    return Model(file, **options)


def judge(verdicts, turns, final=True):
    """The events of each turn."""
    speeches = (
        Speech(np.full(len(FEATURE_NAMES), score / 10, np.float32), 0, 100, 50, level_db)
        for score, level_db in turns
    )
    return [list(verdicts.judge(Turn(0, 1, speech, final))) for speech in speeches]


def play(*turns, **options):
    return judge(Verdicts(model(**options), STARTED), turns)


def changes(played):
    return [(event.type, event.turn) for _, *rest in played for event in rest]


def lowered(turn, db):
    return turn[0], turn[1] - db


@pytest.mark.parametrize("before", range(6))
def test_one_turn_never_escalates_and_three_do(before):
    assert not changes(play(*[CALM] * before, FURIOUS, *[CALM] * 8))
    [(change, turn)] = changes(play(*[CALM] * before, *[ANGRY] * 3))
    assert change == "call.escalated"
    assert turn > before + 1


def test_calm_answers_between_angry_ones_do_not_cancel_them():
    assert changes(play(CALM, CALM, ANGRY, CALM, ANGRY, CALM, ANGRY))[0][0] == "call.escalated"


def test_a_long_calm_call_can_still_escalate():
    assert changes(play(*[CALM] * 100, *[ANGRY] * 4))


def test_a_voice_that_always_scores_near_the_threshold_never_escalates():
    assert not changes(play(*[DOUBTFUL] * 200))


def test_false_escalations_do_not_climb_with_the_length_of_a_call():
    rng, shared = np.random.default_rng(0), model()
    first = []
    for _ in range(300):
        scores = rng.normal(rng.normal(-3.2, 0.9), 1.7, 90)
        turns = zip(scores, -30 + scores + rng.normal(0, 4, 90), strict=True)
        first += [turn for _, turn in changes(judge(Verdicts(shared, STARTED), turns))[:1]]
    early, _, late = np.histogram(first, [0, 30, 60, 90])[0]
    assert late < early / 2


def test_it_does_not_flap_and_calms_soon_after_even_a_long_rant():
    assert len(changes(play(FURIOUS, FURIOUS, *[CALM, FURIOUS] * 5))) == 1
    _, (change, turn) = changes(play(*[FURIOUS] * 30, *[CALM] * 8))
    assert change == "call.calmed"
    assert 33 <= turn <= 37


@pytest.mark.parametrize("below_db", [15, 25, 35])
def test_an_echo_before_each_turn_is_set_aside(below_db):
    def with_echoes(*turns):
        return play(*(one for turn in turns for one in (lowered(CALM, below_db), turn)))

    assert changes(with_echoes(*[ANGRY] * 4))
    assert changes(with_echoes(*[CALM] * 3, *[ANGRY] * 3))
    calm = with_echoes(*[CALM] * 8)
    assert not changes(calm)
    assert {event.reason for [event] in calm[4::2]} == {"faint"}
    assert not any(event.angry for [event] in calm[1::2])
    assert calm[-1][0].score == pytest.approx(play(*[CALM] * 8)[-1][0].score, abs=0.25)


@pytest.mark.parametrize("fall_db", [15, 22, 30])
def test_a_caller_whose_level_falls_is_soon_heard_as_before(fall_db):
    played = play(*[CALM] * 5, *(lowered(turn, fall_db) for turn in [CALM] * 4 + [ANGRY] * 3))
    assert [first.type for first, *_ in played[8:]] == ["turn.scored"] * 4
    assert played[9][0].score > 1.5
    assert changes(played)
    assert changes(play(*[CALM] * 3, *[lowered(ANGRY, fall_db)] * 3))


def test_a_shout_never_scores_less_for_being_louder():
    scores = [play(CALM, SOFT, (2, -30 + db))[-1][0].score for db in range(30)]
    assert np.diff(scores).min() >= 0


def test_the_lines_gain_changes_nothing():
    turns = CALM, lowered(CALM, 20), ANGRY, SOFT, ANGRY
    loud, faint = (play(*(lowered(turn, db) for turn in turns)) for db in (-9, 14.5))
    assert [e.level for e, *_ in loud[2:]] == pytest.approx([e.level for e, *_ in faint[2:]])


def test_the_false_alarm_budget_moves_verdicts_and_not_escalation():
    turns = CALM, CALM, ANGRY, ANGRY, ANGRY
    strict = play(*turns, false_alarm_rate=0.001)
    assert not any(first.angry for first, *_ in strict)
    assert changes(strict) == changes(play(*turns)) != []


def test_a_calls_own_level_to_escalate_at_overrides_the_services():
    turns = CALM, CALM, *[ANGRY] * 5
    [(_, usual)], [(_, late)] = changes(play(*turns)), changes(play(*turns, escalate_at=0.97))
    [(_, early)] = changes(judge(Verdicts(model(escalate_at=0.97), STARTED, 0.2), turns))
    assert early < usual < late


def test_an_interim_look_leaves_no_trace():
    verdicts = Verdicts(model(), STARTED)
    assert [event.type for [event] in judge(verdicts, [FURIOUS] * 5, False)] == ["turn.interim"] * 5
    assert judge(verdicts, [CALM])[0][0].level == play(CALM)[0][0].level


@pytest.mark.parametrize(("calm_turns", "error"), [(2, 1e-9), (3 * REMEMBERED_TURNS, 0.03)])
def test_a_recalled_call_goes_on_as_if_it_had_not_stopped(calm_turns, error):
    first, second = Verdicts(model(), STARTED), Verdicts(model(), STARTED)
    judge(first, [CALM] * calm_turns + [ANGRY] * 4)
    second.recall(first.memory(), first.summary)
    unbroken, resumed = (judge(verdicts, [ANGRY] + [CALM] * 7) for verdicts in (first, second))
    assert [change for change, _ in changes(resumed)] == ["call.calmed"]
    for (one, *_), (other, *_) in zip(unbroken, resumed, strict=True):
        assert (one.score, one.level) == pytest.approx((other.score, other.level), abs=error)


def test_a_memory_that_cannot_be_read_costs_only_what_was_learned():
    verdicts = Verdicts(model(), STARTED)
    verdicts.recall('{"another": "release"}', verdicts.summary)
    assert judge(verdicts, [CALM])[0][0].level == play(CALM)[0][0].level


def test_an_escalation_names_the_calls_platform_and_parameters():
    *_, (_, event) = play(FURIOUS, FURIOUS)
    assert (event.platform, event.parameters) == ("twilio", {"tenant": "acme"})


def test_an_outburst_counts_for_less_after_a_long_calm_stretch():
    early, late = (play(*[CALM] * turns, FURIOUS)[-1][0].level for turns in (5, 60))
    assert late < early / 2
