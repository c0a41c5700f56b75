"""The console's vocabulary of styles and signs.

Only the terminal's named colours are used, so every theme and a 16-colour terminal can show
them, and each comes with a word or a sign.
"""

from perftriage.core.model.judgement import Verdict

QUIET = "dim"
STRONG = "bold"
ACCENT = "cyan"
HEADING = "bold cyan"
KEY = "bold cyan"
GOOD = "green"
BAD = "red"
CAUTION = "yellow"
STAGED = "magenta"

VERDICT_STYLES = {
    Verdict.REGRESSION: BAD,
    Verdict.UNCLEAR: CAUTION,
    Verdict.IMPROVEMENT: GOOD,
    Verdict.RECOVERED: "blue",
    Verdict.NOISE: "none",
}
VERDICT_SIGNS = {
    Verdict.REGRESSION: "▲",
    Verdict.UNCLEAR: "?",
    Verdict.IMPROVEMENT: "▼",
    Verdict.RECOVERED: "∩",
    Verdict.NOISE: "~",
}
BLOCKS = "▁▂▃▄▅▆▇█"
SPARKS = "▁▁▂▂▃▄▄▅"  # well short of a full block, so that rows of them stay apart
