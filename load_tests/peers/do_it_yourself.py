"""What a team would put together from the usual parts: Silero VAD, openSMILE IS10 and an SVM."""

from importlib.metadata import distribution

import numpy as np
import onnxruntime
from scipy.special import expit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from angerline.events import CallEnded, CallStarted, CallSummary, Event, TurnScored
from angerline.features.audio.codecs import SAMPLE_RATE, Samples, decode
from load_tests.peers.extractors import smile
from load_tests.traffic.speech import Speech

WINDOW, CONTEXT = 256, 32  # what Silero takes at 8 kHz
SILENT_WINDOWS = round(0.5 * SAMPLE_RATE / WINDOW)
SHORTEST_TURN = round(0.25 * SAMPLE_RATE / WINDOW)  # Silero's own default, as are the next two
SPEECH_STARTS, SPEECH_STOPS = 0.5, 0.35
TRAINING_CLIPS = 60  # only its speed matters here


class Models:
    def __init__(self, speech: Speech) -> None:
        options = onnxruntime.SessionOptions()
        options.inter_op_num_threads = options.intra_op_num_threads = 1
        # Importing the package would import PyTorch, which its ONNX model does not need.
        path = distribution("silero-vad").locate_file("silero_vad/data/silero_vad.onnx")
        self.vad = onnxruntime.InferenceSession(str(path), options)
        self.describe = smile("IS10")
        features = [self.describe(clip) for clip in speech.clips[:TRAINING_CLIPS]]
        self.svm = make_pipeline(StandardScaler(), LinearSVC(C=0.001))
        self.svm.fit(features, speech.angry[:TRAINING_CLIPS])


class DoItYourself:
    def __init__(self, models: Models, call_id: str) -> None:
        self.started = CallStarted(call_id=call_id, platform="native")
        self._models = models
        self._unread = bytearray(b"\xff" * CONTEXT)
        self._state = np.zeros((2, 1, 128), np.float32)
        self._turn: list[Samples] = []
        self._windows = self._silent = self._turns = 0

    def feed(self, data: bytes) -> list[Event]:
        self._unread += data
        events = []
        while len(self._unread) >= CONTEXT + WINDOW:
            samples = decode(self._unread[: CONTEXT + WINDOW], "mulaw")
            del self._unread[:WINDOW]
            inputs = {"input": samples[None], "state": self._state, "sr": np.array(SAMPLE_RATE)}
            speech, self._state = self._models.vad.run(None, inputs)
            self._windows += 1
            if self._turn or speech.item() > SPEECH_STARTS:
                self._turn.append(samples[CONTEXT:])
                self._silent = self._silent + 1 if speech.item() < SPEECH_STOPS else 0
                if self._silent == SILENT_WINDOWS:
                    events += self._end_turn()
        return events

    def end(self) -> list[Event]:
        ended = CallEnded(call_id=self.started.call_id, reason="hangup", summary=CallSummary())
        return [*self._end_turn(), ended]

    def _end_turn(self) -> list[Event]:
        turn, self._turn = self._turn[: len(self._turn) - self._silent], []
        if len(turn) < SHORTEST_TURN:
            return []
        features = self._models.describe(np.concatenate(turn))
        score = float(self._models.svm.decision_function([features])[0])
        self._turns += 1
        end = self._windows - self._silent
        scored = TurnScored(
            call_id=self.started.call_id,
            turn=self._turns,
            start_s=(end - len(turn)) * WINDOW / SAMPLE_RATE,
            end_s=end * WINDOW / SAMPLE_RATE,
            probability=expit(score),
            angry=score > 0,
            level=expit(score),
            score=score,
            contributions={},
            model="IS10",
        )
        return [scored]
