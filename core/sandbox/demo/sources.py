"""The demo's source tree: what its files look like, and the everyday edits made to them."""

from collections.abc import Mapping
from pathlib import PurePosixPath

from msgspec import Struct

_CORELIB = "src/libraries/System.Private.CoreLib/src/System"


class DemoArea(Struct, frozen=True):
    label: str
    developer: str

    @property
    def team(self) -> str:
        return f"demo/{self.developer.removeprefix('demo-').removesuffix('-dev')}-team"


class SourceFile(Struct, frozen=True):
    path: str
    area: DemoArea
    methods: str
    knob: str = ""  # a constant from which the benchmarks take their amount of work
    setting: int = 0  # its first value
    benchmarks: tuple[str, ...] = ()  # parts of the names of those that depend on it

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).stem

    @property
    def is_native(self) -> bool:
        return self.path.endswith(".cpp")


def _library(assembly: str, name: str) -> str:
    return f"src/libraries/{assembly}/src/{assembly.replace('.', '/')}/{name}.cs"


JIT = DemoArea("area-CodeGen-coreclr", "demo-jit-dev")
GC = DemoArea("area-GC-coreclr", "demo-gc-dev")
VM = DemoArea("area-VM-coreclr", "demo-vm-dev")
MONO = DemoArea("area-Codegen-Interpreter-mono", "demo-mono-dev")
THREADING = DemoArea("area-System.Threading", "demo-threading-dev")
TAR = DemoArea("area-System.Formats.Tar", "demo-io-dev")
IO = DemoArea("area-System.IO", "demo-io-dev")
BUFFERS = DemoArea("area-System.Buffers", "demo-memory-dev")
REGEX = DemoArea("area-System.Text.RegularExpressions", "demo-text-dev")
JSON = DemoArea("area-System.Text.Json", "demo-text-dev")
LINQ = DemoArea("area-System.Linq", "demo-collections-dev")
COLLECTIONS = DemoArea("area-System.Collections", "demo-collections-dev")
NUMERICS = DemoArea("area-System.Numerics", "demo-numerics-dev")
HTTP = DemoArea("area-System.Net.Http", "demo-network-dev")
CRYPTO = DemoArea("area-System.Security", "demo-security-dev")
INFRASTRUCTURE = DemoArea("area-Infrastructure", "demo-build-dev")

SEMAPHORE = SourceFile(
    f"{_CORELIB}/Threading/LowLevelLifoSemaphore.cs",
    THREADING,
    "Wait Release WaitForSignal",
    "SpinCount",
    80,
    ("RentReturnArrayPoolTests", "ChannelPerfTests"),
)
IMPORTER = SourceFile(
    "src/coreclr/jit/importer.cpp",
    JIT,
    "impArrayStore impImportCall impSpillSideEffects",
    "ArrayStoreChecks",
    12,
    ("IndexerSet",),
)
TAR_ENTRY = SourceFile(
    _library("System.Formats.Tar", "PaxTarEntry"),
    TAR,
    "SetAttribute WriteHeader ReadExtendedAttributes",
    "AttributesToSync",
    50,
    ("Perf_TarWriter",),
)
BASE64 = SourceFile(
    f"{_CORELIB}/Buffers/Text/Base64Encoder.cs",
    BUFFERS,
    "EncodeToUtf8 EncodeInPlace GetMaxEncodedLength",
    "StepsPerBlock",
    20,
    ("Base64Tests",),
)
REGEX_RUNNER = SourceFile(
    _library("System.Text.RegularExpressions", "RegexRunner"),
    REGEX,
    "Scan TryFindNextStart CheckTimeout",
    "TimeoutChecks",
    30,
    ("Perf_Regex_Common",),
)
BIG_INTEGER = SourceFile(
    _library("System.Numerics", "BigIntegerCalculator"),
    NUMERICS,
    "Multiply Square Divide",
    "KaratsubaThreshold",
    32,
    ("Perf_BigInteger.Multiply",),
)
ORDERING = SourceFile(
    _library("System.Linq", "OrderedEnumerable"),
    LINQ,
    "ComputeKeys QuickSort ToArray",
    "KeysPerBatch",
    200,
    ("Perf_Enumerable.OrderBy",),
)
HEADERS = SourceFile(
    _library("System.Net.Http", "HttpHeaders"),
    HTTP,
    "TryAddWithoutValidation ParseRawValues GetEnumerator",
    "ValidationPasses",
    10,
    ("HttpHeadersTests",),
)
MEASURED = (SEMAPHORE, IMPORTER, TAR_ENTRY, BASE64, REGEX_RUNNER, BIG_INTEGER, ORDERING, HEADERS)
FILES = (
    *MEASURED,
    SourceFile("src/coreclr/jit/morph.cpp", JIT, "fgMorphCall fgMorphArrayIndex fgMorphCast"),
    SourceFile("src/coreclr/jit/lsra.cpp", JIT, "allocateRegisters buildIntervals resolveEdge"),
    SourceFile("src/coreclr/jit/codegenriscv64.cpp", JIT, "genCodeForShift genPopCalleeSaved"),
    SourceFile("src/coreclr/gc/regions.cpp", GC, "decommit_step plan_regions return_free_region"),
    SourceFile("src/coreclr/vm/methodtable.cpp", VM, "LoadExactParents FindDispatchSlot"),
    SourceFile("src/mono/mono/mini/interp/transform.cpp", MONO, "emit_call fold_constants"),
    SourceFile(f"{_CORELIB}/IO/MemoryStream.cs", IO, "ReadExactly SetLength CopyTo"),
    SourceFile(f"{_CORELIB}/IO/FileSystemWatcher.OSX.cs", IO, "StartRaisingEvents ReadEvents"),
    SourceFile(_library("System.Text.Json", "Utf8JsonReader"), JSON, "ConsumeString SkipComment"),
    SourceFile(_library("System.Collections", "SortedSet"), COLLECTIONS, "UnionWith CopyTo Remove"),
    SourceFile(_library("System.Net.Http", "Http2Connection"), HTTP, "SendPing ReadFrame Shutdown"),
    SourceFile(_library("System.Security.Cryptography", "AesGcm"), CRYPTO, "Encrypt Decrypt"),
)
AREAS = tuple(dict.fromkeys([*(file.area for file in FILES), INFRASTRUCTURE]))

