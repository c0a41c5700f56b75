"""A host that is one machine with a shell."""

import io
import tarfile
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from shlex import quote
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from perftriage.core.errors import LabError
from perftriage.core.lab.hosts.builds import Builds
from perftriage.core.lab.hosts.checkouts import Checkouts, Packer
from perftriage.core.lab.hosts.shell import Connection, HostShell, LocalConnection
from perftriage.core.lab.protocols import (
    Command,
    DiskFullError,
    Launch,
    Observer,
    Output,
    Platform,
    Recipe,
    Round,
    UnmeasurableError,
)
from perftriage.core.model.filing import architecture, short_sha
from perftriage.core.model.job import Build, Run
from perftriage.core.text import counted

T = TypeVar("T")

_SYSTEMS = {"Darwin": "macOS"}
_GREETING = """
for tool in git tar; do
    command -v $tool >/dev/null || {{ echo "$tool is missing" >&2; exit 1; }}
done
umask 077 && mkdir -p {root} && cd {root} || exit
[ -w . ] || {{ echo "$PWD is read-only" >&2; exit 1; }}
cpu=$({{ grep '^model name' /proc/cpuinfo || LC_ALL=C lscpu | grep '^ *Model name' ||
    sysctl -n machdep.cpu.brand_string; }} 2>/dev/null | head -n 1)
echo "${{cpu#*:}}" && pwd && uname -snm
"""
# Files that are older than the stamp are an earlier run's.
_IS_FRESH = 'is_fresh() { [ -f "$1" ] && [ -z "$(find -L ../stamp -newer "$1")" ]; }'
# A file's time can equal the stamp's, or lie in the future.
_BEFORE_RUN = """
touch ../stamp || exit
for file in $pattern; do ! is_fresh "$file" || touch -t 200001010000 -- "$file" || exit; done
"""
# Some tools add to a file that is there, or refuse to replace it, so untracked ones are removed.
_AFTER_RUN = """
set --
for file in $pattern; do ! is_fresh "$file" || set -- "$@" "$file"; done
[ $# = 0 ] || COPYFILE_DISABLE=1 tar -chf - -- "$@" || exit
checkout=$(pwd -P)
for file; do
    case $(cd -- "$(dirname -- "$file")" >/dev/null && pwd -P)/ in
    "$checkout"/*) git ls-files --error-unmatch -- "$file" >/dev/null 2>&1 || rm -f -- "$file" ;;
    esac
done
"""


class HostLimits(Struct, frozen=True):
    build_seconds: float
    run_seconds: float
    cache_gb: float


class Folder:
    """A commit's Workspace: a folder on the host."""

    def __init__(self, shell: HostShell, folder: str, platform: Platform, timeout: float) -> None:
        self.folder = folder
        self.platform = platform
        self._shell = shell
        self._timeout = timeout

    def run(self, command: Command, activity: str = "") -> Output:
        if command.results:
            self._with_results(command.results, _BEFORE_RUN)
        output = self._shell.execute(command, self.folder, self._timeout, activity)
        if output.ran_out_of_space:
            raise _disk_full(self._shell)
        if not command.results:
            return output
        return replace(output, files=_unpack(self._with_results(command.results, _AFTER_RUN)))

    def put(self, source: Path, name: str) -> None:
        with source.open("rb") as file:
            self._shell.ask(f"cat >{quote(f'{self.folder}/{name}')}", file)

    def _with_results(self, pattern: str, script: str) -> bytes:
        return self._shell.ask(
            f"cd {quote(self.folder)} || exit\nIFS= pattern={quote(pattern)}\n{_IS_FRESH}{script}"
        )


def _unpack(archive: bytes) -> dict[str, bytes]:
    if not archive:
        return {}
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        contents = ((member.name, files.extractfile(member)) for member in files)
        return {name: file.read() for name, file in contents if file is not None}


def _disk_full(shell: HostShell) -> DiskFullError:
    return DiskFullError(
        f"A disk on {shell.connection.name} is full. Free some space there, then resume."
    )


