import subprocess
import sys

import httpx
import pytest
from msgspec.structs import replace

from perftriage.core.commits.clone import Clone, IncompleteCloneError, fetch_missing
from perftriage.core.commits.patches import MOST_LINES, changed_symbols
from perftriage.core.desk.jobs.prepare import prepare_issue, prepare_range
from perftriage.core.desk.sources.commits import CommitSource
from perftriage.core.desk.triage.suspects import rank_clone
from perftriage.core.errors import InputError, ServiceError
from perftriage.core.model.filing import CommitRange
from perftriage.core.model.job import Commands, JobKind
from tests.support.history_builder import HistoryBuilder, git
from tests.support.runtime_repository import ARCHIVE, Server, file_issue, lines, open_desk

ODD_NAME = 'lib/é "a"\tb.c'


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    history = HistoryBuilder(tmp_path_factory.mktemp("odd") / "clone")
    history.commit("Start", {"old.c": lines(30), "gone.c": "x\n", "text.c": "a\n\nb\n"})
    files = {
        "old.c": None,
        "new.c": lines(30),
        "gone.c": None,
        "logo.bin": b"\0\1\2",
        "wide.rc": "ünï\r\n".encode("utf-16"),
        "latin.c": "// café\r\n".encode("latin-1"),
        "huge.c": "x;\n" * (MOST_LINES + 5),
        "text.c": "a\n\ndiff --git a/x b/x\n",
        ODD_NAME: "int grow(void)\n",
    }
    history.merge("Merge pull request #7 from demo/topic\n\nDo odd things", files)
    history.commit("Nothing", {})
    shas = history.write()
    return history.folder, CommitRange(shas[0], shas[-1])


@pytest.fixture(scope="module")
def long(tmp_path_factory):
    history = HistoryBuilder(tmp_path_factory.mktemp("long") / "clone")
    for number in range(300):
        history.commit(f"Change {number}", {f"lib/{number % 7}.c": lines(number % 9 + 1)})
    history.merge("Merge branch 'wide'", {f"wide/{number}.c": "x\n" for number in range(350)})
    shas = history.write()
    return history.folder, CommitRange(shas[0], shas[-1])


def read(folder, span):
    clone = Clone(folder)
    return clone.read_files(clone.commits(span))[0]


def copy(source, target, *options):
    git(source, "config", "uploadpack.allowFilter", "true")
    git(source, "config", "uploadpack.allowAnySHA1InWant", "true")
    git(source, "clone", "--quiet", *options, f"file://{source}", target)
    return Clone(target)


def test_without_a_clone_a_range_is_built_only_if_the_default_branch_holds_it(odd, home_dir, clock):
    folder, span = odd
    named = ("-c", "user.name=Demo", "-c", "user.email=demo@example.invalid")
    fork = git(
        folder, *named, "commit-tree", "HEAD^{tree}", "-p", span.compare, "-m", "Fork"
    ).strip()
    desk = open_desk(home_dir, clock, Server(folder))
    desk.settings = replace(desk.settings, lab=replace(desk.settings.lab, run=""))
    own = file_issue(desk, span, "A.One")
    theirs = file_issue(desk, CommitRange(span.compare, fork), "B.Two", number=2)

    assert prepare_issue(desk, own, JobKind.BISECT).request.range == span
    with pytest.raises(InputError, match="from a fork"):
        prepare_issue(desk, theirs, JobKind.BISECT)


def test_a_merge_is_one_commit_with_everything_that_it_brought(odd):
    merge, empty = read(*odd)
    assert (merge.title, merge.pull, empty.files) == ("Do odd things", 7, ())
    diffs = {diff.change.path: diff for diff in Clone(odd[0]).diff(merge)}
    assert (diffs["new.c"].change.status, diffs["new.c"].change.old_path) == ("renamed", "old.c")
    assert diffs["gone.c"].change.status == "removed"
    assert diffs["logo.bin"].change.binary
    assert diffs["latin.c"].patch.endswith("+// caf\ufffd")
    assert diffs["wide.rc"].change.binary
    assert diffs["huge.c"].change.added == MOST_LINES + 5
    assert diffs["huge.c"].note == "6 more lines not shown."
    assert diffs["text.c"].patch.endswith("\n a\n \n-b\n+diff --git a/x b/x")
    assert diffs[ODD_NAME].change.added == 1


