import re
import subprocess
from itertools import takewhile

import httpx

from load_tests.servers import ANGERLINE, environment


def test_the_demo_has_a_history_of_its_own_with_a_prompt_that_stands_out(tmp_path):
    command, variables = (
        [*ANGERLINE, "demo", "--stay", "--speed", "0"],
        environment(data_dir=tmp_path),
    )
    with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True) as demo:
        try:
            output = "".join(takewhile(lambda line: "Still serving" not in line, demo.stdout))
            history = re.search(r"http://\S+", output)[0] + "v1/history"
            assert (
                httpx.get(f"{history}/prompts").json()["prompts"][0]["prompt"] == "repeat_account"
            )
            assert len(httpx.get(f"{history}/trend").json()["periods"]) >= 28
            assert len(httpx.get(f"{history}/calls/synthetic-angry").json()["turns"]) == 6
        finally:
            demo.terminate()
    assert list(tmp_path.iterdir()) == []
