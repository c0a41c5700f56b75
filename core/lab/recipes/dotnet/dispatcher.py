#!/usr/bin/env python3
"""What BenchmarkDotNet starts as `corerun`. It becomes the real one of the plan's next run.

It runs on the host, from a copy of its folder, so it needs nothing but Python 3.9. Each start is
noted as [benchmark, run, time]. Without arguments, it only notes that the launch has ended.
"""

import json
import os
import signal
import sys
import time
from pathlib import Path


def main(arguments: list[str]) -> None:
    folder = Path(__file__).parent
    # An id is unique only within its assembly, which comes first.
    benchmark = arguments and [arguments[0], arguments[arguments.index("--benchmarkId") + 1]]
    with (folder.parent / "results/starts.json").open("a+", encoding="utf-8") as starts:
        starts.seek(0)
        number = [json.loads(line)[0] for line in starts].count(benchmark)
        print(json.dumps([benchmark, number, time.time()]), file=starts)
    if not arguments:
        return
    plan = json.loads((folder / "plan.json").read_bytes())
    # A diagnoser may ask for one more process, which gives no sample.
    commit, variables = plan["runs"][min(number, len(plan["runs"]) - 1)]
    corerun = f"{os.fsdecode((folder / 'workspaces').read_bytes())}{commit}/Core_Root/corerun"
    signal.setitimer(signal.ITIMER_REAL, plan["seconds"])  # it outlives the exec, and ends a hang
    os.execve(corerun, [corerun, *arguments], {**os.environ, **variables})


if __name__ == "__main__":
    main(sys.argv[1:])
