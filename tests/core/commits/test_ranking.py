import pytest
from hypothesis import given
from hypothesis import strategies as st

from perftriage.core.commits.clone import Clone
from perftriage.core.commits.messages import make_commit
from perftriage.core.commits.ranking import KnownRange, advise, rank
from perftriage.core.commits.signals import Situation
from perftriage.core.errors import SettingsError
from perftriage.core.model.commit import Commit, FileChange, SuspectStatus
from perftriage.core.model.evidence import Blame, Evidence, Finding, Level
from perftriage.core.model.filing import CommitRange, Config
from perftriage.core.settings.code import RankingSettings
from perftriage.core.settings.load import load_settings
from tests.support.runtime_repository import ARCHIVE, ARM, INTERPRETED, MONO, TIERED, X64

STORE = "System.Collections.Indexer<String>.Store(Size: 64)"
CHANNEL = "System.Threading.Channels.Tests.Bounded.ReadThenWrite"


@pytest.fixture(scope="module")
def ranked(runtime):
    clone = Clone(runtime.folder)
    commits, _ = clone.read_files(clone.commits(runtime.range))
    rules = load_settings(runtime.folder / "none.toml").ranking

    def by_name(test, config=ARM, evidence=(), windows=(), **known):
        candidates = rank(
            commits, Situation(test, config=config, **known), rules, evidence, windows
        )
        return {runtime.name[c.commit.sha]: c for c in candidates}

    return by_name


def first(ranking):
    return next(iter(ranking))


def change(number, title, path="lib/thing.py", size=20, body=""):
    made = make_commit(f"{number:x}" * 40, f"{title}\n\n{body}", "", "", 0, ())
    return Commit(made.sha, made.title, made.body, pull=made.pull, files=(FileChange(path, size),))


def general(*commits, test="bench_text.Text.time_wrap"):
    return rank(commits, Situation(test), RankingSettings())


def test_an_arm64_helper_beats_a_larger_x64_change_that_shares_words(ranked):
    ranking = ranked(STORE)
    assert first(ranking) == "helper"
    assert ranking["helper"].relevance == "Relevant"
    assert "reapplies what #90 reverted" in ranking["helper"].reasons
    assert ranking["x64"].relevance == "Irrelevant"
    assert "only for x64" in ranking["x64"].reasons[0]
    assert first(ranked(STORE, X64)) == "x64"


def test_an_interpreter_change_matters_only_under_the_interpreter(ranked):
    test = "Server.Tests.Throughput.Parse"
    assert first(ranked(test, INTERPRETED)) == "interpreter"
    assert ranked(test)["interpreter"].relevance == "Irrelevant"


def test_the_thread_pool_is_suspected_behind_array_pool_tests(ranked):
    test = "System.Buffers.Tests.ArrayPoolTests<Byte>.ProducerConsumer(Size: 4096)"
    ranking = ranked(test)
    assert first(ranking) == "pool"
    assert ranking["pool"].relevance == "Shared"
    assert ranking["pool"].areas == ("thread pool",)


def test_a_library_change_is_found_by_path_and_by_the_benchmarks_source(ranked):
    ranking = ranked(ARCHIVE, source="_writer.Put(new LongNameRecord(name));")
    assert first(ranking) == "tar"
    assert ranking["tar"].reasons[:2] == (
        "touches System.Formats.Tar/…/Header.cs",
        "changes LongNameRecord, which the benchmark uses",
    )
    assert ranking["tar"].matching[0].endswith("Header.cs")
    assert advise(list(ranking.values()))[0]


def test_shared_code_gains_as_unrelated_tests_move_together(ranked):
    def lead(*moved):
        ranking = ranked(ARCHIVE, moved=moved)
        return ranking["helper"].score - ranking["tar"].score

    assert lead(f"{ARCHIVE}2") == lead() < lead(STORE) < lead(STORE, CHANNEL, "A.B.C", "D.E.F")


def test_a_step_on_other_platforms_counts_against_platform_code(ranked):
    arm_too = ranked(STORE, X64, also_on=(ARM,))["x64"]
    assert arm_too.score < ranked(STORE, X64)["x64"].score
    assert any("cannot explain" in reason for reason in arm_too.reasons)


@pytest.mark.parametrize(
    ("config", "irrelevant"),
    [
        (MONO, {"x64", "helper", "interpreter"}),
        (
            Config("ubuntu", "x64", "", (("CompilationMode", "wasm"),)),
            {"x64", "helper", "interpreter"},
        ),
        (Config("ubuntu", "x64", "", TIERED), {"mono", "interpreter"}),
        (Config("linux", "arm64"), {"x64", "mono", "interpreter"}),
        (Config(), set()),
    ],
)
def test_what_a_configuration_does_not_run_goes_last_and_nothing_is_hidden(
    ranked, config, irrelevant
):
    ranking = ranked(ARCHIVE, config)
    last = irrelevant | {"docs", "ci"}
    assert len(ranking) == 9
    assert set(list(ranking)[-len(last) :]) == last
    assert {name for name, c in ranking.items() if c.relevance == "Irrelevant"} == last


def test_evidence_outranks_guesses_and_a_person_outranks_a_measurement(ranked, runtime):
    def record(name, level, finding):
        return Evidence(level, finding, commit=Blame(runtime.sha[name][:12]))

    cleared = record("tar", Level.MEASURED, Finding.CLEARED)
    ranking = ranked(ARCHIVE, evidence=[cleared, record("ci", Level.MEASURED, Finding.CULPRIT)])
    assert (first(ranking), list(ranking)[-1]) == ("ci", "tar")
    confirmed = record("tar", Level.CONFIRMED, Finding.CULPRIT)
    assert ranked(ARCHIVE, evidence=[confirmed, cleared])["tar"].standing is SuspectStatus.CONFIRMED


