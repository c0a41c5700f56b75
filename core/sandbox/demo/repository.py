"""The demo's repositories: everyday commits, with a few planted ones that change the speed."""

import random
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from perftriage.core.clock import HOUR
from perftriage.core.git import run_isolated
from perftriage.core.sandbox.demo import places, sources
from perftriage.core.sandbox.demo.cases import CASES
from perftriage.core.sandbox.demo.plants import BENCHMARK_CHANGE, PLANTS, RUNS, Plant
from perftriage.core.sandbox.demo.sources import INFRASTRUCTURE, SourceFile
from perftriage.core.sandbox.github.commits import People

_CLASS_AND_METHOD = re.compile(r"(?:\w+\.)+(\w+)(?:<[^>]*>)?\.(\w+)(?:\(|$)")
_HOURS_BETWEEN_RUNS = 6
_FIRST_PULL = 12_001
_QUIET_RUNS = 55  # no issue looks this far back, so each of these runs has one commit
_CODING_BOT = "demo-coding-agent[bot]"
_DEPENDENCY_BOT = "demo-dependencies[bot]"
_RENAMED_AT, _PICTURE_AT = 72, 80
_GUIDE = b"# Profiling\n\nBuild in Release, then attach the profiler.\n"
_PICTURE = b"GIF89a\x01\x00\x01\x00\x00\x00\x00;"


class NewCommit(Struct, frozen=True):
    message: str
    author: str
    date: float
    files: Mapping[str, bytes | None]  # None removes the file


def create_repository(folder: Path, changes: Sequence[NewCommit]) -> list[str]:
    """The commits' hashes, oldest first. They depend on nothing but the changes."""
    folder.mkdir()
    run_isolated(folder, "init", "--quiet", "--template=")
    run_isolated(folder, "symbolic-ref", "HEAD", "refs/heads/main")
    run_isolated(folder, "fast-import", "--quiet", feed=b"".join(map(_commit, changes)))
    run_isolated(folder, "read-tree", "--reset", "-u", "HEAD")
    return run_isolated(folder, "rev-list", "--reverse", "HEAD").decode().split()


def _data(content: bytes) -> bytes:
    return b"data %d\n%s\n" % (len(content), content)


def _commit(change: NewCommit) -> bytes:
    address = change.author.removesuffix("[bot]") + "@example.invalid"
    head = (
        f"commit refs/heads/main\ncommitter {change.author} <{address}> {change.date:.0f} +0000\n"
    )
    parts = [head.encode(), _data(change.message.encode() + b"\n")]
    for path, content in change.files.items():
        if content is None:
            parts.append(f"D {path}\n".encode())
        else:
            parts += [f"M 100644 inline {path}\n".encode(), _data(content)]
    return b"".join(parts)


class LabRun(Struct, frozen=True):
    """The lab runs every benchmark at the newest commit, four times a day."""

    date: float
    commit: str
    benchmarks_commit: str


class DemoPull(Struct, frozen=True):
    number: int
    title: str
    people: People


class Repositories(Struct, frozen=True):
    runs: list[LabRun]
    pulls: list[DemoPull]
    planted: dict[Plant, str]  # to its commit


class _Edit(Struct, frozen=True):
    title: str
    people: People
    files: dict[str, bytes | None]
    plant: Plant | None = None


class _Tree:
    """The source as it stands. Each method changes it and returns the change."""

    def __init__(self) -> None:
        self._random = random.Random(7)
        self._settings = {file: file.setting for file in sources.FILES}
        self._added: dict[SourceFile, dict[str, list[str]]] = {file: {} for file in sources.FILES}
        self._edits = [
            (file, method, edit)
            for file in sources.FILES
            for method in file.methods.split()
            for edit in (sources.NATIVE_EDITS if file.is_native else sources.MANAGED_EDITS)
        ]
        self._random.shuffle(self._edits)
        self._version = 100

    def first(self) -> _Edit:
        files = {file.path: self._render(file) for file in sources.FILES}
        files |= {"docs/area-owners.md": sources.owners_file(), "docs/profiling.md": _GUIDE}
        levels = {t.test: t.level for case in CASES for t in case.traces if not t.counter}
        return _chore("Start the demo runtime", {**files, places.RUNNER: sources.runner(levels)})

    def edits_of_run(self, run: int) -> Iterator[_Edit]:
        plants = [plant for plant in PLANTS if plant.run == run]
        if run <= _QUIET_RUNS:
            before, after = (0 if plants else 1), 0
        elif plants:
            before, after = 4 - run % 3, 3  # a range worth bisecting, the culprit's place varying
        else:
            before, after = self._random.choice((1, 1, 2)), 0
        yield from (self._everyday() for _ in range(before))
        yield from map(self._plant, plants)
        yield from (self._everyday() for _ in range(after))
        if run == _RENAMED_AT:
            moved = {"docs/profiling.md": None, "docs/workflow/profiling.md": _GUIDE}
            yield _chore("Move the profiling guide under workflow", moved)
        if run == _PICTURE_AT:
            yield _chore("Add a picture to the profiling guide", {"docs/flame.gif": _PICTURE})

    def _everyday(self) -> _Edit:
        kind = self._random.random()
        if kind < 0.08:
            self._version += 1
            pin = f"<Project>\n  <Tools>1.0.{self._version}</Tools>\n</Project>\n"
            files: dict[str, bytes | None] = {"eng/common/Tools.props": pin.encode()}
            return _Edit("Update the build tools", People(_DEPENDENCY_BOT), files)
        file, method, (title, lines) = self._edits.pop()
        people = People(file.area.developer, labels=(file.area.label,))
        subject = method if file.is_native else f"{file.name}.{method}"
        if kind < 0.25:
            return _Edit(f"Add a test of {subject}", people, self._test(file, method))
        self._added[file].setdefault(method, []).append(lines)
        prefix = "JIT: " if file.area is sources.JIT else ""
        return _Edit(prefix + title.format(subject), people, {file.path: self._render(file)})

    def _test(self, file: SourceFile, method: str) -> dict[str, bytes | None]:
        name = f"{method}_{len(self._edits)}"
        text = (
            f"public class {name}\n{{\n    [Fact]\n    public void Runs() => Check({method});\n}}\n"
        )
        return {f"src/tests/Regressions/{name}.cs": text.encode()}

    def _plant(self, plant: Plant) -> _Edit:
        file, area = plant.file, plant.file.area
        self._settings[file] = plant.setting
        people = People(area.developer, labels=(area.label,))
        if plant.by_bot:
            people = People(_CODING_BOT, (_CODING_BOT, area.developer), (area.label,))
        return _Edit(plant.title, people, {file.path: self._render(file)}, plant)

    def _render(self, file: SourceFile) -> bytes | None:
        return sources.render(file, self._settings[file], self._added[file])


