"""From a key to an action.

Textual's own bindings are looked up after a key has bubbled through several queues, so a
burst of keys, as a slow link delivers them, can act on a screen that an earlier key has
replaced. Here each key is finished before the next is looked at.
"""

from collections.abc import Iterator
from typing import Any

from textual import events
from textual.dom import DOMNode
from textual.screen import Screen

from perftriage.tui.keymap import Keymap
from perftriage.tui.keys import GROUPS, Action, KeyGroup


def key_name(event: events.Key) -> str:
    """As the registry spells it: "?", not "question_mark"."""
    is_plain = event.is_printable and event.key != "space" and "+" not in event.key
    return event.character if is_plain and event.character else event.key


def after_escape(event: events.Key) -> events.Key | None:
    """A terminal sends alt+x as escape and x, so those two, typed fast, arrive as alt+x."""
    modifiers, _, name = event.key.rpartition("+")
    if modifiers not in ("alt", "alt+shift") or len(name) != 1:
        return None
    letter = name.upper() if "shift" in modifiers else name
    return events.Key(letter, letter)


def is_typing(screen: Screen[Any]) -> bool:
    return screen.focused is not None and screen.focused.check_consume_key("a", "a")


def _groups(screen: Screen[Any]) -> Iterator[tuple[DOMNode, KeyGroup]]:
    """From the focused widget outwards. A dialog shuts out the app's keys."""
    typing = is_typing(screen)
    for node in (screen.focused or screen).ancestors_with_self:
        for group in getattr(node, "KEYS", ()):
            if group.while_typing or not typing:
                yield node, group
        if node is screen and screen.is_modal:
            return


def available(screen: Screen[Any]) -> list[tuple[DOMNode, KeyGroup, Action]]:
    return [(node, group, action) for node, group in _groups(screen) for action in group.actions]


def resolve(screen: Screen[Any], keymap: Keymap, key: str) -> tuple[DOMNode, Action] | None:
    """The innermost action on this key, unless the user gave the key to another."""
    found = [
        (node, action) for node, group in _groups(screen) if (action := keymap.action(group, key))
    ]
    return max(found, key=lambda match: keymap.is_own(match[1]), default=None)


def why_not(keymap: Keymap, key: str) -> str:
    for group in GROUPS:
        if not group.while_typing and (action := keymap.action(group, key)):
            return f"{key} works {group.place}: {action.summary[0].lower()}{action.summary[1:]}."
    return f"{key} does nothing here. {keymap.name('help')} lists the keys."
