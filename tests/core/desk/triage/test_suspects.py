import pytest
from msgspec.structs import replace

from perftriage.core.commits.owners import code_owners
from perftriage.core.desk.issues.stored import assessment_of
from perftriage.core.desk.sources.benchmarks import benchmark_source
from perftriage.core.desk.sources.owners import blame
from perftriage.core.desk.triage.culprits import fetch_and_confirm, fetch_and_rule_out
from perftriage.core.desk.triage.suspects import fetch_ranking
from perftriage.core.errors import InputError
from perftriage.core.model.evidence import Blame, Evidence, Finding, Level
from perftriage.core.model.filing import CommitRange
from perftriage.core.model.judgement import Caveat, CaveatKind
from perftriage.core.model.series import Series
from perftriage.core.sandbox.github.commits import CommitRoutes
from perftriage.core.store.facts import evidence_of
from tests.support.history_builder import HistoryBuilder
from tests.support.runtime_repository import (
    ARCHIVE,
    BENCHMARK,
    PULLS,
    X64,
    Server,
    file_issue,
    open_desk,
)

OTHER = "System.Net.Http.Tests.Client.Send"


@pytest.fixture
def benchmarks(tmp_path, server):
    history = HistoryBuilder(tmp_path / "benchmarks")
    history.commit("Start", {"src/Tar.cs": BENCHMARK})
    history.commit("Update the harness", {"src/Main.cs": "x\n"})
    history.commit("Write a longer entry", {"src/Tar.cs": BENCHMARK + "\n"})
    shas = history.write()
    server.apis.append(CommitRoutes("dotnet/performance", history.folder, {}))
    return CommitRange(shas[0], shas[-1])


def with_test(assessment, **changes):
    return replace(assessment, tests=(replace(assessment.tests[0], **changes),))


def test_a_ranking_from_a_clone_is_offline_and_joins_the_assessment(desk, server, runtime):
    issue = file_issue(desk, runtime.range, ARCHIVE, OTHER)
    ranking = fetch_ranking(desk, issue, ARCHIVE)
    assert "changes LongNameRecord, which the benchmark uses" in ranking.candidates[0].reasons
    assert server.asked == []
    (shortlist,) = assessment_of(desk, issue.key).shortlists
    assert (shortlist.suspects[0].sha, shortlist.tests) == (runtime.sha["tar"], (ARCHIVE,))
    assert runtime.order(fetch_ranking(desk, issue, "client.send"))[0] == "http"


def test_the_list_comes_first_and_the_files_after(api_desk, server, runtime):
    issue = file_issue(api_desk, runtime.range, ARCHIVE)
    assert len(fetch_ranking(api_desk, issue, quick=True).candidates) == 9
    assert (len(server.asked), assessment_of(api_desk, issue.key).shortlists) == (1, ())
    ranking = fetch_ranking(api_desk, issue)
    assert (runtime.order(ranking)[0], len(server.asked)) == ("tar", 10)
    server.go_offline()
    assert fetch_ranking(api_desk, issue) == ranking


def test_a_narrowed_range_hides_nothing(desk, runtime):
    narrow = CommitRange(runtime.sha["x64"], runtime.sha["interpreter"])
    evidence = (Evidence(Level.MEASURED, Finding.NARROWED, range=narrow),)
    issue = with_test(file_issue(desk, runtime.range, ARCHIVE), range=narrow, evidence=evidence)
    ranking = fetch_ranking(desk, issue)
    assert (runtime.order(ranking)[:3], ranking.range) == (
        ["helper", "interpreter", "tar"],
        runtime.range,
    )
    assert "a measurement left" in runtime.candidate(ranking, "tar").reasons[0]
    (kept,) = assessment_of(desk, issue.key).shortlists
    assert (kept.range, kept.range_size, len(kept.suspects)) == (narrow, 2, 2)


