"""An issue as the queue shows it: small enough to load thousands before the first frame."""

from msgspec import Struct

from perftriage.core.model.assessment import Spark, stepped_of
from perftriage.core.model.hand_over import HandOver
from perftriage.core.model.judgement import Awaited, Verdict
from perftriage.core.model.plan import Rule
from perftriage.core.model.thread import Remark


class Row(Struct, frozen=True, array_like=True, gc=False):
    key: str
    number: int | None
    label: str
    title: str
    platform: str
    config: str
    labels: str  # in lower case, each between newlines
    filed_at: float
    verdict: Verdict
    closable: bool
    test_count: int
    test_names: str  # one to a line, the worst first
    change: float | None  # of the worst test: its fitted step, if it has one
    impact: float  # grows with the size and number of the changes that are not closable
    spark: Spark
    later_points: int
    pending: bool  # its histories have not been fetched yet
    troubled: bool  # something in it could not be read
    rule: Rule
    action: str
    event: str
    event_name: str
    event_detail: str
    is_lead: bool
    remark: Remark | None = None  # the first of its assessment's
    measured_at: float | None = None  # when the lab last gave evidence about it
    chance: float = 0.5  # that some test of it has a lasting change
    stepped: int = 0  # how many of its tests show a lasting step
    hands_over: bool = False  # its proposal does
    is_largest: bool = False  # it has the largest change of its event
    is_transferred: bool = False  # it is shown only to be told its culprit, or to be followed
    queue: str = ""  # the lab's machines that ran it
    options: str = ""  # of its configuration: "name:value", one to a line
    assignees: tuple[str, ...] = ()
    is_mine: bool = False  # it is assigned to the triager
    claimant: str = ""  # the colleague whose issue it is
    no_host: bool = False  # it needs a measurement that no host could cover
    is_spent: bool = False  # the lab has searched for its culprit in vain
    hand_over: HandOver | None = None  # only while it is followed
    awaited: Awaited | None = None  # it needs no person and no host, only these points

    @property
    def awaits_a_person(self) -> bool:
        """Its verdict would let it close, but someone has said or done something on it."""
        return self.remark is not None and self.verdict.closable and not self.claimant

    @property
    def steps_of_tests(self) -> str:
        return stepped_of(self.stepped, self.test_count)

    @property
    def worst_test(self) -> str:
        return self.test_names.partition("\n")[0]
