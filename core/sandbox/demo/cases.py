"""The demo's issues: one or more of every kind of case that a triager meets."""

import random
from collections.abc import Iterator
from enum import Enum, auto
from itertools import cycle, product

from msgspec import Struct

from perftriage.core.model.filing import Config
from perftriage.core.sandbox.demo import plants
from perftriage.core.sandbox.demo.plants import RUNS, slowdown

_MICRO = (("CompilationMode", "tiered"), ("RunKind", "micro"))
_LINUX_ARM = Config("ubuntu 22.04", "arm64", "DemoArmUbuntu", _MICRO)
_LINUX = Config("ubuntu 22.04", "x64", "DemoUbuntu", _MICRO)
_WINDOWS = Config("Windows 10.0.22621", "x64", "DemoWindows", _MICRO)
_WINDOWS_ARM = Config("Windows 10.0.22621", "arm64", "DemoArmWindows", _MICRO)
_AZURE = Config("azurelinux 3.0", "arm64", "DemoAzureLinux", _MICRO)
_MACHINES = (_LINUX, _WINDOWS, _LINUX_ARM, _WINDOWS_ARM, _AZURE)
_MONO = Config(
    "ubuntu 22.04", "x64", "DemoUbuntu", (("CompilationMode", "tiered"), ("RunKind", "micro_mono"))
)
_BLAZOR = Config(
    "ubuntu 22.04",
    "x64",
    "DemoUbuntu",
    (("CompilationMode", "wasm"), ("RunKind", "blazor_scenarios")),
)


class SeriesKind(Enum):
    CODE = auto()  # follows the planted commits
    EARLY_ALARM = auto()  # the same, but a blip was filed a few runs before the step
    SPIKE = auto()
    SLOW_SPELL = auto()  # the machine has been slow since the filed run; no commit is to blame
    SMALL_STEP = auto()  # a spike was filed, and a few percent have stayed
    STEADY = auto()
    BIMODAL = auto()
    DRIFT = auto()
    NEW_BENCHMARK = auto()  # steps where the benchmark repository changed
    NO_PAGE = auto()
    ODD_PAGE = auto()
    SIZE = auto()


class DemoSeries(Struct, frozen=True):
    test: str
    level: float
    kind: SeriesKind = SeriesKind.CODE
    counter: str = ""


def values_of(trace: DemoSeries, machine: str, filed: int) -> list[float]:
    """One value a run. The same arguments always give the same values."""
    chance = random.Random(f"{trace.test} on {machine}")
    if trace.kind is SeriesKind.SIZE:
        return [trace.level * (1.125 if run >= filed else 1) for run in range(RUNS)]
    level, noise = trace.level * chance.uniform(0.85, 1.2), chance.uniform(0.005, 0.014)
    factors = _factors(trace, filed, chance)
    return [float(f"{level * factor * chance.gauss(1, noise):.5g}") for factor in factors]


def _factors(trace: DemoSeries, filed: int, chance: random.Random) -> list[float]:
    runs = range(RUNS)
    height = 1 + chance.uniform(0.12, 0.35)
    match trace.kind:
        case SeriesKind.CODE:
            return [slowdown(trace.test, run) for run in runs]
        case SeriesKind.EARLY_ALARM:
            return [1.07 if run == filed else slowdown(trace.test, run) for run in runs]
        case SeriesKind.SPIKE:
            spikes = {filed, *chance.sample(range(filed - 8), chance.randrange(4))}
            return [height if run in spikes else 1 for run in runs]
        case SeriesKind.SLOW_SPELL:
            return [height if run >= filed else 1 for run in runs]
        case SeriesKind.SMALL_STEP:
            return [height if run == filed else 1.03 if run > filed else 1 for run in runs]
        case SeriesKind.STEADY:
            return [1] * RUNS
        case SeriesKind.BIMODAL:
            # Two slow runs in every six: coin tosses would now and then shift the modes' shares.
            slow = {start + at for start in runs[::6] for at in chance.sample(range(6), 2)}
            return [height if run in (slow | {filed}) - {filed - 1} else 1 for run in runs]
        case SeriesKind.DRIFT:
            return [1 + 0.003 * run + 0.045 * (run == filed) for run in runs]
        case _:
            return [1.35 if run >= filed else 1 for run in runs]


class Twist(Enum):
    NONE = auto()
    AGENT_COMMENT = auto()
    CONTINUED = auto()  # its last rows are in a comment
    TRANSFERRED = auto()
    TRIAGED = auto()  # someone has removed `untriaged`


