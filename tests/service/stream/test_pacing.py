import asyncio
import time

from angerline.service.stream.pacing import SLICE_S, Pacer


async def test_jobs_take_turns_and_the_loop_runs_between_their_slices():
    steps = []
    done = asyncio.Event()

    def job(name):
        def step():
            time.sleep(SLICE_S)
            steps.append(name)
            asyncio.get_running_loop().call_soon(steps.append, "packet")
            if steps.count("b") == 2:
                done.set()
            return steps.count(name) < 2

        return step

    pacer = Pacer()
    pacer.add(job("a"))
    pacer.add(job("b"))
    await done.wait()
    assert steps == ["a", "packet", "b", "packet"] * 2
