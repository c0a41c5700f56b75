"""How the CPU time of closing issues grows with the queue, and with the size of an event.

Run with `python -m tests.benchmarks.growth`. GitHub and the lab are simulated in this process, and
GitHub's time is left out. Writes keep their default pace on a simulated clock, so a run reads the
queue and the histories again as often as a real one would.
"""

import os
import re
import tempfile
import time
from pathlib import Path

import httpx

from perftriage.core.desk.writes import apply
from perftriage.core.model.approval import ApprovalState
from tests.support.clock import FakeClock
from tests.support.growth import approve_closes, confirm_culprit, file_apart, file_event
from tests.support.world import World, values

CLOSES = 100
QUEUES = (500, 5000)
EVENTS = (100, 400)


def noise_in_a_queue(world, size):
    file_apart(world, size - CLOSES, "step", "Stays")
    refs = file_apart(world, CLOSES, "spike", "Goes")
    world.sync()
    for number in range(CLOSES):  # the lab has run again since the sync
        world.publish(f"Goes{number}.Suite.Run", values("spike", later=32))
    return refs


def event_of_noise(world, size):
    refs = file_event(world, size, "spike")
    world.sync()
    return refs


def event_of_duplicates(world, size):
    lead, *refs = file_event(world, size + 1, "step")
    world.sync()
    confirm_culprit(world, lead)
    return refs


def seconds_to_close(prepare, size):
    with tempfile.TemporaryDirectory() as folder:
        world = World(Path(folder), FakeClock())
        config = world.home.config
        config.write_text(re.sub("writes_per.*\n", "", config.read_text()))
        refs = prepare(world, size)
        handle, served = world.transport.handler, []

        def timed(request):
            began = time.thread_time()
            reply = handle(request)
            served.append(time.thread_time() - began)
            return reply

        world.transport = httpx.MockTransport(timed)
        began = time.process_time()
        approve_closes(world, refs)
        outcome = apply.apply(world.desk())
        seconds = time.process_time() - began - sum(served)
        assert [one.state for one in outcome.approvals] == [ApprovalState.DONE] * len(refs)
        return seconds


def main():
    os.environ["GH_TOKEN"] = "simulated"
    seconds_to_close(event_of_noise, 2)  # imports are paid for here
    small, large = (seconds_to_close(noise_in_a_queue, size) for size in QUEUES)
    print(
        f"{CLOSES} closes in queues of {QUEUES}: {small:.2f} s, {large:.2f} s; {large / small:.2f}x"
    )
    for prepare in (event_of_noise, event_of_duplicates):
        small, large = (seconds_to_close(prepare, size) / size * 1000 for size in EVENTS)
        print(
            f"A close in an {prepare.__name__.replace('_', ' ')} of {EVENTS}: "
            f"{small:.1f} ms, {large:.1f} ms; {large / small:.2f}x"
        )


if __name__ == "__main__":
    main()
