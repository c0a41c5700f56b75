"""A small C program with a planted slow function, and stand-ins for a perf that differs."""

import os
import shutil
from functools import cache

import pytest

from perftriage.core.errors import LabError
from perftriage.core.lab.hosts.shell import HostShell, LocalConnection
from perftriage.core.lab.observers import SilentObserver
from perftriage.core.lab.profiling.perf import check_perf
from tests.support.lab import git

BUILD = "cc -O0 -fno-omit-frame-pointer bench.c -o bench"
_PROGRAM = """#include <stdio.h>
#include <time.h>

static volatile unsigned long sink;

void parse_header(void)
{{
    for (long i = 0; i < 4000; i++)
        sink = sink * 31 + i;
}}

void checksum(void)
{{
    for (long i = 0; i < {steps}; i++)
        sink = sink * 33 + i;
}}

void write_reply(void)
{{
    for (long i = 0; i < 2000; i++)
        sink = sink * 37 + i;
}}

int main(void)
{{
    for (int request = 0; request < {requests}; request++) {{
        parse_header();
        checksum();
        write_reply();
    }}
    printf("%ld us\\n", (long)clock());
}}
"""


def plant_slow_function(folder, *steps, requests=2000):
    """A commit for each amount of work in `checksum`. Returns their hashes."""
    folder.mkdir()
    git(folder, "init", "-q", "-b", "main")
    for count in steps:
        (folder / "bench.c").write_text(_PROGRAM.format(steps=count, requests=requests))
        git(folder, "add", "bench.c")
        git(folder, "commit", "-q", "--allow-empty", "-m", f"Sum {count} words")
    return git(folder, "rev-list", "--reverse", "main").split()


@cache
def _why_no_perf():
    if missing := [tool for tool in ("cc", "objdump") if not shutil.which(tool)]:
        return f"needs {missing[0]}; install gcc and binutils"
    try:
        check_perf(HostShell(LocalConnection(), os.urandom(8).hex(), SilentObserver()))
    except LabError as error:
        return str(error)
    return ""


def require_perf():
    if reason := _why_no_perf():
        pytest.skip(reason)


@pytest.fixture
def perf(tmp_path, monkeypatch):
    """The real perf, without the kernel's symbols, as most users have it. They are slow to read."""
    require_perf()
    if os.geteuid() == 0 and shutil.which("setpriv"):
        (folder := tmp_path / "perf").mkdir()
        hidden = f'exec setpriv --bounding-set=-syslog {shutil.which("perf")} "$@"'
        stand_in(monkeypatch, folder, hidden)


def stand_in(monkeypatch, folder, script, name="perf"):
    """Puts this script ahead of the real program."""
    path = folder / "bin" / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    monkeypatch.setenv("PATH", str(path.parent), prepend=os.pathsep)
