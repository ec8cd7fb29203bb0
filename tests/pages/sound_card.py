"""A PulseAudio server of the tests' own, which gives browsers a speaker and a microphone.

Firefox plays nothing without a sound card, and its own fake microphone can only beep.
"""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from angerline.features.audio.codecs import SAMPLE_RATE, encode
from load_tests.servers import wait_until
from tests.support import require

SET_UP = """
load-module module-null-sink sink_name=speaker norewinds=1
load-module module-null-sink sink_name=mouth norewinds=1
load-module module-remap-source source_name=microphone master=mouth.monitor
set-default-sink speaker
set-default-source microphone
load-module module-native-protocol-unix auth-anonymous=1 socket={folder}/socket
"""


class SoundCard:
    def __init__(self, folder):
        own = {"HOME": folder, "XDG_RUNTIME_DIR": folder, "PULSE_SERVER": f"unix:{folder}/socket"}
        self.environment = os.environ | own

    def say(self, samples):
        """Speak into the microphone, and return when it has been said."""
        form = ["--format=s16le", f"--rate={SAMPLE_RATE}", "--channels=1"]
        self._run("pacat", "--device=mouth", *form, input=encode(samples, "s16le"))

    def microphone_is_on(self):
        return b"protocol-native" in self._run("pactl", "list", "short", "source-outputs")

    def _run(self, *command, **options):
        return subprocess.check_output(command, env=self.environment, timeout=60, **options)


@contextmanager
def running_sound_card():
    require(shutil.which("pulseaudio") and shutil.which("pacat"), "needs pulseaudio")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        card, set_up = SoundCard(folder), Path(folder, "set-up.pa")
        set_up.write_text(SET_UP.format(folder=folder))
        process = subprocess.Popen(
            ["pulseaudio", "-n", f"--file={set_up}", "--exit-idle-time=-1", "--realtime=no"],
            env=card.environment,
            stderr=subprocess.DEVNULL,
        )
        try:
            wait_until(Path(folder, "socket").exists)
            yield card
        finally:
            process.terminate()
            process.wait()