class DemoCase(Struct, frozen=True):
    name: str
    config: Config
    run: int  # the one that the bot filed
    traces: tuple[DemoSeries, ...]
    twist: Twist = Twist.NONE


def _pool(element: str, shared: bool) -> DemoSeries:
    arguments = f"RentalSize: 4096, Async: False, UseSharedPool: {shared}"
    name = f"System.Buffers.Tests.RentReturnArrayPoolTests<{element}>.ProducerConsumer({arguments})"
    return DemoSeries(name, 3100 if shared else 2700)


_CHANNEL = "System.Threading.Channels.Tests.BoundedChannelPerfTests.PingPong"
_THREAD_POOL = (
    *(_pool(element, shared) for element in ("Byte", "Object") for shared in (False, True)),
    DemoSeries(_CHANNEL, 2900),
)
_ARRAY_STORE = (
    DemoSeries("System.Collections.IndexerSet<String>.Array(Size: 512)", 390),
    DemoSeries("System.Collections.IndexerSetReverse<String>.Array(Size: 512)", 440),
)
_TAR = (DemoSeries("System.Formats.Tar.Tests.Perf_TarWriter.PaxTarEntry_WriteEntry", 1800),)
_BASE64 = tuple(
    DemoSeries(f"System.Buffers.Text.Tests.Base64Tests.{method}(NumberOfBytes: 1000)", 700)
    for method in ("Base64Encode", "Base64EncodeInPlace")
)
_REGEX = tuple(
    DemoSeries(
        f"System.Text.RegularExpressions.Tests.Perf_Regex_Common.{method}(Options: None)", 1050
    )
    for method in ("Email_IsMatch", "Uri_IsMatch", "MatchesWords")
)
_MIXED = (
    DemoSeries("System.Linq.Tests.Perf_Enumerable.OrderBy(input: IEnumerable)", 7000),
    DemoSeries(
        "System.Linq.Tests.Perf_Enumerable.Reverse(input: IEnumerable)", 610, SeriesKind.SPIKE
    ),
    DemoSeries("System.IO.Tests.MemoryStreamTests.ReadByte(Size: 1024)", 1900, SeriesKind.BIMODAL),
)
_SIZES = tuple(
    DemoSeries("SOD - Demo Blazor Template - Publish", kilobytes * 1024, SeriesKind.SIZE, counter)
    for kilobytes, counter in ((20, "pub/_framework/System.Linq.wasm"), (96, "Aggregate - .js"))
)

