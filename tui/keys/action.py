"""What a key does, as the keyboard, help, the palette and the docs all know it."""

from typing import NamedTuple


class Action(NamedTuple):
    """A widget, screen or app that lists the action's group in KEYS has `action_<id>`."""

    id: str  # unique; it is the name under [keys] in the settings
    keys: str  # separated by spaces: characters, or Textual's names such as ctrl+x
    summary: str
    hint: str = ""  # a word for the bottom line, if the key belongs there


class KeyGroup(NamedTuple):
    title: str
    place: str  # completes "It works ...": "in the queue"
    actions: tuple[Action, ...]
    while_typing: bool = False  # active in a text field, where every other group is off