def test_a_job_and_the_ranking_agree_on_a_merges_title_and_on_a_subfolder(odd):
    folder, span = odd[0] / "subfolder", odd[1]
    folder.mkdir()
    spec = prepare_range(JobKind.BISECT, str(folder), span.baseline, span.compare, Commands(), "a")
    assert [c.title for c in spec.job_commits.commits] == ["Start", "Do odd things", "Nothing"]
    assert read(folder, span) == read(*odd)


def test_the_api_and_a_clone_agree(odd, home_dir, clock):
    repository = CommitSource.of_code(open_desk(home_dir, clock, Server(odd[0])))
    assert repository.with_files(repository.commits(odd[1])) == read(*odd)


def test_the_api_is_paged_and_asked_once(long, home_dir, clock):
    server = Server(long[0])
    repository = CommitSource.of_code(open_desk(home_dir, clock, server))
    commits = repository.commits(long[1])
    assert commits == Clone(long[0]).commits(long[1])
    assert (len(commits), len(server.asked)) == (300, 4)
    assert len(repository.commit(commits[-1].sha).files) == 350
    server.asked.clear()
    assert len(repository.diff(repository.commits(long[1])[-1])) == 350
    assert server.asked == []


def test_after_a_refusal_the_rest_go_by_their_messages(api_desk, server, runtime):
    repository = CommitSource.of_code(api_desk)
    commits = repository.commits(runtime.range)
    server.go_offline()
    assert repository.with_files(commits) == commits
    assert repository.notes[0].startswith("9 commits ranked by message alone.")
    assert len(server.asked) < 9


def test_a_reply_of_another_shape_is_a_clear_error(api_desk, server, runtime):
    server.refusal = lambda request: httpx.Response(200, json={"commits": 3})
    with pytest.raises(ServiceError, match="was not understood"):
        CommitSource.of_code(api_desk).commits(runtime.range)


def test_the_number_of_git_processes_does_not_grow_with_the_range(long, desk, monkeypatch):
    rank_clone(desk, Clone(long[0]), long[1], "a.b")  # GitPython runs git once as it loads
    started, start = [], subprocess.Popen.__init__
    monkeypatch.setattr(
        subprocess.Popen, "__init__", lambda *a, **k: started.append(a) or start(*a, **k)
    )

    def count(span):
        started.clear()
        return len(rank_clone(desk, Clone(long[0]), span, "a.b").candidates), len(started)

    assert count(CommitRange("main~2", "main")) == (2, 10)
    assert count(long[1]) == (300, 10)


def test_the_users_git_settings_change_nothing(odd, tmp_path, monkeypatch):
    expected = Clone(odd[0]).diff(read(*odd)[0])
    (tmp_path / "attributes").write_text("* diff=shout\n")
    (tmp_path / "config").write_text(
        f"[core]\nattributesFile={tmp_path}/attributes\nquotePath=false\n[color]\nui=always\n"
        "[diff]\nnoprefix=true\ncontext=9\nrenames=false\nexternal=false\n"
        'suppressBlankEmpty=true\n[diff "shout"]\ntextconv=false\n[log]\nshowSignature=true\n'
        "[i18n]\nlogOutputEncoding=UTF-16\n"
    )
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "config"))
    monkeypatch.setenv("GIT_DIFF_OPTS", "-u9")
    assert Clone(odd[0]).diff(read(*odd)[0]) == expected


