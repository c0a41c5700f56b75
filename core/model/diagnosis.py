"""What a profile or a disassembly of a commit against its parent showed beyond doubt.

These types are stored in the journal, and are small enough to share.
"""

from msgspec import Struct

from perftriage.core.model.reading import AllocationChange


class SlowerFunction(Struct, frozen=True):
    name: str
    share: float  # of the added time
    touched: bool = False  # by the commit


class ChangedMethod(Struct, frozen=True):
    name: str
    good_size: int  # of its machine code, in bytes
    bad_size: int
    patch: str
    lines_left_out: int = 0


class Diagnosis(Struct, frozen=True, omit_defaults=True):
    commit: str
    test: str  # a FiledTest.id
    functions: tuple[SlowerFunction, ...] = ()  # the largest share first
    in_allocator: bool = False  # the added time is in the runtime's allocator and collector
    allocation: AllocationChange | None = None  # only if it grew
    methods: tuple[ChangedMethod, ...] = ()
