"""Writes docs/keys.md from the registry: python -m tests.support.key_docs"""

from pathlib import Path

from perftriage.tui.keys import GROUPS

INTRODUCTION = """# Keys

<!-- Generated from tui/keys.py by `python -m tests.support.key_docs`. -->

`?` lists the keys that work where you are, and `:` finds any action by name. Each line below ends
with its action's id. To change a key, give that id new keys in `config.toml`.
Yours win over the defaults.

```toml
[keys]
close = "X ctrl+w"
```
"""


def key_docs():
    parts = [INTRODUCTION]
    for group in GROUPS:
        lines = [
            f"- {' '.join(f'`{key}`' for key in action.keys.split())}: {action.summary} "
            f"(`{action.id}`)\n"
            for action in group.actions
        ]
        parts.append(f"## {group.title}\n\n{''.join(lines)}")
    return "\n".join(parts)


if __name__ == "__main__":
    (Path(__file__).parents[2] / "docs" / "keys.md").write_text(key_docs(), encoding="utf-8")
