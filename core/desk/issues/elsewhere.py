"""A test on the lab's other configurations, whether or not an issue was filed there."""

from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from perftriage.core.analysis.elsewhere import judge_elsewhere, steps_alike
from perftriage.core.desk import Desk
from perftriage.core.desk.issues.inputs import open_sources
from perftriage.core.desk.issues.stored import assessment_of, history_of
from perftriage.core.history.files.source import FileSource
from perftriage.core.history.pages.addresses import beside
from perftriage.core.history.source import HistorySource, fetch_histories
from perftriage.core.intake.names import page_name
from perftriage.core.lab.systems import platform_in_name
from perftriage.core.model.assessment import TestAssessment
from perftriage.core.model.filing import Config, FiledTest
from perftriage.core.model.row import Row
from perftriage.core.model.series import History, NoHistory, Series
from perftriage.core.store import issues

_MOST_CONFIGURATIONS = 40  # each costs a request
_APART = NoHistory("Its history does not span these commits.", brief="not at these commits")


class Elsewhere(Struct, frozen=True):
    config: Config
    history: History
    test: TestAssessment | None = None  # at the commits that were asked about
    issue: str = ""  # the label of the one that was filed there
    steps_alike: bool = False


def filed_elsewhere(
    desk: Desk, rows: Iterable[Row], key: str, test: TestAssessment
) -> list[Elsewhere]:
    """From the stores alone: the issue's siblings, transferred ones too, and then the queue."""
    own, test_id = assessment_of(desk, key), test.filed.id
    siblings = [sibling.key for sibling in own.event.siblings] if own and own.event else []
    mentions = {row.config: row.key for row in rows if test_id in row.test_names.split("\n")}
    found: dict[Config, Elsewhere] = {}
    for other in dict.fromkeys([*siblings, *mentions.values()]):
        issue = assessment_of(desk, other)
        if not (issue and (there := issue.test(test_id))):
            continue
        config, history = there.filed.config, history_of(desk, other, test_id)
        if config == test.filed.config or config in found:
            continue
        if other in siblings or there.filed.range == test.filed.range:
            found[config] = Elsewhere(config, history, there, issue.label, steps_alike(test, there))
        else:  # it was filed for other commits
            found[config] = _judged(desk, test, config, history)
    return list(found.values())


def fetch_elsewhere(
    desk: Desk, key: str, test: TestAssessment, known: Sequence[Elsewhere]
) -> list[Elsewhere]:
    """The configurations that `known` lacks. Nothing is stored."""
    filed, seen = test.filed, {test.filed.config, *(one.config for one in known)}
    with open_sources(desk) as sources:
        links = _unlinked(desk, sources, filed, _links(desk, key, filed))
        wanted = [
            replace(filed, config=config, history_url=link)
            for config, link in links.items()
            if config not in seen
        ][:_MOST_CONFIGURATIONS]
        fetched = fetch_histories(sources, wanted)
    # Two names of a configuration can lead to one history.
    shown = [history_of(desk, key, filed.id), *(one.history for one in known)]
    points = {(one.dates, one.values) for one in shown if isinstance(one, Series)}
    found = []
    for there, history in zip(wanted, fetched, strict=True):
        if isinstance(history, Series):
            if (history.dates, history.values) in points:
                continue
            points.add((history.dates, history.values))
        found.append(_judged(desk, test, there.config, history))
    return found


def _links(desk: Desk, key: str, test: FiledTest) -> dict[Config, str]:
    """The test's page on each configuration that a stored issue names, the commonest first."""
    counts, links = Counter[Config](), dict[Config, str]()
    for other in issues.keys_in(desk.cache, issues.scope_of(desk.cache, key) or ""):
        filing = issues.get_filing(desk.cache, other)
        for one in filing.tests if filing else ():
            counts[one.config] += 1
            if not (links.get(one.config) or one.counter):
                pages = page_name(one.name), page_name(test.name)
                links[one.config] = beside(one.history_url, *pages)
    return {config: links.get(config, "") for config, _ in counts.most_common()}


def _unlinked(
    desk: Desk, sources: Sequence[HistorySource], test: FiledTest, links: dict[Config, str]
) -> dict[Config, str]:
    """Adds what only the result files or Kusto know of."""
    history, more = desk.settings.history, list[Config]()
    for source in sources:
        more += source.configurations(test) if isinstance(source, FileSource) else ()
    if "kusto" in history.sources and history.kusto.cluster:
        named = {config.queue for config in links if config.options == test.config.options}
        for queue, helix_name in desk.settings.lab.helix.queues.items():
            if queue not in named:
                more.append(Config(*platform_in_name(helix_name), queue, test.config.options))
    return links | {config: "" for config in more if config not in links}


def _judged(desk: Desk, test: TestAssessment, config: Config, history: History) -> Elsewhere:
    if not isinstance(history, Series):
        return Elsewhere(config, history)
    judged = judge_elsewhere(test, config, history, desk.settings.actions.closable_chance)
    if judged is None:
        return Elsewhere(config, _APART)
    there, series = judged
    return Elsewhere(config, series, there, steps_alike=steps_alike(test, there))
