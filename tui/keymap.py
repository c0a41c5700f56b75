"""Which key runs which action, once the settings have had their say."""

import re
from collections.abc import Mapping

from perftriage.core.errors import SettingsError
from perftriage.tui.keys import ACTIONS, GROUPS, Action, KeyGroup

_KEY = re.compile(
    r"((ctrl|shift|alt)\+)*(\S|f\d\d?|space|enter|escape|tab|backspace|delete|insert"
    r"|up|down|left|right|home|end|pageup|pagedown)"
)


class Keymap:
    """The default keys with the [keys] settings laid over them."""

    def __init__(self, remapped: Mapping[str, str]) -> None:
        self._own = {name: _parse(name, keys) for name, keys in remapped.items()}
        self._actions = {group.title: self._index(group) for group in GROUPS}

    def keys(self, action_id: str) -> tuple[str, ...]:
        return self._own.get(action_id, tuple(ACTIONS[action_id].keys.split()))

    def name(self, action_id: str) -> str:
        """The key to tell a person about."""
        keys = self.keys(action_id)
        return keys[0].replace("escape", "esc") if keys else f":{action_id}"

    def action(self, group: KeyGroup, key: str) -> Action | None:
        return self._actions[group.title].get(key)

    def is_own(self, action: Action) -> bool:
        """Whether the user chose its keys. Those win over defaults that they collide with."""
        return action.id in self._own

    def _index(self, group: KeyGroup) -> dict[str, Action]:
        index: dict[str, Action] = {}
        for action in sorted(group.actions, key=self.is_own):
            for key in self.keys(action.id):
                if key in index and self.is_own(index[key]):
                    raise SettingsError(
                        f"keys.{action.id} and keys.{index[key].id} are both {key}. Change one."
                    )
                index[key] = action
        return index


def _parse(name: str, text: str) -> tuple[str, ...]:
    if name not in ACTIONS:
        raise SettingsError(f"keys.{name} is not an action. docs/keys.md lists them.")
    keys = tuple(text.split())
    for key in keys:
        if not _KEY.fullmatch(key):
            raise SettingsError(f'keys.{name}: {key} is not a key. Write "x", "ctrl+x" or "f5".')
    if name == "execute" and "enter" in keys:
        raise SettingsError("keys.execute: enter is pressed by habit. Choose another key.")
    return keys
