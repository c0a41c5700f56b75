"""The few words that tell the configurations of a queue apart, such as "wasm" or "Tiger"."""

import re
from collections import Counter
from collections.abc import Iterable, Set
from typing import NamedTuple

from perftriage.core.model.filing import Config
from perftriage.core.model.row import Row

_WORD = re.compile(r"[^\W_]+?(?:(?<=[a-z])(?=[A-Z])|(?![^\W_]))")


class RunsOn(NamedTuple):
    """A configuration as a row has it."""

    platform: str
    queue: str
    options: str

    @staticmethod
    def of(config: Config) -> "RunsOn":
        platform = "/".join(filter(None, (config.os_family, config.arch)))
        return RunsOn(platform, config.queue, "\n".join(f"{k}:{v}" for k, v in config.options))


class Configurations:
    """What the rows run on. A word that most of them share says nothing, and is left out."""

    def __init__(self, rows: Iterable[Row | RunsOn]) -> None:
        counts = Counter((row.platform, row.queue, row.options) for row in rows)
        options: Counter[str] = Counter()
        queues: dict[str, set[str]] = {}
        for (platform, queue, listed), count in counts.items():
            options.update(dict.fromkeys(listed.splitlines(), count))
            queues.setdefault(platform, set()).add(queue)
        usual = {option for option, count in options.items() if count * 2 > counts.total()}
        self._words = {
            (platform, queue, listed): (
                *_unusual(listed.splitlines(), usual),
                *_telling(queue, queues[platform] - {queue}),
            )
            for platform, queue, listed in counts
        }

    def words(self, row: Row | RunsOn) -> tuple[str, ...]:
        """The unusual options, and then the machine if the platform has several."""
        return self._words.get((row.platform, row.queue, row.options), ())

    def name(self, row: Row | RunsOn) -> str:
        return " ".join((row.platform, *self.words(row))).strip()

    @property
    def widest(self) -> int:
        return max((len(" ".join((key[0], *own))) for key, own in self._words.items()), default=0)


def _unusual(options: Iterable[str], usual: Set[str]) -> list[str]:
    values, switches = [], []
    for name, _, value in (option.partition(":") for option in options if option not in usual):
        if value.lower() == "true":
            switches += _WORD.findall(name)
        elif value.lower() == "false":
            switches += [f"no {name}" for other in usual if other.lower() == f"{name}:true".lower()]
        elif not re.search(r"[^\W\d]", value):  # a bare number means nothing
            switches.append(f"{name}:{value}")
        else:
            shared = (other.partition(":")[2] for other in usual if other.startswith(f"{name}:"))
            values.append(value.removeprefix(f"{next(shared, '')}_"))
    said: dict[str, str] = {}
    for word in (*values, *switches):
        said.setdefault(word.lower(), word)
    return list(said.values())


def _telling(queue: str, rivals: Set[str]) -> list[str]:
    """The words of the queue's name that rule out each rival, the earliest first."""
    left, words = [set(_WORD.findall(rival)) for rival in rivals], []
    for word in _WORD.findall(queue):
        if any(word not in rival for rival in left):
            words.append(word)
            left = [rival for rival in left if word in rival]
    return words
