"""A host that is one machine with a shell."""

import io
import tarfile
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from shlex import quote

from msgspec import Struct
from msgspec.structs import replace

from perftriage.core.errors import LabError
from perftriage.core.lab.hosts.builds import Builds
from perftriage.core.lab.hosts.checkouts import Checkouts, Packer
from perftriage.core.lab.hosts.shell import Connection, HostShell
from perftriage.core.lab.protocols import (
    Command,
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

    def run(self, command: Command) -> Output:
        if not command.results:
            return self._shell.execute(command, self.folder, self._timeout)
        self._with_results(command.results, _BEFORE_RUN)
        output = self._shell.execute(command, self.folder, self._timeout)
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


def _activity(places: Sequence[Run]) -> str:
    commits = ", ".join(dict.fromkeys(short_sha(place.commit) for place in places))
    if len(places) > 1:
        return f"Making {len(places)} runs of {commits}"
    return f"{'Warming up' if places[0].warm_up else 'Running'} {commits}"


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
                if failed.isdisjoint(place.commit for place in launch.places):
                    failed |= self._launch(recipe, launch)

    @contextmanager
    def reserve(self, recipe: Recipe, commits: Sequence[str]) -> Iterator[dict[str, Folder]]:
        """The machine to ourselves, and a workspace for each commit that could be built."""
        builds = self._builds()
        with self.shell.turn():
            missing = builds.use(recipe, commits)
            failed = [commit for commit in missing if not self._build(recipe, commit)]
            if missing:
                builds.trim(recipe, commits)
            yield {
                commit: self._workspace(recipe, commit, self._limits.run_seconds)
                for commit in commits
                if commit not in failed
            }

    def cancel(self) -> None:
        self.shell.connection.connect(self._observer)
        self.shell.sweep()

    def close(self) -> None:
        self.shell.connection.close()

    def _launch(self, recipe: Recipe, launch: Launch) -> set[str]:
        """Reports its runs, and returns the commits that failed."""
        self._observer.doing(_activity(launch.places))
        seconds = self._limits.run_seconds * launch.processes
        output = self._workspace(recipe, launch.places[0].commit, seconds).run(launch.command)
        runs = recipe.read_launch(launch.places, output, self._observer)
        for run in runs:
            self._cold.discard(run.commit)
            unsampled = replace(run, value=None, unit=None, readings=())
            self._observer.ran(unsampled if run.warm_up else run)
        return {run.commit for run in runs if run.problem}

    def _build(self, recipe: Recipe, commit: str) -> bool:
        builds, started, problem = self._builds(), time.monotonic(), ""
        self._observer.doing(f"Building {short_sha(commit)}")
        builds.begin(recipe, commit)
        workspace = self._workspace(recipe, commit, self._limits.build_seconds)
        try:
            if recipe.needs_checkout:
                workspace.run(self._checkouts().command(commit)).require_success("the checkout")
            recipe.build(commit, workspace, self._observer)
        except UnmeasurableError as error:
            problem = str(error)
            builds.abandon(recipe, commit)
        else:
            builds.keep(recipe, commit)
            self._cold.add(commit)
        self._observer.built(Build(commit, time.monotonic() - started, problem))
        return not problem

    def _workspace(self, recipe: Recipe, commit: str, timeout: float) -> Folder:
        return Folder(self.shell, self._builds().folder(recipe, commit), self._platform, timeout)

    def _builds(self) -> Builds:
        return Builds(self.shell, self._root, self._platform, self._limits.cache_gb)

    def _checkouts(self) -> Checkouts:
        if self._packer is None:
            raise LabError("There is no clone to build from. Set [code] clone in config.toml.")
        return Checkouts(self.shell, self._root, self._packer)