# A title, and the lines that its commit puts at the top of a method.
MANAGED_EDITS = (
    ("Validate the count in {}", "ArgumentOutOfRangeException.ThrowIfNegative(count);"),
    ("Handle empty input in {}", "if (source.IsEmpty)\n{\n    return 0;\n}"),
    ("Throw from {} after disposal", "ObjectDisposedException.ThrowIf(_disposed, this);"),
    ("Assert the length in {}", "Debug.Assert(count <= source.Length);"),
    ("Explain the locking in {}", "// The caller holds the lock, so the state cannot change."),
    ("Fix an overflow in {}", "count = checked(count + _pending);"),
    ("Trace calls to {}", "if (Log.IsEnabled())\n{\n    Log.Enter(count);\n}"),
)
NATIVE_EDITS = (
    ("Add an assert to {}", "assert(node != nullptr);"),
    ("Skip unused nodes in {}", "if (node->IsUnused())\n{\n    return 0;\n}"),
    ("Improve the dump from {}", 'DUMP("visiting [%06u]\\n", node->Id());'),
    ("Fix a signed comparison in {}", "count = static_cast<unsigned>(max(count, 0));"),
    ("Note an invariant of {}", "// Operands are visited in execution order."),
)


def render(file: SourceFile, setting: int, added: dict[str, list[str]]) -> bytes:
    """The file with its knob at `setting`, and with the lines added to each method so far."""
    methods = [_method(file, name, added.get(name, [])) for name in file.methods.split()]
    if file.is_native:
        knob = [f"static const int {file.knob} = {setting};"] if file.knob else []
        return ("\n\n".join(['#include "common.h"', *knob, *methods]) + "\n").encode()
    knob = [f"private const int {file.knob} = {setting};"] if file.knob else []
    members = _indented("\n\n".join([*knob, *methods]))
    namespace = file.area.label.removeprefix("area-")
    name = file.name.partition(".")[0]
    return f"namespace {namespace};\n\ninternal partial class {name}\n{{\n{members}\n}}\n".encode()


def _method(file: SourceFile, name: str, added: list[str]) -> str:
    if file.is_native:
        signature, step = f"int {name}(Node* node, int count)", "Visit(node, i)"
    else:
        signature, step = (
            f"internal int {name}(ReadOnlySpan<byte> source, int count)",
            "Step(source, i)",
        )
    loop = f"for (int i = 0; i < {file.knob or 'count'}; i++)\n{{\n    done += {step};\n}}"
    body = "\n".join([*added, "int done = 0;", loop, "return done;"])
    return f"{signature}\n{{\n{_indented(body)}\n}}"


def _indented(text: str) -> str:
    return "\n".join(f"    {line}" if line else "" for line in text.split("\n"))


def owners_file() -> bytes:
    rows = [f"| {area.label} | @demo-lead | @{area.developer} @{area.team} | |" for area in AREAS]
    header = "| Area | Lead | Owners (area experts to tag in PRs and issues) | Notes |"
    lines = ["# Area owners", "", "## Areas", "", header, "|---|---|---|---|", *rows, ""]
    return "\n".join(lines).encode()


_WORK = """

def {}(steps):
    state = 1
    for _ in range(steps):
        state = (state * 5 + 1) % 251
"""


def _work(file: SourceFile) -> str:
    """The runner's stand-in for the file's first method, which a profile then names."""
    return f"{file.name}_{file.methods.split()[0]}"


def runner(levels: Mapping[str, float]) -> bytes:
    """The benchmark. CPU time and the best of several batches keep it steady on a busy machine.

    Each test's time is scaled to about its level in `levels`, or the lab would not be believed.
    """
    usual_times = "".join(f"    {test!r}: {level:.1f},\n" for test, level in levels.items())
    knobs = "".join(
        f'    "{part}": ("{file.path}", "{file.knob}", {file.setting}, {_work(file)}),\n'
        for file in MEASURED
        for part in file.benchmarks
    )
    functions = "".join(map(_WORK.format, [*map(_work, MEASURED), "other_work"]))
    return f'''"""Times one invocation of $PERFTRIAGE_TEST, whose work is set in the source."""

import os
import time
{functions}

KNOBS = {{
{knobs}}}
LEVELS = {{
{usual_times}}}
STEP_NS = 40  # roughly, on any recent machine


def work_of(test):
    for part, (path, knob, usual, work) in KNOBS.items():
        if part in test:
            with open(path) as source:
                return work, int(source.read().split(knob + " = ")[1].split(";")[0]), usual
    return other_work, 40, 40


def batch(work, steps, invocations):
    start = time.process_time_ns()
    work(steps * invocations)
    return (time.process_time_ns() - start) / invocations


test = os.environ.get("PERFTRIAGE_TEST", "")
work, steps, usual = work_of(test)
scale = LEVELS.get(test, usual * STEP_NS) / (usual * STEP_NS)
invocations = (200_000 if "PERFTRIAGE_PROFILING" in os.environ else 20_000) // usual
print(f"{{scale * min(batch(work, steps, invocations) for _ in range(20)):.3f}} ns")
'''.encode()