# A class, its time in ns, and its methods.
_NOISY = (
    ("System.Tests.Perf_Int32", 14, "Parse(value: 12345); ToString(value: 4); TryFormat(value: 4)"),
    ("System.Memory.Span<Byte>", 21, "Fill(Size: 512); Reverse(Size: 512); Clear(Size: 33)"),
    ("System.Tests.Perf_String", 38, "Trim(s: \" Test \"); Replace_Char; Split(separator: '|')"),
    ("System.Collections.ContainsKeyTrue<Int32, Int32>", 2900, "Dictionary(Size: 512)"),
    ("System.Tests.Perf_Guid", 27, "NewGuid; Parse; GuidToString"),
    ("System.Text.Tests.Perf_StringBuilder", 260, "Append_Char(length: 100); Insert_Strings"),
    ("System.IO.Tests.Perf_File", 41_000, "Exists; ReadAllBytes(size: 4096); Delete"),
    ("System.Tests.Perf_DateTime", 96, 'GetNow; ParseR; ToString(format: "o")'),
    ("System.Collections.Sort<BigStruct>", 24_000, "List(Size: 512); Array(Size: 512)"),
    ("System.Net.Primitives.Tests.IPAddressTests", 58, "TryFormat; GetAddressBytes"),
    ("System.Numerics.Tests.Perf_Vector3", 2.4, "CrossBenchmark; DotBenchmark; LerpBenchmark"),
    ("System.Reflection.Activator<EmptyClass>", 11, "CreateInstanceGeneric; CreateInstanceType"),
    ("System.Tests.Perf_Enum", 19, "HasFlag; IsDefined; GetName_Generic_Flags"),
    ("Benchstone.BenchI.BubbleSort", 13_400, "Test"),
    ("System.Globalization.Tests.StringSearch", 830, "IndexOf_Word_NotFound; IsPrefix_FirstHalf"),
    ("System.Tests.Perf_Double", 150, 'Parse(value: "12345"); ToString(value: 12345)'),
    ("System.Collections.CtorDefaultSize<String>", 9.5, "HashSet; Queue; Stack; SortedList"),
    (
        "System.IO.Compression.Gzip",
        2_400_000,
        "Compress(level: Fastest); Decompress(level: Optimal)",
    ),
    ("System.Xml.Linq.Perf_XElement", 72, "CreateElement; GetAttribute; GetValue"),
    ("System.Security.Cryptography.Tests.Perf_Hashing", 1200, "Sha256; Sha512"),
    ("System.Tests.Perf_Random", 5.2, "Next_int; NextDouble; NextSingle"),
    ("System.Diagnostics.Perf_Activity", 310, "ActivityAllocations; EnumerateTags"),
)
# The same, for what was filed in the last day: too young for its history to decide.
_YOUNG = (
    ("System.Tests.Perf_Version", 46, "Parse4; TryFormatL"),
    ("System.Text.Tests.Perf_Encoding", 125, "GetBytes(size: 512)"),
    ("System.Collections.IterateForEach<Int32>", 540, "Queue(Size: 512)"),
    ("System.Threading.Tests.Perf_Timer", 88, "ShortScheduleAndDispose"),
    ("System.Tests.Perf_Decimal", 33, "Divide; Round"),
    ("System.IO.Tests.Perf_Path", 17, "GetFileName"),
    ("System.Net.Tests.Perf_WebUtility", 210, "Decode_DecodingRequired"),
    ("System.Tests.Perf_TimeZoneInfo", 64, "ConvertTimeToUtc"),
    ("System.Numerics.Tests.Perf_Matrix4x4", 7.8, "InvertBenchmark"),
)
_YOUNG_ON_MONO = (
    ("System.Tests.Perf_Char", 340, "Char_IsLower"),
    ("System.Tests.Perf_Boolean", 52, "TryParse"),
    ("System.Collections.Tests.Perf_BitArray", 910, "BitArrayNot(Size: 512)"),
)
_CONTINUED = tuple(
    DemoSeries(
        f"System.Memory.ReadOnlySpan.IndexOfString(Length: {length})",
        9 + length / 8,
        SeriesKind.SPIKE,
    )
    for length in (8, 16, 32, 64, 128, 256, 512, 1024)
)


def _alone(
    name: str, config: Config, run: int, test: str, level: float, kind: SeriesKind
) -> DemoCase:
    return DemoCase(name, config, run, (DemoSeries(test, level, kind),))


def _traces(group: str, level: float, methods: str, kind: SeriesKind) -> tuple[DemoSeries, ...]:
    return tuple(
        DemoSeries(f"{group}.{name}", level * (1 + place / 3), kind)
        for place, name in enumerate(methods.split("; "))
    )


def _young() -> Iterator[DemoCase]:
    for index, (tests, config) in enumerate(zip(_YOUNG, cycle(_MACHINES))):
        traces = _traces(*tests, SeriesKind.SLOW_SPELL)
        yield DemoCase("young", config, plants.RUNS - 1 - index % 2, traces)
    for tests in _YOUNG_ON_MONO:
        yield DemoCase("young", _MONO, plants.RUNS - 2, _traces(*tests, SeriesKind.SLOW_SPELL))


def _noise() -> Iterator[DemoCase]:
    configs = cycle(_MACHINES)
    for index, (group, level, methods) in enumerate(_NOISY):
        kind = SeriesKind.BIMODAL if index % 3 == 1 else SeriesKind.SPIKE
        traces = _traces(group, level, methods, kind)
        twist = Twist.TRIAGED if index == len(_NOISY) - 1 else Twist.NONE
        yield DemoCase(kind.name.lower(), next(configs), 61 + index * 7 % 17, traces, twist)


