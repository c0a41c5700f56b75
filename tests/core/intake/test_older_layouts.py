from perftriage.core.model.filing import CommitRange
from tests.support.reports import BAD, BOT, COMMIT, GOOD, LATER, link, names_in, read, simple

NAMES = ["Shop.Cart<Int32>.Add(Size: 4)", "Shop.Cart<Int32>.Add(Size: 512)"]


def test_2020():
    histograms = "".join(
        f"#### {name}\n\n```log\n[ 1.0 ;  2.0) | @@@@ | 3 ns | 4 ns\n```\n" for name in NAMES
    )
    filing = read(
        f"""### Run Information
Architecture | x64
-- | --
OS | Windows 10.0.18362
Changes | [diff](https://github.invalid/demo/installer/compare/{GOOD}...{BAD})

### Regressions in Shop.Cart&lt;Int32&gt;
Benchmark | Baseline | Test | Test/Base | Modality | Baseline Outlier
-- | -- | -- | -- | -- | --
Add | 10.00 ns | 12.00 ns | 1.20 | | False
Add | 1.00 μs | 1.30 μs | 1.30 | Bimodal | True

[Historical Data in Reporting System](https://lab.invalid/report.html)
<details>

### Histogram
{histograms}
</details>""",
        "[Perf -25%] Shop.Cart<Int32> (2)",
    )
    assert names_in(filing) == NAMES
    assert (filing.platform, filing.announced, filing.problems) == ("Windows/x64", 2, ())
    assert filing.tests[1].range == CommitRange(GOOD, BAD)
    assert "demo/installer" in filing.notes[0]


def test_late_2020_links_have_no_counter_and_no_angle_brackets():
    rows = "\n".join(f"[Add]({link(name)}) | 1.00 ms | 1.10 ms | 1.10" for name in NAMES)
    filing = read(
        "### Run Information\nArchitecture | x64\n-- | --\nOS | ubuntu 18.04\n\n"
        "### Regressions in Shop.Cart&lt;Int32&gt;\n"
        f"Benchmark | Baseline | Test | Test/Base\n-- | -- | -- | --\n{rows}\n"
    )
    assert names_in(filing) == NAMES
    assert [test.history_url for test in filing.tests] == list(map(link, NAMES))


def group_of_2021(kind, method, compare):
    folder = "main_x64_ubuntu 18.04_CompliationMode=tiered_LLVM=true_RunKind=micro_mono"
    url = link(f"Shop.Cart.{method}", folder).replace("heads/", "heads%2f")
    return f"""### Run Information

Architecture | x64
-- | --
OS | ubuntu 18.04
Baseline | [{GOOD}]({COMMIT}{GOOD})
Compare | [{compare}]({COMMIT}{compare})
Diff | [Diff](https://github.invalid/demo/runtime/compare/{GOOD}...{BAD})

### {kind} in Shop.Cart

Benchmark | Baseline | Test | Test/Base | Test Quality | Edge Detector | Baseline IR | Compare ETL
-- | -- | -- | -- | -- | -- | -- | --
[{method} - Duration of single invocation](<{url}>) | 10 ns | 12 ns | 1.2 | 0.1 | True | | [T](<x>)

[Historical Data in Reporting System](<https://lab.invalid/report.html>)

<details>

#### Shop.Cart.{method}

```log

```
### Description of detection logic
```IsRegressionBase: Marked as regression because it is slower.
Regressions in a fence are no heading.
```
</details>
"""


def test_2021():
    body = group_of_2021("Regressions", "Add", BAD) + group_of_2021("Regressions", "Pay", LATER)
    comment = group_of_2021("Improvemnts", "Clear", BAD)
    filing = read(body, "[Perf] Regressions in Shop.Cart", [(BOT, comment)])
    assert names_in(filing) == ["Shop.Cart.Add", "Shop.Cart.Pay", "Shop.Cart.Clear"]
    assert filing.tests[1].range == CommitRange(GOOD, LATER)
    assert filing.tests[0].config.options == (
        ("CompilationMode", "tiered"),
        ("LLVM", "true"),
        ("RunKind", "micro_mono"),
    )
    assert filing.problems == ()
    assert "Diff link disagrees" in filing.notes[0]


def test_batch():
    name = 'Shop.Cart<Int32>.Find(Pattern: "a - b|c")'
    run = simple("Add").partition("### Regressions")[0]
    configurations = "".join(
        f"<blockquote><details open><summary>{arch}</summary>\n\n{run.replace('x64', arch)}"
        f"###  Regression  in {name}\n\n"
        "Benchmark | Baseline | Test | Test/Base\n-- | -- | -- | --\n"
        f"|<ul><li>[{name}](<{link(name, arch)}>)</li><li>?? - [Benchmark Source](<s>)</li></ul>"
        " | 5.00 ns | 6.00 ns | 1.20\n</details></blockquote>\n"
        for arch in ("x64", "arm64")
    )
    body = (
        f"# {BAD}\n<details><summary><h2>Regression - 2</h2></summary>\n{configurations}</details>"
    )
    filing = read(body, "Batch #20250312.001")
    assert [(test.name, test.config.arch) for test in filing.tests] == [
        (name, "x64"),
        (name, "arm64"),
    ]
    assert len({test.id for test in filing.tests}) == 2
    assert filing.problems == ()
