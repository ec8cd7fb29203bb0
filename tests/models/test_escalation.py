from angerline.models.escalation import Escalation

CALM, DOUBTFUL, ANGRY, FURIOUS = -3.0, -0.3, 2.0, 50.0


def states(*turns):
    escalation, seen = Escalation(), [False]
    for turn in turns:
        changed = escalation.add(turn)
        assert changed == (escalation.escalated != seen[-1])
        assert escalation.escalated or escalation.level < 0.5
        seen.append(escalation.escalated)
    return seen[1:]


def test_one_turn_never_escalates_and_two_clear_ones_do():
    assert states(FURIOUS, CALM, CALM, CALM, FURIOUS) == [False] * 5
    assert states(CALM, FURIOUS, FURIOUS) == [False, False, True]


def test_a_long_calm_stretch_earns_no_credit():
    assert states(*[CALM] * 50, ANGRY, ANGRY, ANGRY)[-3:] == states(ANGRY, ANGRY, ANGRY)


def test_a_call_with_no_angry_turn_never_escalates_however_long():
    assert not any(states(*[DOUBTFUL] * 200))


def test_it_does_not_flap_and_calms_soon_after_even_a_long_rant():
    assert all(states(FURIOUS, FURIOUS, *[CALM, FURIOUS] * 5)[1:])
    assert states(*[FURIOUS] * 30, *[CALM] * 4)[-4::3] == [True, False]
