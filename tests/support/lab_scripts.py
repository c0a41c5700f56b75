"""A dotnet/performance whose scripts take the real ones' arguments, with BenchmarkDotNet inside.

Each install, build, launch and process is noted in a file of calls. So is each wish to kill
every dotnet process, which is never carried out.
"""

from tests.support.build_cache import CORERUN
from tests.support.lab import git

_DOTNET = r"""
import json, os, shutil, subprocess

def note(*call):
    with open(CALLS, "a") as calls:
        print(json.dumps(call), file=calls)

def kill_all():
    # Only looked up and noted, never run. `which` finds what the real script's shell would.
    note("kill", shutil.which("killall"))

def shutdown_server(verbose):
    note("shutdown")
    kill_all()  # the shutdown always fails

def install(folder, versions):
    # The channel has a new build every time that it is asked.
    count = sum(json.loads(line)[0] == "install" for line in open(CALLS))
    version = versions[0] if versions else f"11.0.100-preview.{count + 1}"
    note("install", version)
    shutil.rmtree(folder, ignore_errors=True)
    os.makedirs(f"{folder}/sdk/{version}")
    open(f"{folder}/dotnet", "w").close()
"""

_BENCHMARKS_CI = r"""
import argparse, csv, json, os, re, shutil, subprocess, sys, uuid
import dotnet

parser = argparse.ArgumentParser(allow_abbrev=False)
parser.add_argument("-f", required=True)
for name in ("--bdn-artifacts", "--dotnet-path"):
    parser.add_argument(name)
for name in ("--filter", "--corerun", "--dotnet-versions"):
    parser.add_argument(name, nargs="+")
for name in ("--run-only", "--build-only"):
    parser.add_argument(name, action="store_true")
parser.add_argument("--bdn-arguments", type=lambda row: next(csv.reader([row], delimiter=" ")))
args = parser.parse_args()
root = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
dotnet.note("script", *sys.argv[1:])
sdk = args.dotnet_path or root + "/tools/dotnet/x64"
if not args.dotnet_path:
    dotnet.install(sdk, args.dotnet_versions)
assert os.path.isfile(sdk + "/dotnet")
flavour = os.getenv("EnableRuntimeAsync", "")
if not args.run_only:
    dotnet.note("build", flavour)
    with open(root + "/compiled.dll", "w") as compiled:
        compiled.write(flavour)
if args.build_only:
    sys.exit()
assert open(root + "/compiled.dll").read() == flavour and os.path.isabs(args.bdn_artifacts)

parser = argparse.ArgumentParser(allow_abbrev=False)
parser.add_argument("--keepFiles", action="store_true")
parser.add_argument("--launchCount", type=int, default=1)
for name in ("--envVars", "--anyCategories", "--category-exclusion-filter"):
    parser.add_argument(name, nargs="+", default=[])
bdn = parser.parse_args(args.bdn_arguments or [])
dotnet.note("launch", *os.listdir(sdk + "/sdk"), *sys.argv[1:])
variables = {**os.environ, **dict(pair.split(":", 1) for pair in bdn.envVars)}
globs = [re.escape(glob).replace(r"\*", ".*").replace(r"\?", ".") for glob in args.filter]
names = [
    name for name in BENCHMARKS
    if any(re.fullmatch(g, n, re.I) for g in globs for n in (name, name.partition("(")[0]))
]

(source,) = map(os.path.dirname, args.corerun)
copy = shutil.copytree(source, f"{os.path.dirname(source)}/{uuid.uuid4()}")
found = []
for number, name in enumerate(names):
    rows, size = [], None
    for index in range(1, bdn.launchCount + 1):
        words = ["Demo.dll", "--benchmarkName", name, "--job", "A", "--benchmarkId", str(number)]
        done = subprocess.run([copy + "/corerun", *words], env=variables, stdout=subprocess.PIPE)
        if done.returncode or not BENCHMARKS[name]:
            break
        speed, factor, *said = done.stdout.decode().split()
        dotnet.note("process", name, float(speed), *said)
        time = float(speed) * float(factor) * BENCHMARKS[name]
        time *= float(os.getenv("MACHINE_FACTOR", 1))
        size = float(speed)  # only the last process's is reported
        row = {"IterationMode": "Workload", "LaunchIndex": index, "Operations": 4}
        rows += [{**row, "IterationStage": "Warmup", "Nanoseconds": 9e9}]
        rows += [{**row, "IterationStage": "Result", "Nanoseconds": 4 * time}]
    times = [row["Nanoseconds"] / 4 for row in rows[1::2]]
    found.append({
        "FullName": name,
        "Statistics": {"Mean": sum(times) / len(times)} if times else None,
        "Memory": {"BytesAllocatedPerOperation": size},
        "Measurements": rows,
    })
if not bdn.keepFiles:
    shutil.rmtree(copy)
if found:
    os.makedirs(args.bdn_artifacts + "/results", exist_ok=True)
    path = args.bdn_artifacts + "/results/Demo-report-full.json"
    with open(path, "w", encoding="utf-8-sig") as report:
        json.dump({"Benchmarks": found}, report)
dotnet.shutdown_server(False)
sys.exit(0 if found and all(len(e["Measurements"]) == 2 * bdn.launchCount for e in found) else 1)
"""

