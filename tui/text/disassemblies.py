"""How both front ends show a disassembly."""

from collections.abc import Iterator
from typing import Any

import msgspec

from perftriage.core.model.commit import FileChange, FileDiff
from perftriage.core.model.disassembly import CodeChange, Disassembly, MethodDiff
from perftriage.core.report.explanations import about_method


def as_file_diff(method: MethodDiff) -> FileDiff:
    """The method as a file, which the diff viewer can show."""
    signs = [line[:1] for line in method.patch.split("\n")]
    status = "same code" if method.change is CodeChange.SAME else "modified"
    change = FileChange(method.name, signs.count("+"), signs.count("-"), status)
    return FileDiff(change, f"\\ {about_method(method)}\n{method.patch}")


def report(disassembly: Disassembly) -> Iterator[str]:
    """The lines of a unified diff, in which each method is a file."""
    for method in disassembly.methods:
        yield ""
        if method.change is CodeChange.SAME:
            yield from (method.name, about_method(method))
        else:
            yield from (about_method(method), f"--- good {method.name}", f"+++ bad  {method.name}")
            yield from method.patch.split("\n")


def document(disassembly: Disassembly) -> dict[str, Any]:
    return {
        "identical": disassembly.compared > 0 and not disassembly.changed,
        "compared": disassembly.compared,
        "unsettled": disassembly.unsettled,
        "methods": msgspec.to_builtins(disassembly.methods),
    }
