"""The frame clock, and the rows of the table that holds one column for each frame."""

from angerline.features.audio.codecs import SAMPLE_RATE

HOP = 80  # samples: 10 ms
FRAME = 400  # samples: 50 ms, over 3 periods of the lowest pitch
FRAMES_PER_SECOND = SAMPLE_RATE // HOP

PITCH_CANDIDATES = 5
MEL_BANDS = 17
BARK_BANDS = 14
FORMANTS = 5
HARMONIC_BANDS = 3

# Powers and amplitudes keep the line's gain: only the end of the turn tells what to remove.
POWER, HOP_POWER, AMPLITUDE, CROSSINGS = range(4)
CENTROID, ROLLOFF, TILT, FLATNESS, PEAKINESS, PREDICTABILITY, HNR = range(4, 11)
HARMONICS = 11
FORMANT_HZ = HARMONICS + HARMONIC_BANDS
BANDWIDTH_HZ = FORMANT_HZ + FORMANTS
CANDIDATE_OCTAVES = BANDWIDTH_HZ + FORMANTS
CANDIDATE_STRENGTH = CANDIDATE_OCTAVES + PITCH_CANDIDATES
MEL_POWER = CANDIDATE_STRENGTH + PITCH_CANDIDATES
BARK_POWER = MEL_POWER + MEL_BANDS
ROWS = BARK_POWER + BARK_BANDS
