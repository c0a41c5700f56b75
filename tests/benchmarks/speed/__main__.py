"""python -m tests.benchmarks.speed [ISSUES ...]   (Linux: it reads /proc)"""

import argparse
import compileall
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from statistics import mean, median, quantiles

import httpx

from perftriage import core, tui
from tests.benchmarks.speed.backlog import served_backlog
from tests.support.commands import PROGRAM
from tests.support.terminal import Terminal

BARE = [sys.executable, str(Path(__file__).with_name("bare.py"))]
LAUNCHES = 7
KEYS = "j" * 140 + "k" * 140
KEY_REPEAT = 1 / 25
IDLE_SECONDS = 10


def report(name, text):
    print(f"  {name:<34}{text}", flush=True)


def hold_keys(terminal, keys=KEYS, pause=KEY_REPEAT):
    """The 95th percentile of key to paint in ms, and the mean bytes sent for a key."""
    delays, sent = [], []
    for key in keys:
        pressed = time.perf_counter()
        terminal.send(key)
        first = terminal.read(5)
        delays.append((time.perf_counter() - pressed) * 1000)
        sent.append(len(first) + terminal.listen(pause))
    return quantiles(delays, n=20)[-1], mean(sent)


def compare_keys(name, terminal):
    terminal.listen(1)
    ours, sent = hold_keys(terminal)
    _, sent_singly = hold_keys(terminal, "j" * 20 + "k" * 20, pause=0.3)
    with Terminal(BARE) as bare:
        bare.wait_for("regression")
        bare.listen(0.5)
        theirs, _ = hold_keys(bare)
    traffic = f"{sent / 1000:.1f} KB a move held, {sent_singly / 1000:.1f} singly"
    report(name, f"{ours / theirs:.2f}x ({ours:.1f} ms, bare {theirs:.1f}); {traffic}")


def process_fact(terminal, file):
    return Path(f"/proc/{terminal.process.pid}/{file}").read_text()


def cpu_seconds(terminal):
    fields = process_fact(terminal, "stat").rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def peak_megabytes(terminal):
    return int(process_fact(terminal, "status").partition("VmHWM:")[2].split()[0]) / 1024


def sync(environment):
    """Its seconds, and its peak memory in MB."""
    started = time.perf_counter()
    process = subprocess.Popen(
        [PROGRAM, "sync"], env=os.environ | environment, stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def measure_sync(environment, origin, counters):
    with httpx.Client() as client:
        started = time.perf_counter()
        for _ in range(60):
            client.get(f"{origin}/reports/(Shape: 1).html")
        one_at_a_time = (time.perf_counter() - started) / 60
    counters[:] = 0, 0
    seconds, memory = sync(environment)
    speed_up = counters[1] * one_at_a_time / seconds
    report(
        "first sync",
        f"{speed_up:.1f}x one at a time ({counters[1]} pages, {seconds:.0f} s); {memory:.0f} MB",
    )
    counters[:] = 0, 0
    seconds, _ = sync(environment)
    report(
        "sync with nothing new", f"{counters[0]} API requests, {counters[1]} pages, {seconds:.1f} s"
    )


def measure_launch(environment):
    ours, theirs = [], []
    for _ in range(LAUNCHES):
        with Terminal(BARE) as bare:
            theirs.append(bare.wait_for("regression"))
        with Terminal([PROGRAM], environment) as console:
            ours.append(console.wait_for("regression"))
            console.wait_for("syncing")
            console.listen(0.3)
        sync(environment)  # waits for the console's own
    ours, theirs = median(ours), median(theirs)
    report("launch to first rows", f"{ours / theirs:.2f}x ({ours:.2f} s, bare {theirs:.2f})")


def measure_wall(console):
    """Every second move draws two new charts, so the largest move is given beside the mean."""
    console.send("H")
    console.wait_for("next test")
    console.listen(1)
    for name, keys in (("moves", "l" * 40), ("calls", "3" * 20 + "u" * 20)):
        sent = []
        for key in keys:
            console.send(key)
            sent.append(len(console.read(5)) + console.listen(0.3))
        report(f"{name} on the wall", f"{mean(sent) / 1000:.1f} KB, at most {max(sent) / 1000:.1f}")
    console.send("q")
    console.listen(1)


def measure_console(environment):
    with Terminal([PROGRAM], environment) as console:
        console.wait_for("syncing")
        console.output = b""
        console.wait_for("synced")
        console.listen(4)
        used = cpu_seconds(console)
        sent = console.listen(IDLE_SECONDS)
        share = (cpu_seconds(console) - used) / IDLE_SECONDS
        report("idle", f"{sent} bytes, {share:.2%} of a core")
        compare_keys("keys in the queue", console)
        measure_wall(console)
        console.send("/tests>100\rg\r")
        console.wait_for("Tests 150")
        compare_keys("keys in a 150-test issue", console)
        console.send("]")
        console.wait_for("Change 250")
        console.listen(2)
        console.send("\r")
        console.wait_for("f10")
        compare_keys("keys in a 20,000-line diff", console)
        report("console memory", f"{peak_megabytes(console):.0f} MB")


def measure_first_start(environment):
    with Terminal([PROGRAM], environment) as console:
        rows, verdicts = console.wait_for("Linux/"), console.wait_for("▅")
        report("first start", f"rows after {rows:.1f} s, verdicts after {verdicts:.1f} s")
        console.listen(5)
        compare_keys("keys in the queue during a sync", console)
        workers = subprocess.run(
            ["pgrep", "-P", str(console.process.pid)], capture_output=True
        ).stdout
    for pid in workers.split():  # the sync, which outlives its console
        with suppress(ProcessLookupError):
            os.kill(int(pid), signal.SIGTERM)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[2000, 20_000], metavar="ISSUES")
    # As pip does when it installs; an editable install may have no bytecode yet.
    for package in (core, tui):
        compileall.compile_dir(Path(package.__file__).parent, quiet=1)
    for size in parser.parse_args().sizes:
        print(f"{size:,} issues", flush=True)
        with tempfile.TemporaryDirectory() as name, served_backlog(Path(name), size) as served:
            settings, origin, counters = served
            cold, warm = (
                {"PERFTRIAGE_HOME": f"{name}/{home}", "GH_TOKEN": "x"} for home in ("cold", "warm")
            )
            for environment in (cold, warm):
                Path(environment["PERFTRIAGE_HOME"]).mkdir()
                Path(environment["PERFTRIAGE_HOME"], "config.toml").write_text(settings)
            measure_sync(warm, origin, counters)
            measure_launch(warm)
            measure_console(warm)
            measure_first_start(cold)


if __name__ == "__main__":
    main()
