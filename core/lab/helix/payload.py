"""A round as a work item's files, and the outputs that come back from it."""

import io
import math
import shlex
import tarfile
import tempfile
import uuid
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from gzip import BadGzipFile
from pathlib import Path
from typing import IO

from perftriage.core.lab.hosts.checkouts import Packer
from perftriage.core.lab.hosts.host import HostLimits
from perftriage.core.lab.protocols import Command, Launch, Output, Platform
from perftriage.core.secret import Secret

COMMAND = "sh run.sh"
RESULTS = "perftriage-results.tar.gz"

_INIT = 'git -c init.defaultBranch=main init -q --template= --object-format="$FORMAT"'
_PACK = ".git/sent.pack"
_UNPACK = f"git index-pack --stdin <{_PACK} >/dev/null && rm {_PACK}"
_CHECKOUT = 'git -c core.hooksPath=/dev/null checkout -q -B "$TRUNK" $COMMIT'


class Preparation:
    """A Workspace that only notes what a build asks for, since there is no machine yet."""

    folder = "."

    def __init__(self, platform: Platform, upload: Callable[[IO[bytes]], Secret]) -> None:
        self.platform = platform
        self.commands: list[Command] = []
        self.uploads: list[Secret] = []
        self._upload = upload

    def run(self, command: Command) -> Output:
        self.commands.append(command)
        return Output(0)

    def put(self, source: Path, name: str) -> None:
        entry = uuid.uuid4().hex
        with tempfile.TemporaryFile() as zipped:
            with zipfile.ZipFile(zipped, "w", strict_timestamps=False) as archive:
                archive.write(source, entry)
            self.uploads.append(self._upload(zipped))
        self.run(Command(f'cp "$HELIX_CORRELATION_PAYLOAD/{entry}" {shlex.quote(name)}'))

    def check_out(self, clone: str, commit: str) -> None:
        """With its tags and the commits that lead to them, but none of their files."""
        packer = Packer(clone)
        self.run(Command(_INIT, {"FORMAT": "sha256" if len(commit) == 64 else "sha1"}))
        self._put_pack(partial(packer.write, commit, (), old_files=False))
        if tags := packer.tags(commit):
            self._put_pack(partial(packer.write_tags, [sha for sha, _ in tags]))
        self._put_lines(".git/packed-refs", [f"{sha} {ref}" for sha, ref in tags])
        self._put_lines(".git/shallow", packer.git.shallow_ends)
        self.run(Command(_CHECKOUT, {"COMMIT": commit, "TRUNK": packer.trunk}))

    def _put_pack(self, write: Callable[[IO[bytes]], bool]) -> None:
        with tempfile.NamedTemporaryFile() as pack:
            if write(pack):
                self.put(Path(pack.name), _PACK)
                self.run(Command(_UNPACK))

    def _put_lines(self, name: str, lines: Sequence[str]) -> None:
        if lines:
            with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
                print(*lines, sep="\n", file=file, flush=True)
                self.put(Path(file.name), name)


def build_step(commit: str) -> str:
    return f"build-{commit}"


def run_step(position: int) -> str:
    return f"launch-{position}"


def pack(
    builds: Mapping[str, Preparation], launches: Sequence[Launch], limits: HostLimits
) -> IO[bytes]:
    """Zips a round's steps. Every build comes first, so that none disturbs a run."""
    steps = [
        (build_step(commit), commit, limits.build_seconds, build.commands, "")
        for commit, build in builds.items()
    ]
    for launch in launches:
        place, run = launch.place, launch.command
        seconds = limits.run_seconds + launch.extra_seconds
        steps.append((run_step(place.position), place.commit, seconds, [run], run.results))
    script = [Path(__file__).with_name("work_item.sh").read_text(encoding="utf-8")]
    zipped = io.BytesIO()
    with zipfile.ZipFile(zipped, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, commit, seconds, commands, results in steps:
            lines = "".join(f"{_line(command)} || exit\n" for command in commands)
            archive.writestr(f"steps/{name}", lines.encode(errors="replace"))
            script.append(shlex.join(["step", name, commit, str(math.ceil(seconds)), results]))
        archive.writestr("run.sh", "\n".join([*script, f"finish {RESULTS}\n"]))
    return zipped


def _line(command: Command) -> str:
    words = [f"{name}={value}".replace("\0", "") for name, value in command.env.items()]
    return shlex.join(["env", *words, "sh", "-c", command.script])


def unpack(results: bytes, redact: Callable[[str], str]) -> dict[str, Output]:
    """Each step's output by its name; none if it is damaged. Nothing is written to the disk."""
    steps: dict[str, dict[str, bytes]] = defaultdict(dict)
    try:
        with tarfile.open(fileobj=io.BytesIO(results)) as archive:
            for member in archive:
                if member.isfile() and (file := archive.extractfile(member)):
                    step, _, name = member.name.removeprefix("./").partition("/")
                    steps[step][name] = file.read()
        return {step: _output(files, redact) for step, files in steps.items()}
    except (tarfile.TarError, EOFError, zlib.error, BadGzipFile, KeyError, ValueError):
        return {}


def _output(files: dict[str, bytes], redact: Callable[[str], str]) -> Output:
    status, nanoseconds = files.pop("status").split()
    out, err = (redact(files.pop(name).decode(errors="replace")) for name in ("stdout", "stderr"))
    ending = None if status == b"timeout" else int(status)
    return Output(ending, out, err, int(nanoseconds) / 1e9, files)