class ShellHost:
    """Builds and runs commits in a shell. It keeps them in `root`, which may start with `~/`."""

    min_round = 1
    warms_up = True

    def __init__(
        self,
        connection: Connection,
        root: str,
        clone: str,
        limits: HostLimits,
        token: str,
        observer: Observer,
    ) -> None:
        self.shell = HostShell(connection, token, observer)
        self._root = root
        self._packer = Packer(clone) if clone else None
        self._limits = limits
        self._observer = observer
        self._platform = Platform("", "")
        self._cold: set[str] = set()  # built here, and not launched yet

    def open(self) -> Platform:
        self.cancel()
        in_home = self._root == "~" or self._root.startswith("~/")
        root = f'"$HOME"/{quote(self._root[2:])}' if in_home else quote(self._root)
        answer = self.shell.ask(_GREETING.format(root=root)).decode(errors="replace")
        processor, self._root, description = answer.splitlines()[-3:]
        system, *name, arch = description.split()
        model = " ".join(processor.split()).strip("-")  # lscpu's word for an unknown one
        system = _SYSTEMS.get(system, system)
        self._platform = Platform(system, architecture(arch), " ".join(name), model)
        return self._platform

    def built(self, recipe: Recipe) -> Collection[str]:
        return self._builds().ready(recipe)

    def measure(self, recipe: Recipe, round_: Round) -> None:
        with self.reserve(recipe, round_.commits) as workspaces:
            places = [p for p in round_.places(self._platform.machine) if p.commit in workspaces]
            # A new build is run once for its caches' sake, at a position that no round has.
            cold = {p.commit: replace(p, position=-1 - p.position, warm_up=True) for p in places}
            warm_ups = [place for place in cold.values() if place.commit in self._cold]
            failed: set[str] = set()
            for launch in recipe.launches([*warm_ups, *places], self._observer):
                if launch.place.commit in failed:
                    continue
                run = self._with_room(partial(self._launch, recipe, launch), recipe, round_.commits)
                self._cold.discard(run.commit)
                unsampled = replace(run, value=None, unit=None, readings=())
                self._observer.ran(unsampled if run.warm_up else run)
                if run.problem:
                    failed.add(run.commit)

    @contextmanager
    def reserve(self, recipe: Recipe, commits: Sequence[str]) -> Iterator[dict[str, Folder]]:
        """The machine to ourselves, and a workspace for each commit that could be built."""
        builds = self._builds()
        with self.shell.turn():
            missing = builds.use(recipe, commits)
            failed = []
            for commit in missing:
                builds.make_room(recipe, commits)
                build = self._with_room(partial(self._build, recipe, commit), recipe, commits)
                self._observer.built(build)
                if build.problem:
                    failed.append(commit)
            if missing:
                builds.trim(recipe, commits)
            yield {
                commit: self._workspace(recipe, commit, self._limits.run_seconds)
                for commit in commits
                if commit not in failed
            }

    def drop_builds(self, recipe: Recipe, commits: Collection[str]) -> None:
        builds = self._builds()
        with self.shell.turn():
            for commit in builds.ready(recipe).intersection(commits):
                builds.abandon(recipe, commit)

    def cancel(self) -> None:
        self.shell.connection.connect(self._observer)
        self.shell.sweep()

    def close(self) -> None:
        self.shell.connection.close()

    def _with_room(self, work: Callable[[], T], recipe: Recipe, in_use: Collection[str]) -> T:
        """Repeats work that a full disk stopped, for as long as there are old builds to drop."""
        while True:
            try:
                return work()
            except DiskFullError as error:
                if error.own_folder and not self._shares_disk_with(error.own_folder):
                    raise
                if not (dropped := self._builds().drop_older_half(recipe, in_use)):
                    raise
                self._observer.log(f"The disk was full. Dropped {counted(dropped, 'old build')}.")

    def _shares_disk_with(self, folder: str) -> bool:
        is_here = isinstance(self.shell.connection, LocalConnection)
        return is_here and Path(folder).stat().st_dev == Path(self._root).stat().st_dev

    def _require_space(self) -> None:
        """Not every tool says so when it cannot write, and some scripts go on regardless."""
        if self._builds().is_full():
            raise _disk_full(self.shell)

    def _launch(self, recipe: Recipe, launch: Launch) -> Run:
        place = launch.place
        activity = f"{'Warming up' if place.warm_up else 'Running'} {short_sha(place.commit)}"
        seconds = self._limits.run_seconds + launch.extra_seconds
        output = self._workspace(recipe, place.commit, seconds).run(launch.command, activity)
        run = recipe.read_launch(place, output, self._observer)
        if run.problem:
            self._require_space()
        return run

    def _build(self, recipe: Recipe, commit: str) -> Build:
        builds, started = self._builds(), time.monotonic()
        self._observer.doing(f"Building {short_sha(commit)}")
        try:
            builds.begin(recipe, commit)
            problem = self._try_to_build(recipe, commit)
            self._require_space()
            (builds.abandon if problem else builds.keep)(recipe, commit)
        except DiskFullError:
            builds.abandon(recipe, commit)
            raise
        if not problem:
            self._cold.add(commit)
        return Build(commit, time.monotonic() - started, problem)

    def _try_to_build(self, recipe: Recipe, commit: str) -> str:
        """Returns why it failed, or ""."""
        workspace = self._workspace(recipe, commit, self._limits.build_seconds)
        try:
            if recipe.needs_checkout:
                workspace.run(self._checkouts().command(commit)).require_success("the checkout")
            recipe.build(commit, workspace, self._observer)
        except UnmeasurableError as error:
            return str(error)
        return ""

    def _workspace(self, recipe: Recipe, commit: str, timeout: float) -> Folder:
        return Folder(self.shell, self._builds().folder(recipe, commit), self._platform, timeout)

    def _builds(self) -> Builds:
        return Builds(self.shell, self._root, self._platform, self._limits.cache_gb)

    def _checkouts(self) -> Checkouts:
        if self._packer is None:
            raise LabError("There is no clone to build from. Set [code] clone in config.toml.")
        return Checkouts(self.shell, self._root, self._packer)
