"""Limits on what is read cost nothing until they are reached, and refuse quickly then."""

import gzip
import io
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from perftriage.core.errors import SettingsError
from perftriage.core.settings.load import load_settings
from perftriage.core.text import MEGABYTE, read_at_most

SERIES = b'{"values": [1, 2, 3]}\n'
DOTS = "a." * 100_000 + "a"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
@pytest.mark.parametrize(
    ("command", "name", "content"),
    [
        ("scan", "tiny.csv", b"name,value\na,1\n"),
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


@pytest.mark.parametrize(
    "line",
    [f"{DOTS} = 1", f"[{DOTS}]", f"x = {{ y = '#', {DOTS} = 1 }}", "\"a\" . 'b'." * 50_000 + "c=1"],
    ids=["key", "table", "inline", "quoted"],
)
def test_a_key_of_endless_parts_is_refused_before_it_is_parsed(tmp_path, monkeypatch, line):
    (config := tmp_path / "config.toml").write_text(f"# it's long\n{line}\n")
    monkeypatch.delattr(tomllib, "loads")

    with pytest.raises(SettingsError, match="line 2 has more than 32 dotted parts"):
        load_settings(config)


@pytest.mark.parametrize("quote", ['"', "'", '"""\n', "'''\n"])
def test_dots_in_values_and_comments_are_no_key(tmp_path, quote):
    (config := tmp_path / "config.toml").write_text(
        f"# {DOTS}\nlab.run = {quote}{DOTS}{quote.strip()}\n"
    )
    assert load_settings(config).lab.run == DOTS