_BENCHMARKS_LOCAL = r"""
import argparse, os, shutil, subprocess, sys
import dotnet

parser = argparse.ArgumentParser(allow_abbrev=False)
for name in ("--commits", "--run-types", "-f", "--repo-storage-path", "--artifact-storage-path"):
    parser.add_argument(name, required=True)
for name in ("--build-only", "--allow-non-admin-execution"):
    parser.add_argument(name, action="store_true", required=True)
args = parser.parse_args()
assert os.path.basename(os.getcwd()) == "scripts" and os.path.isabs(args.repo_storage_path)
dotnet.note("local", *sys.argv[1:])
dotnet.kill_all()  # as its older versions do unasked

runtime = args.repo_storage_path + "/runtime"
subprocess.check_call(["git", "-C", runtime, "fetch", "-q", "origin"])
subprocess.check_call(["git", "-C", runtime, "checkout", "-q", "-f", args.commits])
if "broken" in open(runtime + "/speed").read():
    sys.exit("error CS1002: ; expected")
is_mono = {"CoreRun": False, "MonoJIT": True}[args.run_types]
root = f"{args.artifact_storage_path}/{args.run_types}-{args.commits}-linux-x64/"
root += "dotnet_mono/shared/Microsoft.NETCore.App/11.0.0" if is_mono else "Core_Root"
os.makedirs(root)
shutil.copy(runtime + "/speed", root)
for name, text in (("corerun", CORERUN), ("engine", "mono" if is_mono else "coreclr")):
    with open(f"{root}/{name}", "w") as file:
        file.write(text)
os.chmod(root + "/corerun", 0o755)
dotnet.shutdown_server(False)
"""


def make_benchmarks(folder, benchmarks, calls):
    """`benchmarks` maps a full name to its cost; None fails. Each call is noted in `calls`."""
    (folder / "scripts").mkdir(parents=True, exist_ok=True)
    constants = f"CALLS = {str(calls)!r}\nBENCHMARKS = {benchmarks!r}\nCORERUN = {CORERUN!r}\n"
    scripts = {
        "dotnet": _DOTNET,
        "benchmarks_ci": _BENCHMARKS_CI,
        "benchmarks_local": _BENCHMARKS_LOCAL,
    }
    for name, text in scripts.items():
        (folder / f"scripts/{name}.py").write_text(constants + text)
    git(folder, "init", "-q", "-b", "main")
    git(folder, "add", ".")
    git(folder, "commit", "-q", "-m", "Change the benchmarks")
