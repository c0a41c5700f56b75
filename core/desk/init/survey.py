"""What a clone and its result files say about a project. It only reads."""

import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from perftriage.core.desk.sources.histories import locator
from perftriage.core.errors import InputError
from perftriage.core.git import Git
from perftriage.core.history.files.read import Progress, Results, no_progress, read_results
from perftriage.core.history.files.series import TestSeries
from perftriage.core.lab.recipes.python import asv
from perftriage.core.lab.recipes.python.kinds import ASV, PYTEST_BENCHMARK
from perftriage.core.settings.history import FileSettings
from perftriage.core.units import NANOSECONDS, is_rate

_GITHUB = re.compile(r"(?:^|[/@])github\.com[:/]([\w.-]+/[\w.-]+?)(?:\.git)?/?$")
_RESULT_FOLDER = re.compile(
    r"\.benchmarks|BenchmarkDotNet\.Artifacts|\.?((bench|perf)\w*[-_.])?(results|history)",
    re.IGNORECASE,
)
_DEEPEST = 3
_NOT_SEARCHED = ("node_modules", "site-packages")
_PAGES = ("origin/gh-pages", "upstream/gh-pages", "gh-pages")
_PYTEST_NAME = re.compile(r"([^:]+\.py)::")
_USES_THE_FIXTURE = r"def test\w*\((.*\W)?benchmark\W"


class Published(Struct, frozen=True):
    """A file of github-action-benchmark's, which lies on a branch and not in the work tree."""

    branch: str
    path: str
    content: bytes


class Survey(Struct, frozen=True):
    clone: Path | None = None
    repo: str = ""  # on GitHub
    paths: tuple[Path, ...] = ()
    published: tuple[Published, ...] = ()
    results: Results | None = None
    recipe: str = ""
    asv_conf: Path | None = None
    benchmark_files: tuple[str, ...] = ()  # pytest's, from the clone's top

    @property
    def tests(self) -> tuple[TestSeries, ...]:
        return self.results.tests if self.results else ()

    @property
    def asv_interpreters(self) -> list[str]:
        versions = asv.read_conf(self.asv_conf).pythons if self.asv_conf else ()
        return [f"python{one}" if one[:1].isdigit() else one for one in versions]


def find_clone(folder: Path) -> Path | None:
    with suppress(InputError):
        return Git(folder).top
    return None


def github_repo(clone: Path) -> str:
    """A fork's clone calls the project `upstream`."""
    remotes = Git(clone).remotes()
    names = sorted(remotes, key=lambda name: (name != "upstream", name != "origin"))
    return next((found[1] for name in names if (found := _GITHUB.search(remotes[name]))), "")


def survey(
    clone: Path | None,
    given: Sequence[Path] = (),
    progress: Progress = no_progress,
    options: FileSettings | None = None,
) -> Survey:
    """Looks for results unless some are given. Raises InputError if those cannot be read."""
    options, paths = options or FileSettings(), [path.expanduser().resolve() for path in given]
    conf = _conf_beside(paths) or (asv.find_conf(clone) if clone else None)
    if clone and not paths:
        paths = [path for path in _candidates(clone, conf) if _holds_results(path, options)]
    published = tuple(_published(Git(clone))) if clone and not paths else ()
    with tempfile.TemporaryDirectory() as folder:
        sources = [*paths, *copy_out(published, Path(folder))]
        locate = locator(clone) if clone else None
        results = read_results(sources, options, locate, progress) if sources else None
    files = _benchmark_files(Git(clone), results.tests if results else ()) if clone else ()
    recipe = _recipe(results, conf, files) if clone else ""
    repo = github_repo(clone) if clone else ""
    return Survey(clone, repo, tuple(paths), published, results, recipe, conf, files)


def copy_out(published: Sequence[Published], folder: Path) -> list[Path]:
    paths = [folder / one.path for one in published]
    for one, path in zip(published, paths, strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(one.content)
    return paths


def series_to_try(tests: Sequence[TestSeries]) -> TestSeries | None:
    """One that still runs, has a long history, and is neither slow nor too quick to time well."""

    def fitness(test: TestSeries) -> tuple[object, ...]:
        series, latest = test.series, test.series.values[-1]
        is_timed = series.unit == NANOSECONDS or is_rate(series.unit)
        seconds = latest / 1e9 if series.unit == NANOSECONDS else 1 / latest if latest > 0 else 0
        is_handy = is_timed and 1e-6 < seconds < 0.1
        return not test.counter, series.dates[-1:], is_handy, len(series.values)

    return max(tests, key=fitness, default=None)


def _conf_beside(paths: Sequence[Path]) -> Path | None:
    """A suite may have a repository of its own, with its results in it."""
    folders = (folder for path in paths for folder in (path, *path.parents[:2]))
    confs = (folder / name for folder in folders for name in asv.CONF_NAMES)
    return next((conf for conf in confs if conf.is_file()), None)


def _candidates(clone: Path, conf: Path | None) -> list[Path]:
    found = [(conf.parent / asv.read_conf(conf).results_dir).resolve()] if conf else []
    for folder, inner, names in os.walk(clone):
        here = Path(folder)
        named = [name for name in inner if _RESULT_FOLDER.fullmatch(name)]
        found += [here / name for name in named] + [here / "data.js"] * ("data.js" in names)
        is_deep = len(here.parts) - len(clone.parts) >= _DEEPEST
        skipped = (*named, *_NOT_SEARCHED)
        inner[:] = [] if is_deep else [n for n in inner if n[0] != "." and n not in skipped]
    return sorted({path for path in found if path.exists()})


def _holds_results(path: Path, options: FileSettings) -> bool:
    with suppress(InputError):
        return bool(read_results([path], options).tests)
    return False


def _published(git: Git) -> Iterator[Published]:
    for branch in [*git.find_commits(_PAGES)][:1]:
        for path in git.answer("ls-tree", "-rz", "--name-only", branch).split("\0"):
            if Path(path).name == "data.js" and ".." not in Path(path).parts:
                content = b"".join(git.lines("cat-file", "blob", f"{branch}:{path}", online=True))
                if b"window.BENCHMARK_DATA" in content[:200]:
                    yield Published(branch, path, content)


def _benchmark_files(git: Git, tests: Sequence[TestSeries]) -> tuple[str, ...]:
    """Those that the results name, or else all that use the fixture."""
    named = {found[1] for test in tests if (found := _PYTEST_NAME.match(test.name))}
    tracked = git.answer("ls-files", "-z", "--", "*.py").split("\0") if named else []
    endings = tuple(f"/{name}" for name in named)
    files = [path for path in tracked if f"/{path}".endswith(endings)]
    files = files or git.answer("grep", "-zlE", _USES_THE_FIXTURE, "--", "*.py").split("\0")
    return tuple(filter(None, files))


def _recipe(results: Results | None, conf: Path | None, files: Sequence[str]) -> str:
    """The tool that made the results. Without results, the one that the clone is set up for."""
    if results is None:
        return ASV if conf else PYTEST_BENCHMARK if files else ""
    if ASV in results.files and conf:
        return ASV
    is_named_so = any(_PYTEST_NAME.match(test.name) for test in results.tests)
    return PYTEST_BENCHMARK if PYTEST_BENCHMARK in results.files or is_named_so else ""