def test_windows_intersect_and_one_that_contradicts_is_ignored(ranked, runtime):
    def window(after, until):
        return KnownRange(CommitRange(runtime.sha.get(after, after), runtime.sha[until]), "it")

    windows = [window("x64", "tar"), window("f" * 40, "pool"), window("http", "ci")]
    inside = [n for n, c in ranked(ARCHIVE, windows=windows).items() if c.standing == "guessed"]
    assert sorted(inside) == ["helper", "interpreter", "pool"]


def test_a_change_and_its_revert_cancel_and_the_reapply_stands():
    ranking = general(
        change(1, "Wrap text lazily (#10)"),
        change(2, 'Revert "Wrap text lazily (#10)" (#11)'),
        change(3, 'Reapply "Wrap text lazily" (#11) (#12)'),
        change(4, "Tidy something else (#13)"),
    )
    assert [c.commit.pull for c in ranking[:2]] == [12, 13]
    assert {c.commit.pull: c.reasons[0] for c in ranking if c.commit.pull != 13} == {
        10: "reverted by 2222222",
        11: "reverts 1111111 (#10)",
        12: "reapplies what 2222222 (#11) reverted",
    }


def test_a_partial_revert_leaves_the_change_a_suspect():
    ranking = general(
        change(1, "Wrap text lazily (#10)"),
        change(2, "Partially revert #10 (#11)"),
        change(3, "Tidy something else (#13)"),
    )
    assert ranking[0].commit.pull == 10


def test_a_merge_goes_by_its_real_title():
    merge = change(1, "Merge pull request #5 from demo/branch", body="Wrap text lazily\n\nMore.")
    assert (merge.title, merge.pull) == ("Wrap text lazily", 5)
    assert general(change(2, "Other"), merge)[0].commit is merge


def test_any_repository_puts_docs_tests_ci_and_benchmarks_last():
    paths = ("doc/wrap.rst", "text/tests/test_wrap.py", ".github/x.yml", "benchmarks/text.py")
    chores = [change(at, "Wrap text", path, 900) for at, path in enumerate(paths, 1)]
    assert general(*chores, change(9, "Other", size=1))[0].commit.title == "Other"


def test_when_nothing_stands_out_it_says_so_and_proposes_a_bisection():
    ranking = general(*(change(at, "Tidy") for at in range(1, 5)))
    assert advise(ranking) == (False, "A guess: nothing stands out. Bisect the range.")


@given(st.text(), st.text(), st.text(), st.text())
def test_any_text_can_be_ranked(test, title, path, source):
    commits = [change(1, title, path), change(2, f"Revert {title}")]
    ranking = rank(commits, Situation(test, source), RankingSettings())
    assert len(ranking) == 2
    assert all(candidate.reasons for candidate in ranking)


@pytest.mark.parametrize(
    "rule", ["docs = '('", "areas = [{name = '\\2', paths = 'a'}]", "scopes = [{name = 'a'}]"]
)
def test_a_broken_rule_names_its_place(tmp_path, rule):
    (tmp_path / "config.toml").write_text(f"[ranking]\n{rule}\n")
    with pytest.raises(SettingsError, match="ranking"):
        load_settings(tmp_path / "config.toml")


def test_files_stand_in_for_lines_that_a_partial_clone_cannot_count():
    def touching(sha, *paths):
        return Commit(sha, "Change", files=tuple(map(FileChange, paths)))

    commits = [touching("a", "lib/a.c"), touching("b", "lib/a.c", "lib/b.c")]
    commits.append(touching("c", "core/a.c", "core/b.c"))
    ranked = rank(commits, Situation("sort"), RankingSettings())
    assert [each.commit.sha for each in ranked] == ["c", "b", "a"]
    assert ranked[0].reasons == ("2 files of code",)


@pytest.mark.parametrize(
    ("config", "best", "worst"),
    [(X64, "JIT: reorder blocks", "[mono] Tidy"), (MONO, "[mono] Tidy", "JIT: reorder blocks")],
)
def test_without_files_a_title_shows_the_area_and_who_runs_it(config, best, worst, tmp_path):
    titles = ("Bump the version", "JIT: reorder blocks", "[mono] Tidy")
    commits = [Commit(f"{n}" * 40, title) for n, title in enumerate(titles)]
    ranking = rank(commits, Situation(STORE, config=config), load_settings(tmp_path / "x").ranking)
    assert [c.commit.title for c in ranking] == [best, "Bump the version", worst]
    assert "does not run" in ranking[-1].reasons[0]


def test_without_files_a_label_shows_the_area_and_files_overrule_a_title(tmp_path):
    commits = [
        change(1, "JIT: explain loops", "docs/jit.md"),
        Commit("2" * 40, "Bump the version"),
        Commit("3" * 40, "Fold more", labels=("area-CodeGen-coreclr",)),
        Commit("4" * 40, "Avoid a lock", labels=("area-System.Threading.Channels",)),
    ]
    ranking = rank(commits, Situation(CHANNEL, config=X64), load_settings(tmp_path / "x").ranking)
    assert {c.position for c in ranking[:2]} == {2, 3} and ranking[-1].position == 0
    assert next(c.areas for c in ranking if c.position == 2) == ("JIT",)
