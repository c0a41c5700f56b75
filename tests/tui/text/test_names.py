import random

import pytest
from rich.cells import cell_len

from perftriage.tui.text.names import short_name, with_short_names

BIG = "System.Numerics.Tests.Perf_BigInteger"
TRUTHS = (True, False)
PRODUCTS = [f"{BIG}.Multiply(arguments: {bits} bits)" for bits in ("1024,1024", "16,16")]


@pytest.mark.parametrize("width", [28, 30, 40, 50])
def test_short_names_keep_what_tells_tests_apart(width):
    names = [
        f"System.Buffers.Tests.PoolTests<{kind}>.Cycle(Size: 4096, Async: {wait}, Shared: {shared})"
        for kind in ("Byte", "Object")
        for wait in (True, False)
        for shared in (True, False)
    ]

    short = [short_name(name, width, names) for name in names]

    assert len(set(short)) == len(names), short
    assert max(map(len, short)) <= width


@pytest.mark.parametrize(
    ("names", "width", "expected"),
    [
        (PRODUCTS, 40, "Multiply(arguments: 1024,1024 bits)"),
        (PRODUCTS, 24, "Multiply(1024,1024 bits)"),
        ([*PRODUCTS, "A.Other.Test"], 36, "BigInteger.Multiply(1024,1024 bits)"),
        (PRODUCTS[:1], 24, "BigInteger.Multiply(…)"),
        (
            ["N.Stream.ReadWriteAsync_LargeBuffer", "N.Stream.ReadWriteAsync_Tiny"],
            16,
            "Read…LargeBuffer",
        ),
        (
            ["Long.Name.Space.Sort.Run - Allocated", "Long.Name.Space.Sort.Run"],
            20,
            "Sort.Run - Allocated",
        ),
        (["One.Tests.Json.Read", "Two.Tests.Xml.Read"], 12, "Json.Read"),
        (["tests/perf/test_io.py::test_read[1.5]"], 20, "tests…test_read[1.5]"),
    ],
)
def test_what_is_shared_goes_before_what_is_not(names, width, expected):
    assert short_name(names[0], width, names) == expected


def test_any_name_fits_any_width():
    dice = random.Random(1)
    parts = ["A", "Perf_", "Tests", ".", ".", "(", ")", "<", ">", ", ", "x: ", "::", " - ", "漢字"]
    for _ in range(500):
        names = ["".join(dice.choices(parts, k=dice.randrange(25))) for _ in range(3)]
        names.append(names[0][:-1] + "z")
        width = dice.randrange(30)

        assert cell_len(short_name(names[0], width, names)) <= width


def test_a_sentence_names_a_long_test_briefly():
    name = "System.Buffers.Tests.PoolTests.Cycle(Size: 4096)"

    assert with_short_names(f"Bisect {name}.", [name], 30) == "Bisect PoolTests.Cycle(Size: 4096)."


@pytest.mark.parametrize("width", [26, 30, 37, 46])
def test_names_whose_parameters_were_elided_are_told_apart(width):
    calls = [f"...Buffered: {one}, UseDirectAccess: {two}" for one in TRUTHS for two in TRUTHS]
    calls += [f"...FlushEachWrite: {one}, Buffered: False" for one in TRUTHS]
    names = [
        f"OpenAndCloseStreamTests<{kind}>.WriterAndReader({call})"
        for kind in ("Char", "String")
        for call in calls
    ]

    short = [short_name(name, width, names) for name in names]

    assert len(set(short)) == len(names), short
    assert max(map(len, short)) <= width
