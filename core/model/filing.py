"""What a regression report claims, before any judgement."""

import re
from collections.abc import Iterable

from msgspec import Struct

from perftriage.core.units import Quantity, percent_change

_TYPE_ARGUMENTS = re.compile(r"<.*>")
_ARCHITECTURES = {"amd64": "x64", "x86_64": "x64", "aarch64": "arm64", "i686": "x86", "i386": "x86"}
# Any other option is off in a plain build and run.
_PLAIN_OPTIONS = {"compilationmode": "tiered", "runkind": "micro", "runtimetype": "coreclr"}


class CommitRange(Struct, frozen=True):
    """The commits after `baseline`, up to and including `compare`. Hashes may be shortened."""

    baseline: str
    compare: str

    def __str__(self) -> str:
        return f"{short_sha(self.baseline)}..{short_sha(self.compare)}"


def short_sha(sha: str) -> str:
    return sha[:7]


def merge_base_note(given: CommitRange, base: str) -> str:
    return (
        f"{short_sha(given.baseline)} is not an ancestor of {short_sha(given.compare)}, "
        f"so the range starts at their merge base, {short_sha(base)}."
    )


def same_commit(one: str, other: str) -> bool:
    """Whether two hashes, either of which may be shortened, name one commit."""
    shortest = min(len(one), len(other))
    return bool(one) and (one == other or shortest >= 7 and one[:shortest] == other[:shortest])


def is_among(sha: str, others: Iterable[str]) -> bool:
    return any(same_commit(sha, other) for other in others)


def same_range(one: CommitRange, other: CommitRange) -> bool:
    return same_commit(one.baseline, other.baseline) and same_commit(one.compare, other.compare)


def architecture(spelling: str) -> str:
    return _ARCHITECTURES.get(spelling.lower(), spelling.lower())


class Config(Struct, frozen=True):
    os: str = ""  # as filed: "ubuntu 22.04"
    arch: str = ""
    queue: str = ""
    options: tuple[tuple[str, str], ...] = ()  # (("RunKind", "micro"), ...)

    @property
    def os_family(self) -> str:
        name = self.os.lower()
        if name.startswith("win"):
            return "Windows"
        if name.startswith(("mac", "osx", "darwin")):
            return "macOS"
        if name.startswith(("ubuntu", "debian", "alpine", "mariner")) or "linux" in name:
            return "Linux"
        return self.os

    @property
    def platform(self) -> str:
        """Such as "Linux/x64"."""
        return "/".join(filter(None, (self.os_family, architecture(self.arch))))

    @property
    def unusual_options(self) -> list[tuple[str, str]]:
        """Those that a plain build and run would not have."""
        plain = _PLAIN_OPTIONS
        return [(k, v) for k, v in self.options if v.lower() != plain.get(k.lower(), "false")]

    def option(self, name: str) -> str:
        """The option's value in lower case, or ""."""
        return next((v.lower() for k, v in self.options if k.lower() == name.lower()), "")

    def __str__(self) -> str:
        options = ", ".join(f"{name}:{value}" for name, value in self.options)
        return " ".join(part for part in (self.os, self.arch, self.queue, options) if part)


class FiledTest(Struct, frozen=True):
    name: str  # in full, with type arguments and parameters
    baseline: Quantity
    compare: Quantity
    range: CommitRange | None = None  # its own group's
    config: Config = Config()
    group: str = ""  # the class in the group's heading
    counter: str = ""  # "" for the default counter, the duration of one invocation
    higher_is_better: bool = False
    history_url: str = ""
    source_url: str = ""
    ordinal: int = 0  # tells apart rows whose names were printed alike

    @property
    def id(self) -> str:
        """Unique within an issue, and the same for this test on another configuration."""
        name = f"{self.name} - {self.counter}" if self.counter else self.name
        return f"{name} ({self.ordinal + 1})" if self.ordinal else name

    @property
    def change_percent(self) -> float | None:
        return percent_change(self.baseline.value, self.compare.value)

    @property
    def is_improvement(self) -> bool:
        rise = self.compare.value - self.baseline.value
        return rise > 0 if self.higher_is_better else rise < 0


class OpinionRow(Struct, frozen=True):
    test: str
    change_percent: float | None = None
    is_noise: bool | None = None
    remark: str = ""
    likely_commit: str = ""


class OpinionBisection(Struct, frozen=True):
    test: str
    status: str
    culprit: str = ""


class SecondOpinion(Struct, frozen=True):
    """The earlier PerfTriageAgent's comment. It is shown, and never counts as evidence."""

    summary: str = ""
    finding_confidence: int | None = None
    regression_confidence: int | None = None
    likely_commit: str = ""
    rows: tuple[OpinionRow, ...] = ()
    bisections: tuple[OpinionBisection, ...] = ()
    rule: str = ""
    actions: tuple[str, ...] = ()


class Filing(Struct, frozen=True):
    tests: tuple[FiledTest, ...]
    platform: str = ""  # as filed: "Linux/x64"
    filed_at: float | None = None  # the date in the title
    announced: int | None = None  # the count in the title
    problems: tuple[str, ...] = ()  # what could not be read; any of these blocks a close
    notes: tuple[str, ...] = ()  # worth knowing, such as tests taken from a comment
    second_opinion: SecondOpinion | None = None
    is_pasted: bool = False  # a tool's table, which has no links
    cautions: tuple[str, ...] = ()  # why a scan suspects something other than the code
    odd_names: tuple[str, ...] = ()  # rows whose label holds markup or the counter: a new layout


def method_of(test_id: str) -> str:
    """The benchmark without its parameters and type arguments."""
    return _TYPE_ARGUMENTS.sub("", test_id.partition("(")[0].partition("[")[0]).strip()
