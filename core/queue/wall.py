"""Which issues go on the wall, in what order, and what tells their configurations apart."""

from collections import Counter
from collections.abc import Iterable, Set

from perftriage.core.model.assessment import LASTING
from perftriage.core.model.filing import Config
from perftriage.core.model.row import Row
from perftriage.core.model.view import View


def wall_order(rows: Iterable[Row], settled: Set[str]) -> list[Row]:
    """The likeliest noise first. The `settled` are left out, unless there is nothing else."""
    judged = [row for row in rows if not row.pending and row.rule.traits.view is not View.REOPEN]
    left = [row for row in judged if row.key not in settled] or judged
    return sorted(left, key=lambda row: (row.verdict in LASTING, row.chance, row.key))


def usual_options(rows: Iterable[Row]) -> frozenset[str]:
    """The options, such as "RunKind:micro", that most of the queue has."""
    configs = Counter(row.config for row in rows)
    words: Counter[str] = Counter()
    for config, count in configs.items():
        words.update(dict.fromkeys(config.replace(",", " ").split(), count))
    return frozenset(word for word, count in words.items() if count * 2 > configs.total())


def telling_words(config: Config, usual: Set[str]) -> str:
    """What is unusual in the configuration, such as "wasm", and then its queue."""
    unusual = (
        name if value.lower() == "true" else value
        for name, value in config.options
        if f"{name}:{value}" not in usual and value.lower() != "false"
    )
    return " ".join([*unusual, config.queue]).strip()
