"""`angerline features`"""

import csv
import sys

from angerline.cli.options.recordings import Channel, Files, RawEncoding, RawRate, each_result
from angerline.text import spreadsheet_text


def features(
    files: Files, channel: Channel = None, encoding: RawEncoding = None, rate: RawRate = None
) -> None:
    """Print the acoustic features of recordings as CSV, a row for each turn.

    A file that cannot be read is reported, the rest are still written, and the exit status is 1.
    """
    from angerline.features.catalogue import FEATURE_NAMES
    from angerline.features.segmentation import turns_in_blocks

    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(["file", "turn", "start_s", "end_s", *FEATURE_NAMES])
    results = each_result(
        lambda recording: list(turns_in_blocks(recording.blocks())), files, channel, encoding, rate
    )
    for path, turns in results:
        for number, turn in enumerate(turns, start=1):
            place = [spreadsheet_text(path), number, f"{turn.start_s:.2f}", f"{turn.end_s:.2f}"]
            table.writerow([*place, *turn.speech.features])