_POOL_RUN, _STORE_RUN = plants.THREAD_POOL.run, plants.ARRAY_STORE.run
_MULTIPLY = "System.Numerics.Tests.Perf_BigInteger.Multiply(arguments: 1024,1024 bits)"
_READ_JSON = "System.Text.Json.Serialization.Tests.ReadJson<Location>.DeserializeFromString"
_HEADERS = "System.Net.Http.Tests.HttpHeadersTests.AddAndEnumerate"
_CONCURRENT = "System.Collections.Concurrent.AddRemove<Int32>.ConcurrentBag(Size: 512)"
_SOCKET = "System.Net.Sockets.Tests.SocketSendReceivePerfTest.SendThenReceive"
_STORIES = (
    DemoCase("thread pool", _LINUX_ARM, _POOL_RUN, _THREAD_POOL, Twist.AGENT_COMMENT),
    DemoCase("thread pool", _LINUX, _POOL_RUN, _THREAD_POOL[:4]),
    DemoCase("thread pool", _WINDOWS, _POOL_RUN, _THREAD_POOL[1:4]),
    DemoCase("thread pool", _AZURE, _POOL_RUN, _THREAD_POOL[2:]),
    _alone("contradicted", _WINDOWS_ARM, _POOL_RUN, _CHANNEL, 2900, SeriesKind.SPIKE),
    DemoCase("array store", _LINUX_ARM, _STORE_RUN, _ARRAY_STORE, Twist.TRANSFERRED),
    DemoCase("array store", _WINDOWS_ARM, _STORE_RUN, _ARRAY_STORE),
    DemoCase("array store", _AZURE, _STORE_RUN, _ARRAY_STORE[:1]),
    DemoCase("step", _LINUX, plants.TAR.run, _TAR),
    DemoCase("improvement", _WINDOWS, plants.BASE64.run, _BASE64),
    DemoCase("recovered", _LINUX, plants.REGEX.run, _REGEX),
    DemoCase("recovered", _WINDOWS, plants.REGEX.run, _REGEX[:2]),
    DemoCase("mixed", _WINDOWS, plants.ORDER_BY.run, _MIXED),
    DemoCase("continued", _LINUX_ARM, 68, _CONTINUED, Twist.CONTINUED),
    DemoCase("size", _BLAZOR, 90, _SIZES),
    _alone(
        "outside the range",
        _LINUX,
        plants.MULTIPLY.run - 2,
        _MULTIPLY,
        1150,
        SeriesKind.EARLY_ALARM,
    ),
    _alone(
        "new benchmark", _LINUX, plants.BENCHMARK_CHANGE, _READ_JSON, 1400, SeriesKind.NEW_BENCHMARK
    ),
    _alone("too early", _LINUX_ARM, plants.HEADERS.run, _HEADERS, 350, SeriesKind.CODE),
    _alone("too early", _WINDOWS, plants.HEADERS.run, _HEADERS, 350, SeriesKind.CODE),
    _alone("drift", _AZURE, 75, _CONCURRENT, 18_000, SeriesKind.DRIFT),
    _alone("no history", _WINDOWS, 88, _SOCKET, 52_000, SeriesKind.NO_PAGE),
    _alone("odd page", _LINUX, 92, "System.Tests.Perf_Uri.Ctor", 180, SeriesKind.ODD_PAGE),
)
_DOT = "System.Numerics.Tensors.Tests.Perf_TensorPrimitives.Dot(BufferLength: 3079)"
_FREEZE = "System.Collections.Frozen.Tests.Perf_Frozen.ToFrozenSet(Count: 64)"
# No run on the demo's one box can explain these.
_BEYOND_THE_BOX = (
    _alone("small", _WINDOWS, 66, _FREEZE, 2300, SeriesKind.SMALL_STEP),
    _alone("arm64 only", _LINUX_ARM, 69, _DOT, 480, SeriesKind.SLOW_SPELL),
    _alone("arm64 only", _AZURE, 69, _DOT, 480, SeriesKind.SLOW_SPELL),
    _alone("arm64 only", _WINDOWS_ARM, 69, _DOT, 480, SeriesKind.SLOW_SPELL),
)
CASES = (*sorted((*_STORIES, *_noise(), *_young()), key=lambda case: case.run), *_BEYOND_THE_BOX)


def unfiled() -> Iterator[tuple[Config, DemoSeries]]:
    """The stories' tests on the machines that filed nothing. A commit shows on all of them."""
    seen = {(case.config, trace.test) for case in CASES for trace in case.traces}
    follows_code = (SeriesKind.CODE, SeriesKind.EARLY_ALARM)
    for case, config in product((*_STORIES, *_BEYOND_THE_BOX), _MACHINES):
        for trace in case.traces:
            if not trace.counter and (config, trace.test) not in seen:
                seen.add((config, trace.test))
                kind = SeriesKind.CODE if trace.kind in follows_code else SeriesKind.STEADY
                yield config, DemoSeries(trace.test, trace.level, kind)
