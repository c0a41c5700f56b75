"""What a report's title says."""

import re
from datetime import UTC, datetime

from msgspec import Struct

from perftriage.core.intake.markup import ZERO_WIDTH

LONGEST_TITLE = 1000
_COUNTED = re.compile(
    r"(?:\[Perf\] ?)?(?:(?P<platform>.{1,200}?): )?(?P<count>[0-9]{1,6}) "
    r"(?:Regression|Improvement)s?(?P<rest> on .*|)"
)
_DATE = re.compile(
    r" on (\d\d?)/(\d\d?)/([12]\d{3})"
    r"(?: (\d\d?):(\d\d):(\d\d)(?: ([AP])M)?(?: ([-+])(\d\d):(\d\d))?)?"
)
_OLDER = re.compile(
    r"\[Perf\] (?:Regression|Improveme?nt|Change)s in |\[Perf [-+]?[\d.]+%\] |Batch #\d{8}\."
)
_OLDER_COUNT = re.compile(r"%\] .* \(([0-9]{1,6})\)$")


class Title(Struct, frozen=True):
    is_report: bool = False
    platform: str = ""
    announced: int | None = None
    filed_at: float | None = None


def read_title(title: str) -> Title:
    # Newer systems print a narrow no-break space before AM.
    text = " ".join(title[:LONGEST_TITLE].split()).replace("@" + ZERO_WIDTH, "@")
    if match := _COUNTED.fullmatch(text):
        filed_at = _date(match["rest"])
        if filed_at is not None or text.startswith("[Perf]"):
            return Title(True, match["platform"] or "", int(match["count"]), filed_at)
    if _OLDER.match(text):
        count = _OLDER_COUNT.search(text)
        return Title(True, announced=int(count[1]) if count else None)
    return Title()


def _date(text: str) -> float | None:
    match = _DATE.match(text)
    if match is None:
        return None
    month, day, year, hour, minute, second = (int(part or 0) for part in match.groups()[:6])
    if match[7]:
        hour = hour % 12 + (12 if match[7] == "P" else 0)
    offset = int(match[9] or 0) * 3600 + int(match[10] or 0) * 60
    try:
        moment = datetime(year, month, day, hour, minute, second, tzinfo=UTC).timestamp()
    except ValueError:
        return None
    return moment + offset if match[8] == "-" else moment - offset