def _chore(title: str, files: dict[str, bytes | None]) -> _Edit:
    return _Edit(title, People(INFRASTRUCTURE.developer, labels=(INFRASTRUCTURE.label,)), files)


def create_repositories(sandbox: Path, last_run: float) -> Repositories:
    gap = _HOURS_BETWEEN_RUNS * HOUR
    dates = [last_run - (RUNS - 1 - run) * gap for run in range(RUNS)]
    tree = _Tree()
    changes: list[NewCommit] = []
    pulls: list[DemoPull] = []
    planted: dict[Plant, int] = {}
    tips = []
    for run, date in enumerate(dates):
        edits = list(tree.edits_of_run(run)) if run else [tree.first()]
        for place, edit in enumerate(edits, 1):
            earlier = (pulls[at].number for plant, at in planted.items() if _follows(edit, plant))
            title = edit.title.format(max(earlier, default=0)) if edit.plant else edit.title
            pull = DemoPull(_FIRST_PULL + 3 * len(pulls), title, edit.people)
            merged = date - gap + gap * place // len(edits)
            if edit.plant:
                planted[edit.plant] = len(changes)
            pulls.append(pull)
            changes.append(
                NewCommit(f"{title} (#{pull.number})", edit.people.author, merged, edit.files)
            )
        tips.append(len(changes) - 1)
    commits = create_repository(sandbox / places.CODE_CLONE, changes)
    old, new = create_repository(sandbox / places.BENCHMARKS_CLONE, _benchmark_changes(dates))
    runs = [
        LabRun(date, commits[tip], old if run < BENCHMARK_CHANGE else new)
        for run, (date, tip) in enumerate(zip(dates, tips, strict=True))
    ]
    return Repositories(runs, pulls, {plant: commits[at] for plant, at in planted.items()})


def _follows(edit: _Edit, earlier: Plant) -> bool:
    return edit.plant is not None and edit.plant.file == earlier.file


def _benchmarks() -> dict[str, bytes | None]:
    """A class for each that the reports name."""
    classes: dict[str, dict[str, None]] = {}
    for trace in (trace for case in CASES for trace in case.traces):
        if parts := _CLASS_AND_METHOD.match(trace.test):
            classes.setdefault(parts[1], {})[parts[2]] = None
    files: dict[str, bytes | None] = {}
    for name, methods in classes.items():
        members = (f"    [Benchmark]\n    public void {m}() => _subject.{m}();\n" for m in methods)
        text = f"public class {name}\n{{\n" + "\n".join(members) + "}\n"
        files[f"src/benchmarks/micro/{name}.cs"] = text.encode()
    del files["src/benchmarks/micro/ReadJson.cs"]  # it has a history of its own
    return files


def _benchmark_changes(dates: list[float]) -> list[NewCommit]:
    def benchmark(entries: int) -> dict[str, bytes | None]:
        text = (
            "public class ReadJson<T>\n{\n"
            f"    private readonly string _json = Payloads.Create<T>(entries: {entries});\n\n"
            "    [Benchmark]\n"
            "    public T DeserializeFromString() => JsonSerializer.Deserialize<T>(_json);\n}\n"
        )
        return {"src/benchmarks/micro/libraries/System.Text.Json/ReadJson.cs": text.encode()}

    author, changed_at = sources.JSON.developer, dates[BENCHMARK_CHANGE] - HOUR
    return [
        NewCommit(
            "Add the benchmarks (#401)", author, dates[0] - HOUR, _benchmarks() | benchmark(100)
        ),
        NewCommit("Give ReadJson a larger payload (#417)", author, changed_at, benchmark(135)),
    ]
