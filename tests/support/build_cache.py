"""A Build Cache Service, and a dotnet/performance whose scripts take the real ones' arguments."""

import io
import re
import tarfile

import httpx

from tests.support.lab import git

_CHUNK = 64 * 1024
_ARCHIVE = re.compile(
    r"/buildArtifacts/(\w{40})/coreclr_(\w+)_linux/BuildArtifacts_linux_\2_Release_coreclr\.tar\.gz"
)

# A "runtime" prints its speed. MACHINE_FACTOR is how much slower the machine is.
CORERUN = '#!/bin/sh\ncat "${0%/*}/speed"\n'

_BENCHMARKS_CI = r"""
import argparse, csv, json, os, re, subprocess, sys

parser = argparse.ArgumentParser(allow_abbrev=False)
for name in ("-f", "--corerun", "--bdn-artifacts"):
    parser.add_argument(name, required=True)
parser.add_argument("--filter", nargs="+", required=True)
parser.add_argument("--run-only", action="store_true")
parser.add_argument("--bdn-arguments", type=lambda row: next(csv.reader([row], delimiter=" ")))
args = parser.parse_args()
assert os.path.isabs(args.bdn_artifacts)
with open(CALLS, "a") as calls:
    print(json.dumps(["ci", *sys.argv[1:]]), file=calls)
if args.run_only and not os.path.exists("compiled.dll"):
    sys.exit("The benchmarks were never compiled")
open("compiled.dll", "w").close()

globs = [re.escape(glob).replace(r"\*", ".*").replace(r"\?", ".") for glob in args.filter]
words = args.bdn_arguments or []
pairs = words[words.index("--envVars") + 1 :] if "--envVars" in words else []
variables = {**os.environ, **dict(pair.split(":", 1) for pair in pairs)}
if "--keepFiles" in words:
    os.mkdir(os.path.dirname(args.corerun) + "/../0f8fad5b-d9cb-469f-a165-70867728950e")
speed = float(subprocess.check_output([args.corerun], env=variables))
speed *= float(variables.get("FACTOR", "1").split()[0])
speed *= float(os.getenv("MACHINE_FACTOR", 1))
found = [
    {"FullName": name, "Statistics": {"Mean": speed * weight} if weight else None}
    for name, weight in BENCHMARKS.items()
    if any(re.fullmatch(g, n, re.I) for g in globs for n in (name, name.partition("(")[0]))
]
if found:
    os.makedirs(args.bdn_artifacts + "/results")
    path = args.bdn_artifacts + "/results/Demo-report-full.json"
    with open(path, "w", encoding="utf-8-sig") as report:
        json.dump({"Benchmarks": found}, report)
sys.exit(0 if found and all(entry["Statistics"] for entry in found) else 1)
"""

_BENCHMARKS_LOCAL = r"""
import argparse, json, os, shutil, subprocess, sys

parser = argparse.ArgumentParser(allow_abbrev=False)
for name in ("--commits", "--run-types", "-f", "--repo-storage-path", "--artifact-storage-path"):
    parser.add_argument(name, required=True)
for name in ("--build-only", "--allow-non-admin-execution"):
    parser.add_argument(name, action="store_true", required=True)
args = parser.parse_args()
assert os.path.basename(os.getcwd()) == "scripts" and os.path.isabs(args.repo_storage_path)
with open(CALLS, "a") as calls:
    print(json.dumps(["local", *sys.argv[1:]]), file=calls)

runtime = args.repo_storage_path + "/runtime"
subprocess.check_call(["git", "-C", runtime, "fetch", "-q", "origin"])
subprocess.check_call(["git", "-C", runtime, "checkout", "-q", "-f", args.commits])
if "broken" in open(runtime + "/speed").read():
    sys.exit("error CS1002: ; expected")
root = f"{args.artifact_storage_path}/{args.run_types}-{args.commits}-linux-x64/Core_Root"
os.makedirs(root)
shutil.copy(runtime + "/speed", root)
with open(root + "/corerun", "w") as corerun:
    corerun.write(CORERUN)
os.chmod(root + "/corerun", 0o755)
"""


def make_benchmarks(folder, benchmarks, calls):
    """`benchmarks` maps a full name to its cost; None fails. Each call is noted in `calls`."""
    (folder / "scripts").mkdir(parents=True, exist_ok=True)
    constants = f"CALLS = {str(calls)!r}\nBENCHMARKS = {benchmarks!r}\nCORERUN = {CORERUN!r}\n"
    (folder / "scripts/benchmarks_ci.py").write_text(constants + _BENCHMARKS_CI)
    (folder / "scripts/benchmarks_local.py").write_text(constants + _BENCHMARKS_LOCAL)
    git(folder, "init", "-q", "-b", "main")
    git(folder, "add", ".")
    git(folder, "commit", "-q", "-m", "Change the benchmarks")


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


def artifacts(speed, arch):
    """A runtime's artifacts/bin, in which only the right order of folders gives this speed."""
    return {
        f"coreclr/linux.{arch}.Release/corerun": CORERUN,
        f"native/net11.0-linux-Release-{arch}/speed": str(speed),
        f"runtime/net11.0-linux-Release-{arch}/speed": "1",
    }


class FakeBuildCache(httpx.BaseTransport):
    def __init__(self):
        self.archives = {}
        self.requests = []
        self.outages = 0

    def publish(self, commit, speed, arch):
        self.archives[commit, arch] = make_archive(artifacts(speed, arch))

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
