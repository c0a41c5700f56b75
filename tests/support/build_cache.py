"""A Build Cache Service, whose runtimes are shell scripts."""

import io
import re
import tarfile

import httpx

_CHUNK = 64 * 1024
_ARCHIVE = re.compile(
    r"/buildArtifacts/(\w{40})/([a-z]+)_(\w+)_linux/BuildArtifacts_linux_\3_Release_\2\.tar\.gz"
)

# A "runtime" tells its program its speed, the factor that an experiment gave it, and what it is.
CORERUN = """#!/bin/sh
read -r speed <"${0%/*}/speed"
read -r engine <"${0%/*}/engine"
case $speed in crashes) exit 134 ;; hangs) exec sleep 600 ;; esac
RUNTIME="$speed ${FACTOR:-1} $engine $MONO_ENV_OPTIONS ${DOTNET_TieredPGO:+pgo=$DOTNET_TieredPGO} \\
    ${DOTNET_ReadyToRun:+r2r=$DOTNET_ReadyToRun}" exec sh "$@"
"""


def link(target, kind=tarfile.SYMTYPE):
    entry = tarfile.TarInfo()
    entry.type, entry.linkname = kind, target
    return entry


def make_archive(entries):
    """`entries` maps a name to its text, or to a link."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, content in entries.items():
            is_text = isinstance(content, str)
            entry, data = (tarfile.TarInfo(), content.encode()) if is_text else (content, b"")
            entry.name, entry.size = name, len(data)
            archive.addfile(entry, io.BytesIO(data))
    return packed.getvalue()


def artifacts(speed, arch, kind, version="11.0"):
    """A runtime's artifacts/bin, in which only the right folders give this speed and engine."""
    coreclr, libraries = f"coreclr/linux.{arch}.Release", f"net{version}-linux-Release-{arch}"
    files = {
        f"{coreclr}/corerun": CORERUN,
        f"{coreclr}/engine": "coreclr",
        f"native/{libraries}/speed": str(speed) if kind == "coreclr" else "1",
        f"runtime/{libraries}/speed": "1",
        f"runtime/{libraries}/System.Runtime.dll": f"MZ\0.NETCoreApp,Version=v{version}\0",
    }
    if kind == "mono":
        testhost = f"testhost/{libraries}/shared/Microsoft.NETCore.App/11.0.0"
        files |= {f"{testhost}/speed": str(speed), f"{testhost}/engine": "mono"}
        files[f"{testhost}/System.Runtime.dll"] = f".NETCoreApp,Version=v{version}"
    return files


class FakeBuildCache(httpx.BaseTransport):
    def __init__(self):
        self.archives = {}
        self.requests = []
        self.outages = 0

    def publish(self, commit, speed, arch, kind="coreclr", version="11.0"):
        self.archives[commit, kind, arch] = make_archive(artifacts(speed, arch, kind, version))

    def asked(self, method):
        paths = (request.url.path for request in self.requests if request.method == method)
        return [match[1] for match in map(_ARCHIVE.fullmatch, paths) if match]

    def handle_request(self, request):
        self.requests.append(request)
        if self.outages:
            self.outages -= 1
            return httpx.Response(503)
        match = _ARCHIVE.fullmatch(request.url.path)
        content = self.archives.get(match.groups()) if match else None
        if request.url.path == "/latest/main/latestBuilds.json":
            content = b'{"branch_name": "main"}'
        if content is None:
            return httpx.Response(404)
        starts = range(0, len(content), _CHUNK) if request.method == "GET" else ()
        chunks = (content[start : start + _CHUNK] for start in starts)
        return httpx.Response(200, headers={"Content-Length": str(len(content))}, content=chunks)
