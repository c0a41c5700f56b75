"""Tables of runtimes, the .NET team's comparisons of releases, and alerts."""

from itertools import permutations

import pytest

from perftriage.core.intake.parse import read_filing
from perftriage.core.intake.saved import parse_saved
from perftriage.core.model.filing import CommitRange, Config
from tests.support.reports import BAD, GOOD

PAGES = "https://lab.invalid/refs/heads/main_arm64_ubuntu%2022.04"


def read(*lines):
    return read_filing(parse_saved("\n".join(lines), "file:x"))


def values(filing):
    return [(t.name, t.baseline.value, t.compare.value) for t in filing.tests]


@pytest.mark.parametrize("jobs", list(permutations([("8.0", 70), ("9.0", 30), ("10.0", 36)])))
def test_each_runtime_is_compared_with_the_one_before_whichever_has_the_ratio(jobs):
    rows = (f"| A | .NET {name} | {mean} ns | {mean / jobs[0][1]:.2f} |" for name, mean in jobs)
    filing = read("| Method | Runtime | Mean | Ratio |", *rows)
    assert values(filing) == [("A [.NET 9.0]", 70, 30), ("A [.NET 10.0]", 30, 36)]


@pytest.mark.parametrize(
    ("jobs", "expected"),
    [
        ((".NET 9.0", ".NET Framework 4.8"), [(2, 1)]),
        ((".NET10", ".NET9"), [(2, 1)]),
        (("dotnet 10", "dotnet 9"), [(2, 1)]),
        (("Net10_0", "Net90", "NetCoreApp31", "Net481"), [(4, 3), (3, 2), (2, 1)]),
        ((".NET 10.0", ".NET 9.0", "Mono"), [(2, 1), (1, 3)]),
        (("Load 0.9", "Load 0.5"), [(1, 2)]),
        (("main net10.0", "pr net9.0"), [(1, 2)]),
        ((".NET 10.0", ".NET 9.0", "NativeAOT 10.0", "NativeAOT 9.0"), [(2, 1), (4, 3)]),
        ((".NET 10.0", ".NET 9.0", "NativeAOT 10.0"), [(2, 1), (2, 3)]),
    ],
)
def test_only_releases_overrule_the_ratio(jobs, expected):
    rows = (f"| A | {job} | {n} ns | {n}.00 |" for n, job in enumerate(jobs, 1))
    filing = read("| Method | Job | Mean | Ratio |", *rows)
    assert [pair[1:] for pair in values(filing)] == expected


def test_a_table_of_releases():
    header = "| Test Name | Link | Change | .NET 11 | .NET 10 | Other Changepoints |\n|-|-|-|-|-|-|"
    wasm = f"{PAGES}_CompilationMode=wasm_RunKind=micro/BigBox/A.Find.html"
    row = f'| A.Find(p: "x|y") | [Link]({wasm}) | +9% | 12.5 | 10.25 | None |'
    filing = read(
        *(header, row, "| A.Gone | | +9% | N/A | N/A | None |", "## Again", header, row),
        *("## Another", f"[Range](https://github.invalid/a/b/compare/{GOOD}...{BAD})", header),
        f"| B<Int32>.Add(s: a\\|b) | [Link]({PAGES}/B.html) | +9% | 1,300 | 1,200 | [2](#2) |",
    )
    assert values(filing) == [
        ('A.Find(p: "x|y")', 10.25, 12.5),
        ("B<Int32>.Add(s: a|b)", 1200, 1300),
    ]
    first, second = filing.tests
    options = (("CompilationMode", "wasm"), ("RunKind", "micro"))
    assert (first.config, first.history_url) == (
        Config("ubuntu 22.04", "arm64", "BigBox", options),
        wasm,
    )
    assert (first.range, second.range, second.compare.unit) == (None, CommitRange(GOOD, BAD), "ns")
    assert len(filing.problems) == 1 and "A.Gone" in filing.problems[0]


def test_a_checklist():
    filing = read(
        f"- [x] [`A.Add(Size: 4)`]({PAGES}/A.Add(Size:%204).html) — `Small`; +9%; 1,500.5 → 1,640",
        "- [ ] **Regression group 2026-05-01** — 2 actionable; worst +30.0%.",
        f"    - [`B.Sum`]({PAGES}/B.Sum.html) — `Large`; +30.0%; 2 us -> 2.6 us; mark **open**",
        f"- [ ] An issue; worst +42.0%. [Representative chart]({PAGES}/C.html).",
    )
    assert values(filing) == [("A.Add(Size: 4)", 1500.5, 1640), ("B.Sum", 2000, 2600)]
    assert [test.config.queue for test in filing.tests] == ["Small", "Large"]
    assert len(filing.problems) == 1 and "no values" in filing.problems[0]


def test_an_alert_has_the_current_value_first_and_its_ratio_gives_the_direction():
    filing = read(
        "# :warning: **Performance Alert** :warning:",
        "Possible performance regression was detected for benchmark **'Sorting'**.",
        f"| Benchmark suite | Current: {BAD} | Previous: {GOOD} | Ratio |\n|-|-|-|-|",
        "| `a|b` | `2.5` us/iter (`± 20`) | `900` ns/iter (`± 20`) | `2.78` |",
        "| `go` | `30` ns/op\t  8 B/op | `10` ns/op\t  8 B/op | `3` |",
        "| `score` | `40` index points | `100` index points | `2.50` |",
        "| `new` | `40` ms | | |",
    )
    assert values(filing) == [("a|b", 900, 2500), ("go", 10, 30), ("score", 100, 40)]
    assert not any(test.is_improvement for test in filing.tests)
    assert {(t.range, t.config.queue) for t in filing.tests} == {
        (CommitRange(GOOD, BAD), "Sorting")
    }
    assert len(filing.problems) == 1 and "'new'" in filing.problems[0]


@pytest.mark.parametrize("target", ["<{}/A.B(n: 1).html>", "{}/A.B.html?counter=Time"])
def test_a_checklists_link_may_have_brackets_or_a_query(target):
    item = f"  - [`A.B(n: 1)`]({target.format(PAGES)}) — `Box`; +20%; 5.0 → 6.0; mark **new**"
    assert values(read("# Main", item)) == [("A.B(n: 1)", 5, 6)]


def test_an_alerts_commits_may_be_links():
    current, previous = (f"[{sha}](https://x.invalid/commit/{sha})" for sha in (BAD, GOOD))
    header = f"| Benchmark suite | Current: {current} | Previous: {previous} | Ratio |"
    (test,) = read(header, "| `a` | `30` ms | `9` ms | `3.33` |").tests
    assert test.range == CommitRange(GOOD, BAD)