def test_a_bare_clone_reads_the_same(runtime, tmp_path):
    copy(runtime.folder, tmp_path / "bare", "--bare")
    assert read(tmp_path / "bare", runtime.range) == read(runtime.folder, runtime.range)


def test_a_shallow_clone_is_deepened_only_when_asked(runtime, tmp_path):
    clone = copy(runtime.folder, tmp_path / "shallow", "--depth=2")
    (tmp_path / "shallow/docs/area-owners.md").write_text("my own edit")
    before = git(tmp_path / "shallow", "status", "--short", "--branch")
    with pytest.raises(IncompleteCloneError, match="--fetch"):
        clone.commits(runtime.range)
    fetch_missing(clone, runtime.range)
    assert read(tmp_path / "shallow", runtime.range) == read(runtime.folder, runtime.range)
    assert git(tmp_path / "shallow", "status", "--short", "--branch") == before


@pytest.mark.parametrize("left_out", ["blob:none", "tree:0"])
def test_a_partial_clone_never_fetches_by_itself(runtime, desk, tmp_path, left_out):
    clone = copy(runtime.folder, tmp_path / "partial", "--bare", f"--filter={left_out}")
    before = git(tmp_path / "partial", "count-objects", "-v")
    ranking = rank_clone(desk, clone, runtime.range, ARCHIVE)
    assert (ranking.can_fetch, len(ranking.candidates)) == (True, 9)
    assert left_out == "tree:0" or runtime.order(ranking)[0] == "tar"
    assert git(tmp_path / "partial", "count-objects", "-v") == before
    fetch_missing(clone, runtime.range)
    assert read(tmp_path / "partial", runtime.range) == read(runtime.folder, runtime.range)


def test_a_clone_that_is_behind_gives_way_to_the_api(odd, runtime, server, home_dir, clock):
    repository = CommitSource.of_code(open_desk(home_dir, clock, server, odd[0]))
    assert len(repository.commits(runtime.range)) == 9
    assert repository.can_fetch
    assert "come from the API" in repository.notes[0]


@pytest.mark.parametrize(
    ("good", "bad", "message"),
    [
        ("main", "main~2", "comes after"),
        ("side", "main~1^1", "comes after"),
        ("main", "main", "one commit"),
        ("nowhere", "main", "has no commit nowhere"),
        ("--all", "main", "has no commit --all"),
        ("main~1\nmain", "main", "has no commit"),
    ],
)
def test_a_bad_pair_is_one_clear_line(cli, odd, good, bad, message):
    done = cli("suspects", "--clone", odd[0], f"--good={good}", f"--bad={bad}", "--test", "a")
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert message in done.err


def test_unrelated_commits_and_plain_folders_are_refused(tmp_path):
    history = HistoryBuilder(tmp_path / "clone")
    history.commit("One root", {}, side=True)
    history.commit("Another", {})
    span = CommitRange(*history.write())
    with pytest.raises(InputError, match="share no history"):
        Clone(history.folder).commits(span)
    with pytest.raises(InputError, match="not a git repository"):
        Clone(tmp_path)


def test_no_git_is_one_clear_line(odd, monkeypatch):
    monkeypatch.setenv("PATH", "")
    program = "import sys; from perftriage.tui.cli import main; sys.exit(main())"
    arguments = ["suspects", "--clone", odd[0], "--good", "a", "--bad", "b", "--test", "c"]
    done = subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True)
    assert done.returncode == 1
    assert done.stderr == b"perftriage: git is not on PATH. Install it to read a clone.\n"


def test_symbols_come_from_hunk_headers_and_declarations():
    patch = [
        "@@ -1 +1 @@ void Compiler::fgMorph(GenTree* tree)",
        "+    if (ready(tree)) call(tree);",
        "+    private static int Grow<T>(T item)",
        "@@ -9 +9 @@ class lil_matrix(base):",
        "-    def to_csr(self):",
        "+    # the class of things",
    ]
    assert changed_symbols(patch) == ("fgMorph", "Grow", "lil_matrix", "to_csr")
