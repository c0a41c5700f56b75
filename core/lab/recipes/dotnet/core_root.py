"""From the build cache's archive, which is the runtime's artifacts/bin, to a Core_Root.

The archive itself is never unpacked. Its files are copied into a new one that holds only plain
files under plain names, so that no host's tar can be led outside the folder.
"""

import posixpath
import re
import tarfile
import zlib
from collections.abc import Callable, Mapping
from gzip import BadGzipFile
from typing import IO

from perftriage.core.lab.protocols import UnmeasurableError
from perftriage.core.settings.lab import Archive

_RUNNER = "corerun"
_LARGEST_GB = 16
_LONGEST_CHAIN = 8


def assemble(
    archive: IO[bytes], kind: Archive, arch: str, into: IO[bytes], check: Callable[[], None]
) -> None:
    """Writes Core_Root/ as a .tar.gz. Raises UnmeasurableError."""
    archive.seek(0)
    try:
        with tarfile.open(fileobj=archive) as source:
            members = {}
            for member in source:
                check()
                members[_inside(member.name, member.name)] = member
            _copy(source, _merged(members, kind, arch), into, check)
    except (tarfile.TarError, EOFError, zlib.error, BadGzipFile) as error:
        raise UnmeasurableError("its cached build is not a whole .tar.gz archive") from error


def _merged(
    members: Mapping[str, tarfile.TarInfo], kind: Archive, arch: str
) -> dict[str, tarfile.TarInfo]:
    """A later folder's files replace an earlier one's."""
    coreclr = f"coreclr/linux.{arch}.Release/"
    if kind == "mono":
        # Mono's library bears CoreCLR's name, so nothing but the runner may come from there.
        prefixes = [_mono_folder(members, arch), f"{coreclr}{_RUNNER}"]
    else:
        libraries = _libraries(members, "runtime", arch)
        prefixes = [f"runtime/{libraries}/", f"native/{libraries}/", coreclr]
    files = {
        name[prefix.rindex("/") + 1 :]: file
        for prefix in prefixes
        for name in members
        if name.startswith(prefix) and (file := _file_behind(name, members))
    }
    if _RUNNER not in files:
        raise UnmeasurableError(f"its cached build has no {coreclr}{_RUNNER}")
    if sum(file.size for file in files.values()) > _LARGEST_GB * 1024**3:
        raise UnmeasurableError(f"its cached build unpacks to over {_LARGEST_GB} GB")
    return files


def _libraries(members: Mapping[str, tarfile.TarInfo], parent: str, arch: str) -> str:
    """The folder of the commit's own framework, which may not be the benchmarks'."""
    folder = re.compile(rf"{parent}/(net(\d{{1,3}})\.\d-linux-Release-{re.escape(arch)})/")
    found = {(int(match[2]), match[1]) for name in members if (match := folder.match(name))}
    if not found:
        raise UnmeasurableError(f"its cached build has no {parent}/net*-linux-Release-{arch}")
    return max(found)[1]


def _mono_folder(members: Mapping[str, tarfile.TarInfo], arch: str) -> str:
    shared = f"testhost/{_libraries(members, 'testhost', arch)}/shared/Microsoft.NETCore.App/"
    folder = re.compile(rf"{re.escape(shared)}[^/]+/")
    found = {match[0] for name in members if (match := folder.match(name))}
    if len(found) != 1:
        raise UnmeasurableError(f"its cached build has {len(found)} versions in {shared}")
    return found.pop()


def _file_behind(name: str, members: Mapping[str, tarfile.TarInfo]) -> tarfile.TarInfo | None:
    """Follows links within the archive. None for folders, devices and links that lead nowhere."""
    for _ in range(_LONGEST_CHAIN):
        member = members.get(name)
        if member is None or not (member.issym() or member.islnk()):
            return member if member and member.isfile() else None
        start = posixpath.dirname(name) if member.issym() else ""
        name = _inside(posixpath.join(start, member.linkname), member.name)
    return None


def _inside(path: str, entry: str) -> str:
    plain = posixpath.normpath(path)
    if plain.partition("/")[0] in ("", ".."):
        raise UnmeasurableError(f"its cached build leads outside its folder, at {entry[:80]!r}")
    return plain


def _copy(
    source: tarfile.TarFile,
    files: Mapping[str, tarfile.TarInfo],
    into: IO[bytes],
    check: Callable[[], None],
) -> None:
    written: dict[int, str] = {}
    runner = files[_RUNNER]
    with tarfile.open(fileobj=into, mode="w:gz", compresslevel=1) as target:
        # In the archive's order, because each step back decompresses it from the start.
        for name, file in sorted(files.items(), key=lambda entry: entry[1].offset):
            check()
            copy = tarfile.TarInfo(f"Core_Root/{name}")
            copy.mode = 0o755 if file is runner or file.mode & 0o111 else 0o644
            copy.mtime = file.mtime
            if file.offset in written:
                copy.type, copy.linkname = tarfile.LNKTYPE, written[file.offset]
                target.addfile(copy)
            else:
                copy.size, written[file.offset] = file.size, copy.name
                target.addfile(copy, source.extractfile(file))
    into.flush()