def test_siblings_narrow_the_range_and_speak_of_platforms(desk, runtime):
    def filed(number, span, **options):
        commits = [f"{at:040x}" for at in range(60)]
        commits[39:41] = span.baseline, span.compare
        values = tuple(100.0 + 50 * (at >= 40) + at % 3 for at in range(60))
        dates = tuple(desk.clock.now() + 3600 * (at - 60) for at in range(60))
        histories = {ARCHIVE: Series(values, "ns", dates, tuple(commits))}
        return file_issue(desk, span, ARCHIVE, number=number, histories=histories, **options)

    filed(2, CommitRange(runtime.start, runtime.sha["tar"]))
    ranking = fetch_ranking(desk, filed(1, runtime.range, config=X64))
    assert "its sibling #2" in runtime.candidate(ranking, "http").reasons[0]
    assert "cannot explain" in " ".join(runtime.candidate(ranking, "x64").reasons)


def test_suspects_outside_the_range_are_listed(desk, runtime, benchmarks):
    issue = file_issue(desk, runtime.range, ARCHIVE)
    caveats = (
        Caveat(CaveatKind.HARNESS_CHANGED, "The benchmarks changed.", benchmarks),
        Caveat(CaveatKind.MACHINE_CHANGED, "The OS changed."),
    )
    issue = with_test(issue, judgement=replace(issue.tests[0].judgement, caveats=caveats))
    outside = fetch_ranking(desk, issue).outside
    assert outside[1] == f"dotnet/performance {benchmarks.compare[:7]}: Write a longer entry"
    assert (len(outside), outside[-1]) == (4, "The OS changed.")


def test_a_source_link_is_followed_only_into_a_configured_repository(
    api_desk, server, runtime, benchmarks
):
    def source(repo):
        url = f"https://github.com/{repo}/blob/main/src/Tar.cs#L1-#L2"
        filed = file_issue(api_desk, runtime.range, ARCHIVE).tests[0].filed
        return benchmark_source(api_desk, replace(filed, source_url=url))

    assert (source("demo/elsewhere"), server.asked) == (None, [])
    found = source("dotnet/performance")
    assert (found.first_line, found.last_line) == (6, 9)


@pytest.mark.parametrize(
    ("name", "authors", "owners", "label"),
    [
        ("tar", ("demo-tar-dev",), ("demo-formats-dev",), "area-System.Formats"),
        ("pool", ("demo-steward",), (), "area-System.Threading"),
        ("x64", (), ("demo-jit-dev", "dotnet/demo-jit"), "area-CodeGen-coreclr"),
        ("http", ("demo-http-dev",), (), "area-Meta"),
    ],
)
def test_owners_and_area(api_desk, runtime, name, authors, owners, label):
    found = blame(api_desk, runtime.sha[name][:10])
    known = (runtime.sha[name], found.title, PULLS[name], authors, owners, label)
    assert found == Blame(*known, parent=found.parent) and len(found.parent) == 40


def test_blame_does_its_best_offline(desk, server, runtime):
    server.go_offline()
    found = blame(desk, runtime.sha["helper"])
    assert (found.pull, found.authors) == (PULLS["helper"], ())
    assert found.area_owners == ("demo-jit-dev", "dotnet/demo-jit")
    assert blame(desk, "f" * 40) == Blame("f" * 40)


def test_whoever_merged_is_never_taken_for_the_author(tmp_path, home_dir, clock):
    history, email = HistoryBuilder(tmp_path / "clone"), "1+demo-dev@users.noreply.github.com"
    history.commit("Own work", {"CODEOWNERS": "*.c @demo-c-dev\n"}, email=email)
    side = history.commit("wip", {"a.c": "x\n"}, side=True)
    history.commit("Merge branch 'side'", {"a.c": "x\n"}, email=email, merging=side)
    own, _, merge = history.write()
    desk = open_desk(home_dir, clock, Server(history.folder), history.folder)
    assert blame(desk, own).authors == ("demo-dev",)
    assert (blame(desk, merge).authors, blame(desk, merge).area_owners) == ((), ("demo-c-dev",))


@pytest.mark.parametrize(
    ("path", "owners"),
    [
        ("any/thing.txt", ("all",)),
        ("deep/in/x.js", ("js", "org/web")),
        ("docs/a.md", ("docs",)),
        ("docs/deep/a.md", ("all",)),
        ("src/gc/a/b.c", ("gc",)),
        ("src/gc/free/b.c", ()),
        ("x/y/logs/z", ("logs",)),
    ],
)
def test_codeowners(path, owners):
    rules = (
        "* @all\n*.js @js @org/web a@b.invalid # @not\ndocs/* @docs\n"
        "/src/gc/ @gc\n/src/gc/free\n**/logs @logs\n"
    )
    assert code_owners(rules, [path]) == owners


