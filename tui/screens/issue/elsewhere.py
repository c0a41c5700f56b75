"""The lines that show a test on the lab's other configurations."""

from collections import defaultdict
from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from perftriage.core.desk.issues.elsewhere import Elsewhere
from perftriage.core.model.assessment import LASTING, TestAssessment
from perftriage.core.model.filing import Config
from perftriage.core.model.judgement import Verdict
from perftriage.core.model.series import Failure, NoHistory, Series
from perftriage.core.queue.configurations import Configurations, RunsOn
from perftriage.core.units import format_percent
from perftriage.tui import look
from perftriage.tui.text.cells import VERDICT_WIDTH, fit, spark_width, sparkline, verdict_cell
from perftriage.tui.widgets.canvas import wrap
from perftriage.tui.widgets.plots import history_plot

_LEAST_PLOT_HEIGHT = 4
_LABEL, _CHANGE = 8, 7


def elsewhere_lines(
    here: TestAssessment,
    found: Sequence[Elsewhere],
    note: str,
    size: tuple[int, int],
    console: Console,
) -> list[Text]:
    """`note` says that more are being fetched, or why they could not be."""
    width, height = size
    configs = [here.filed.config, *(one.config for one in found)]
    words = Configurations(map(RunsOn.of, configs))
    names = {config: words.name(RunsOn.of(config)) or str(config) for config in configs}
    judged = sorted(
        ((one, one.test) for one in found if one.test),
        key=lambda pair: (not pair[0].steps_alike, pair[1].verdict.rank, names[pair[0].config]),
    )
    head = list(wrap([Text(note or _summary(here, found, names))], width, console))
    foot = list(wrap([Text(line, look.QUIET) for line in _missing(found, names)], width, console))
    room = max(height - len(head) - len(foot), min(len(judged), height - len(head)), 1)
    shown = judged if len(judged) <= room else judged[: room - 1]
    longest = max((len(names[one.config]) for one, _ in shown), default=0) + 1
    name_width = min(longest, width // 2 - _LABEL)
    spark = spark_width(width - name_width - VERDICT_WIDTH - _LABEL - _CHANGE - 15)
    lines, plot_height = [], room // max(len(shown), 1) - 1
    for one, test in shown:
        lines.append(
            Text.assemble(
                verdict_cell(test.verdict),
                (fit(one.issue or "unfiled", _LABEL), "" if one.issue else look.QUIET),
                fit(names[one.config], name_width),
                f"{format_percent(_lasting(test)):>{_CHANGE}}  ",
                sparkline(test.spark, test.verdict, spark),
            )
        )
        if plot_height >= _LEAST_PLOT_HEIGHT and isinstance(one.history, Series):
            lines += history_plot(one.history, test, width, plot_height)
    if len(shown) < len(judged):
        lines.append(Text(f"… and {len(judged) - len(shown)} more", look.QUIET))
    return [*head, *lines, *foot]


def _lasting(test: TestAssessment) -> float | None:
    size = test.judgement.size
    return size.percent if size and test.verdict is not Verdict.RECOVERED else test.change_percent


def _summary(here: TestAssessment, found: Sequence[Elsewhere], names: dict[Config, str]) -> str:
    tests = [one.test for one in found if one.test]
    if not found:
        return "No stored issue or result names another configuration."
    if not tests:
        return "No other configuration has a history at these commits."
    alike = sorted(names[one.config] for one in found if one.steps_alike)
    if alike:
        too = "alike " * (here.verdict in LASTING)
        where = "all of them" if len(alike) == len(found) > 1 else ", ".join(alike)
        return f"At these commits it steps {too}on {where}."
    if all(test.verdict.closable for test in tests):
        return "At these commits it has no lasting step on any of these."
    return "At these commits none of these is sure to step alike."


def _missing(found: Sequence[Elsewhere], names: dict[Config, str]) -> list[str]:
    """A line for each reason. A page that does not exist is no fault: the test is not run there."""
    by_reason = defaultdict(list)
    for one in found:
        if one.test is None and isinstance(why := one.history, NoHistory):
            is_absent = why.failure is Failure.ABSENT and not why.transient
            brief = why.brief or ("" if is_absent else why.reason.rstrip("."))
            by_reason[f" ({brief})" if brief else ""].append(names[one.config])
    return [f"No history{why}: {', '.join(sorted(where))}" for why, where in by_reason.items()]
