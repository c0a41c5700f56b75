"""How grouping scales, against decoding the same digests, which any grouping must do first."""

import random
import time

from msgspec import msgpack

from perftriage.core.analysis.events.digests import Digest, digest
from perftriage.core.analysis.events.group import into_events
from tests.support.records import assessed, judged

TESTS_PER_ISSUE = 5
VERDICTS = ["noise"] * 5 + ["regression"] * 3 + ["unclear", "improvement"]


def queue(size, one_event):
    source = random.Random(1)
    for number in range(size):
        start = 0 if one_event else number // 6 * 10 + source.randrange(4)
        family = 0 if one_event else number // 6 % 300
        verdict = source.choice(VERDICTS)
        names = (
            f"Suite.Class{family}.Method{m}" for m in source.sample(range(12), TESTS_PER_ISSUE)
        )
        tests = (judged(verdict, name, (start, start + 8)) for name in names)
        yield digest(assessed(*tests, number=number))


def timed(function, *arguments, **options):
    start = time.process_time()
    result = function(*arguments, **options)
    return result, time.process_time() - start


def main():
    print("issues  layout     events  group s  decode s  ratio")
    for size, one_event in ((2_000, False), (20_000, False), (20_000, True)):
        packed = msgpack.encode(list(queue(size, one_event)))
        digests, decoding = timed(msgpack.decode, packed, type=list[Digest])
        events, grouping = timed(into_events, digests, "", lambda commits, sha: None)
        count = len({event.id for event in events.values()})
        layout = "one event" if one_event else "spread"
        print(
            f"{size:6}  {layout:9}  {count:6}  {grouping:7.2f}  {decoding:8.2f}"
            f"  {grouping / decoding:5.1f}"
        )


if __name__ == "__main__":
    main()
