"""How often a real profile ranks a planted function first, and how often it cries wolf.

python -m tests.benchmarks.profiles [TRIALS [BUSY_PROCESSES]]
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.commands import PROGRAM
from tests.support.perf import BUILD, plant_slow_function

STEPS = {"itself": 1000, "planted ×2": 2000, "planted ×8": 8000}
BUSY = "import os\nparent = os.getppid()\nwhile os.getppid() == parent: bytes(2**24).count(1)"


def highlighted(folder, good, bad):
    command = [PROGRAM, "profile", "--clone", folder / "clone", "--good", good, "--bad", bad]
    command += ["--build", BUILD, "--run", "./bench", "--json"]
    places = {"PERFTRIAGE_HOME": str(folder), "PERFTRIAGE_QUEUE_DIR": str(folder / "queue")}
    profile = json.loads(subprocess.check_output(command, env=os.environ | places))["profile"]
    return [function["name"] for function in profile["functions"] if function["significant"]]


def main(trials=10, busy=0):
    load = [subprocess.Popen([sys.executable, "-c", BUSY]) for _ in range(busy)]
    try:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "config.toml").write_text('profile = "none"\n')
            commits = plant_slow_function(folder / "clone", *STEPS.values(), requests=6000)
            for case, bad in zip(STEPS, commits, strict=True):
                found = [highlighted(folder, commits[0], bad) for _ in range(trials)]
                first = sum(names[:1] == ["checksum"] for names in found)
                others = sum(bool(set(names) - {"checksum"}) for names in found)
                print(
                    f"{case}: checksum first in {first}/{trials}, another in {others}", flush=True
                )
    finally:
        for process in load:
            process.kill()
            process.wait()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
