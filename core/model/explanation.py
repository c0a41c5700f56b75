"""What a coding agent makes of a change. It is stored in the journal, and is never evidence."""

from msgspec import Struct

LONGEST_EXPLANATION = 2_000  # characters
BY_A_MODEL = "Written by a model"


class Explanation(Struct, frozen=True):
    text: str
    suspect: str = ""  # the full hash of the commit that it is about, if there is one
    at: float = 0.0
