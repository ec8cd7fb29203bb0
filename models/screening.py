"""Which turns are not the caller's speech, and so get no verdict."""

from angerline.events import SkipReason
from angerline.features.catalogue import FEATURE_NAMES
from angerline.features.extraction import Speech

FEWEST_VOICED_FRAMES = 5
# A bark that is called calm does no harm, so an alarm needs more certainty than a calm verdict.
_LEAST_FOR_CALM, _LEAST_FOR_ALARM = -0.3, 0.25
_FAINTEST_ALARM_DB = -55
_FLATNESS = FEATURE_NAMES.index("spectrals.flatness.voiced.mean")
_FLATTEST_TONE = 0.35


def skip_reason(speech: Speech, speechiness: float, angry: bool) -> SkipReason | None:
    """`speechiness` is the margin of the speech model, and `angry` what the verdict would be."""
    if not speech.voiced_frames:
        return "no_speech"
    if speech.voiced_frames < FEWEST_VOICED_FRAMES:
        return "too_short"
    if speechiness < (_LEAST_FOR_ALARM if angry else _LEAST_FOR_CALM):
        return "tone" if speech.features[_FLATNESS] < _FLATTEST_TONE else "not_speech"
    if angry and speech.level_db < _FAINTEST_ALARM_DB:
        return "faint"
    return None
