"""Help and the palette: two views of the registry of actions."""

from collections.abc import Sequence

from rich.text import Text
from textual.dom import DOMNode

from perftriage.core.errors import InputError
from perftriage.tui import look
from perftriage.tui.dialogs.prompts import Choice, Pick
from perftriage.tui.keymap import Keymap
from perftriage.tui.keys import EVERYWHERE, GROUPS, MOVING, TABS, Action, KeyGroup
from perftriage.tui.shell import Shell
from perftriage.tui.widgets.text_view import Reader

Available = Sequence[tuple[DOMNode, KeyGroup, Action]]

_KEYS_WIDTH = 17
_SIGNS = (
    "▲ regression   ? unclear   ▼ improvement   ∩ recovered   ~ noise",
    "* marked   ● staged   ! not read in full   │ in a sparkline, the filed point",
    "In a chart: ┊ the filed point   ┄ the earlier level   ↑ off the scale   ◆ the cursor",
)


class Help(Reader):
    """The key that opened it closes it."""


def help_page(keymap: Keymap, available: Available) -> Help:
    lines: list[Text] = []
    groups = sorted(dict.fromkeys(group for _, group, _ in available), key=_is_general)
    for group in groups:
        lines.append(Text(group.title, look.HEADING))
        for action in group.actions:
            keys = " ".join(keymap.keys(action.id)).ljust(_KEYS_WIDTH - 1)
            lines.append(Text.assemble("  ", (keys, look.STRONG), " ", action.summary))
        lines.append(Text())
    lines += [Text("Signs", look.HEADING), *(Text(f"  {line}") for line in _SIGNS)]
    return Help("Keys that work here. Only Review sends a new plan to GitHub.", lines)


def _is_general(group: KeyGroup) -> bool:
    return group in (EVERYWHERE, MOVING, TABS)


def palette(shell: Shell, available: Available) -> Pick:
    """What works here comes first. The rest stays listed, and says where it works."""
    here = {action.id: (node, action) for node, _, action in available}
    everything = {
        action.id: (group, action)
        for group in sorted(GROUPS, key=_is_general)
        if not group.while_typing
        for action in group.actions
    }

    def run(chosen: list[str]) -> object:
        group, action = everything[chosen[0]]
        if action.id == "execute":
            raise InputError(f"Only {shell.keymap.name('execute')} in Review executes.")
        if action.id in here:
            return shell.perform(*here[action.id])
        raise InputError(f"That works {group.place}.")

    choices = [
        Choice(name, action.summary, shell.keymap.name(name), name in here)
        for name, (_, action) in everything.items()
    ]
    return Pick("Do what?", sorted(choices, key=lambda choice: not choice.enabled), run)
