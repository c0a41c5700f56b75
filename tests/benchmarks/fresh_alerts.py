"""More labelled alerts, made from whole histories by the rules of `asv_alerts` and `rtt_alerts`.

Each history is also read backwards. That turns its lasting gains into lasting regressions and
leaves its noise as it was.
"""

import zlib
from collections import defaultdict
from statistics import median

from tests.benchmarks.step_peers import read_rows

BEFORE, SHOWN, HIDDEN = 100, 12, 30
FEWEST_BEFORE = 40
BLOCK = 40  # runs; a machine's tests share the events of a block, so it is one group


def alerts_in(values):
    """Two points in a row 5% above the median of the previous 20, with the level they left."""
    at = FEWEST_BEFORE
    while at + SHOWN + HIDDEN <= len(values):
        level = median(values[at - 20 : at])
        if min(values[at : at + 2]) > 1.05 * level:
            yield at, level
            at += SHOWN
        else:
            at += 1


def label_by_rule(values, at, level):
    hidden = [value / level for value in values[at + SHOWN : at + SHOWN + HIDDEN]]
    if median(hidden) > 1.05 and sum(ratio > 1.025 for ratio in hidden) >= 0.9 * HIDDEN:
        return "regression"
    return "noise" if median(hidden) < 1.015 else None


def label_by_marks(values, at, level, marks):
    near = [mark - at for mark in marks if -20 <= mark - at < SHOWN]
    if not near:
        return "noise"
    lasts = near[-1] in range(-2, 3) and median(values[at : at + SHOWN]) > 1.025 * level
    return "regression" if lasts else None


def row_of(values, at, label, group):
    start = max(0, at - BEFORE)
    return {
        "values": values[start : at + SHOWN],
        "alert_index": at - start,
        "label": label,
        "group": group,
    }


def asv_stretches(histories, supplied):
    """Each with its machine and the place of its first run among that machine's runs.

    The rows have no dates, so places are estimates: a short history is taken to have started late,
    and a supplied alert to lie in the middle of its block.
    """
    longest = defaultdict(int)
    for row in histories:
        machine = row["id"].split(":")[0]
        longest[machine] = max(longest[machine], len(row["values"]))
    for row in histories:
        machine = row["id"].split(":")[0]
        yield row["values"], machine, longest[machine] - len(row["values"])
    for row in supplied:
        machine, block = row["group"].split(":block")
        yield row["values"], machine, max(int(block) * BLOCK + BLOCK // 2 - row["alert_index"], 0)


def asv_rows(stretches):
    for forwards, machine, start in stretches:
        for backwards in (False, True):
            values = forwards[::-1] if backwards else forwards
            for at, level in alerts_in(values):
                block = (start + (len(values) - at if backwards else at)) // BLOCK
                if label := label_by_rule(values, at, level):
                    yield row_of(values, at, label, f"{machine}:block{block}")


def rtt_rows(traces):
    for trace in traces:
        for backwards in (False, True):
            values, marks = trace["values"], trace["change_points"]
            if backwards:
                values, marks = values[::-1], [len(values) - mark for mark in reversed(marks)]
            for at, level in alerts_in(values):
                if label := label_by_marks(values, at, level, marks):
                    yield row_of(values, at, label, trace["group"])


def unseen(rows, supplied):
    """Each alert once, and none that lies within 12 points of a supplied one."""
    seen = {
        tuple(row["values"][at : at + 4])
        for row in supplied
        for at in range(row["alert_index"] - SHOWN, len(row["values"]) - 3)
    }
    distinct = {}
    for row in rows:
        distinct.setdefault(tuple(row["values"][row["alert_index"] :][:4]), row)
    return [row for start, row in distinct.items() if start not in seen]


def fresh_alerts(folder):
    """For each source, the rows that may be studied and the rows that are held out.

    Held out are the blocks that `asv_alerts` has no row of. `rtt_alerts` draws on nearly every
    trace, so there a hash picks half of the traces.
    """
    supplied = read_rows(folder, "asv_alerts")
    known = {row["group"] for row in supplied}
    stretches = asv_stretches(read_rows(folder, "asv_histories"), supplied)
    asv = unseen(asv_rows(stretches), supplied)
    rtt = unseen(rtt_rows(read_rows(folder, "rtt_series")), read_rows(folder, "rtt_alerts"))
    return split("asv", asv, lambda group: group not in known) | split(
        "rtt", rtt, lambda group: zlib.crc32(group.encode()) % 2
    )


def split(source, rows, is_held_out):
    return {
        f"{source}, studied": [row for row in rows if not is_held_out(row["group"])],
        f"{source}, held out": [row for row in rows if is_held_out(row["group"])],
    }