def test_confirming_and_ruling_out_move_the_ranking(desk, runtime):
    issue = file_issue(desk, runtime.range, ARCHIVE, OTHER)
    issue = fetch_and_rule_out(desk, issue, runtime.sha["tar"]).assessment
    result = fetch_and_confirm(desk, issue, runtime.sha["pool"][:8].upper(), ARCHIVE)
    (culprit,) = result.assessment.test(ARCHIVE).culprits
    assert (culprit.level, culprit.by, result.warning) == (Level.CONFIRMED, desk.user, "")
    assert culprit.commit.authors == ("demo-steward",)
    assert all(c.level is Level.GUESSED for c in result.assessment.test(OTHER).culprits)
    order = runtime.order(fetch_ranking(desk, result.assessment, ARCHIVE))
    assert (order[0], order[-1]) == ("pool", "tar")
    regretted = fetch_and_rule_out(desk, result.assessment, runtime.sha["pool"]).assessment
    assert runtime.order(fetch_ranking(desk, regretted, ARCHIVE))[0] != "pool"


@pytest.mark.parametrize("source", ["desk", "api_desk"])
def test_a_culprit_must_exist_and_should_be_in_the_range(request, runtime, source):
    desk = request.getfixturevalue(source)
    issue = file_issue(desk, runtime.range, ARCHIVE)
    for wrong in ("f" * 12, "main", "abc"):
        with pytest.raises(InputError):
            fetch_and_confirm(desk, issue, wrong)
    assert evidence_of(desk.journal, issue.key) == ()
    assert "outside the range" in fetch_and_confirm(desk, issue, runtime.start).warning


def test_offline_a_clone_that_has_the_range_is_believed(desk, server, runtime):
    issue = file_issue(desk, runtime.range, ARCHIVE)
    server.go_offline()
    with pytest.raises(InputError, match="no commit"):
        fetch_and_confirm(desk, issue, "a" * 12)


def test_offline_a_culprit_is_kept_with_a_warning(api_desk, server, runtime):
    issue = file_issue(api_desk, runtime.range, ARCHIVE)
    server.go_offline()
    assert "could not be checked" in fetch_and_confirm(api_desk, issue, "a" * 12).warning
    assert len(evidence_of(api_desk.journal, issue.key)) == 1


def test_the_commands(cli, desk, runtime):
    file_issue(desk, runtime.range, ARCHIVE)
    assert cli("culprit", 1, runtime.sha["tar"], "--rule-out").status == 0
    listed = cli("suspects", 1, "--json").json
    assert (listed[-1]["sha"], listed[-1]["standing"]) == (runtime.sha["tar"], "cleared")
    assert {"sha", "title", "score", "reasons"} <= listed[0].keys()
    own = ("--clone", runtime.folder, "--good", runtime.start, "--bad", "main", "--test", ARCHIVE)
    text = cli("suspects", *own).out
    assert f"A guess: {runtime.sha['tar'][:7]} stands out" in text
    assert "\x1b" not in text
    assert cli("suspects", 1, *own).status == cli("suspects").status == 2


def test_a_culprit_is_not_blamed_for_a_test_whose_range_lacks_it(desk, runtime):
    issue = file_issue(desk, runtime.range, ARCHIVE, OTHER)
    early = CommitRange(runtime.start, runtime.sha["x64"])
    other = replace(issue.tests[1], filed=replace(issue.tests[1].filed, range=early), range=early)

    said = fetch_and_confirm(
        desk, replace(issue, tests=(issue.tests[0], other)), runtime.sha["tar"]
    )

    assert [record.test for record in evidence_of(desk.journal, issue.key)] == [ARCHIVE]
    assert "1 test" in said.warning


def test_a_culprit_outside_the_range_is_listed_so_that_it_can_be_ruled_out(desk, runtime):
    narrow = CommitRange(runtime.sha["x64"], runtime.sha["interpreter"])
    issue = file_issue(desk, narrow, ARCHIVE)
    assert "tar" not in runtime.order(fetch_ranking(desk, issue))

    issue = fetch_and_confirm(desk, issue, runtime.sha["tar"]).assessment

    assert runtime.order(fetch_ranking(desk, issue))[0] == "tar"
