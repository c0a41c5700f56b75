"""The JIT's final code in two commits, compared. These types are stored in the journal."""

from enum import StrEnum

from msgspec import Struct

from perftriage.core.model.judgement import Effect

DISASSEMBLY_NOTE = "disassembly"  # its name among the job's notes
LISTING_RUNS = 2 * 3  # the JIT's code depends on timing, so one run of each could mislead


class Pointer(StrEnum):
    """What makes a method worth reading."""

    ASKED = "asked"
    BENCHMARK = "benchmark"
    PROFILE = "profile"
    DIFF = "diff"


class CodeChange(StrEnum):
    DIFFERENT = "different"
    PADDING = "padding"  # the same instructions, aligned differently
    ONE_SIDED = "one_sided"  # the other commit inlines it, lacks it, or leaves it cold
    SAME = "same"


class MethodCode(Struct, frozen=True):
    tier: str
    size: int  # in bytes
    varies: bool = False  # between runs of this commit


class MethodDiff(Struct, frozen=True):
    name: str  # as the JIT prints it
    change: CodeChange
    good: MethodCode | None
    bad: MethodCode | None
    patch: str  # from the first hunk header on; of equal code, all of it as context
    pointers: tuple[Pointer, ...] = ()


class Disassembly(Struct, frozen=True):
    methods: tuple[MethodDiff, ...]  # those pointed to and those that changed, the changed first
    compared: int  # the methods that both commits optimised
    unsettled: int = 0  # further ones, whose code varied too much between runs to compare
    effect: Effect | None = None  # on the benchmark, if it is known to be real

    @property
    def changed(self) -> list[MethodDiff]:
        return [method for method in self.methods if method.change is not CodeChange.SAME]
