"""Why a culprit is slower, as far as a profile, its allocations, its code and its message show."""

from collections.abc import Sequence

from perftriage.core.actions.culprits import BlamedCommit
from perftriage.core.markdown import code, code_block, folded, paragraphs, plain, table
from perftriage.core.model.diagnosis import ChangedMethod, Diagnosis
from perftriage.core.model.evidence import Reversal
from perftriage.core.model.filing import same_commit
from perftriage.core.text import counted

_MOST, _ALL = 0.5, 0.9  # of the added time


class Reasons:
    def __init__(self, blamed: BlamedCommit, diagnoses: Sequence[Diagnosis], repo: str) -> None:
        self._blamed, self._repo, self._lead = blamed, repo, blamed.tests[0].filed.id
        own = (one for one in reversed(diagnoses) if same_commit(one.commit, blamed.commit.sha))
        self._found = sorted(own, key=lambda one: one.test != self._lead)
        self._profiled = next((d for d in self._found if d.functions or d.in_allocator), None)
        self._disassembled = next((one for one in self._found if one.methods), None)

    def sentences(self) -> str:
        shown = [self._time(), self._allocation(), self._code()]
        said = [*shown, "" if any(shown) else self._used_symbol()]
        if reversal := self._blamed.commit.reversal:
            said.append(f"The commit{' also' * any(said)} {_undoes(reversal, self._repo)}.")
        return " ".join(filter(None, said))

    def folds(self) -> str:
        blocks = []
        if self._profiled and len(self._profiled.functions) > 1:
            rows = (
                (f"{one.share:.0%}", code(one.name) + ", which it changes" * one.touched)
                for one in self._profiled.functions
            )
            blocks.append(folded("Where the added time is", table(("Share", "Function"), rows)))
        if self._disassembled:
            methods = self._disassembled.methods
            blocks.append(folded("The JIT's code", paragraphs(*map(_listing, methods))))
        return paragraphs(*blocks)

    def _of(self, found: Diagnosis) -> str:
        return "" if found.test == self._lead else f" of {code(found.test)}"

    def _time(self) -> str:
        if (found := self._profiled) is None:
            return ""
        if found.in_allocator:
            return f"A profile{self._of(found)} puts the added time in the allocator and collector."
        top = found.functions[0]
        share = "nearly all" if top.share >= _ALL else "most" if top.share > _MOST else ""
        return (
            f"A profile{self._of(found)} puts {share or f'{top.share:.0%}'} of the added time in "
            f"{code(top.name)}{', which this commit changes' * top.touched}."
        )

    def _allocation(self) -> str:
        measured = self._blamed.measurement_of(self._blamed.tests[0])
        known = [("", measured.allocation if measured else None)]
        known += [(self._of(one), one.allocation) for one in self._found]
        for of, change in known:
            if change and change.grew:
                return f"An operation{of} now allocates {change.bad}, up from {change.good}."
        return ""

    def _code(self) -> str:
        if (found := self._disassembled) is None:
            return ""
        first = found.methods[0]
        return f"The JIT's code for {code(first.name)} differs ({_sizes(first)})."

    def _used_symbol(self) -> str:
        measured = self._blamed.measurement_of(self._blamed.tests[0])
        symbol = measured.used_symbol if measured else ""
        return symbol and f"This commit changes {code(symbol)}, a name that the benchmark calls."


def _undoes(reversal: Reversal, repo: str) -> str:
    pull = f"{repo}#{reversal.pull}" if reversal.pull else ""
    if reversal.reapplies:
        return "reapplies " + (f"what {pull} reverted" if pull else "a change that was reverted")
    return f"{'partly ' * reversal.partly}reverts {pull or 'an earlier change'}"


def _sizes(method: ChangedMethod) -> str:
    if method.good_size == method.bad_size:
        return f"{method.bad_size} B, as before"
    return f"{method.good_size} B → {method.bad_size} B"


def _listing(method: ChangedMethod) -> str:
    cut = plain(f"and {counted(method.lines_left_out, 'more line')}") * bool(method.lines_left_out)
    return paragraphs(
        f"{code(method.name)}, {_sizes(method)}:", code_block(method.patch, "diff"), cut
    )
