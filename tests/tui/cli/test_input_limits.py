"""Limits on what is read cost nothing until they are reached, and refuse quickly then."""

import gzip
import io
import subprocess
import sys
from pathlib import Path

import pytest

from perftriage.core.text import MEGABYTE, read_at_most

SERIES = b'{"values": [1, 2, 3]}\n'


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
@pytest.mark.parametrize(
    ("command", "name", "content"),
    [
        ("scan", "tiny.csv", b"name,value\n" + b"a,1\n" * 9),
        ("judge", "tiny.jsonl.gz", gzip.compress(SERIES, mtime=0)),
        ("judge", "-", SERIES),
    ],
    ids=["scan", "packed", "piped"],
)
def test_a_tiny_file_is_read_under_a_memory_cap(tmp_path, command, name, content):
    (tmp_path / name).write_bytes(content)
    program = Path(sys.executable).with_name("perftriage")
    capped = ["sh", "-c", 'ulimit -v 500000 && exec "$@"', "sh", program, command, name]

    done = subprocess.run(capped, cwd=tmp_path, input=content, capture_output=True)

    assert done.returncode == 0, done.stderr.decode()


@pytest.mark.parametrize("size", [0, 5, MEGABYTE, 2 * MEGABYTE + 1, 2**60])
def test_a_bounded_read_gives_the_start_of_the_file(size):
    content = bytes(range(256)) * 10_000
    assert read_at_most(io.BufferedReader(io.BytesIO(content)), size) == content[:size]
