"""When Review's key may approve: only once a person could have read what it approves."""

import math

from perftriage.core.errors import InputError

_INERT_SECONDS = 0.5
_REPEAT_SECONDS = 0.2  # a key that is held comes again sooner than this


class Arming:
    """Times are on the clock that keys are stamped by."""

    def __init__(self) -> None:
        self._armed_at = math.inf
        self._pressed_at = -math.inf

    def disarm(self) -> None:
        self._armed_at = math.inf

    def drawn(self, now: float) -> None:
        self._armed_at = now + _INERT_SECONDS

    def check(self, pressed_at: float) -> None:
        is_repeat = pressed_at - self._pressed_at < _REPEAT_SECONDS
        self._pressed_at = pressed_at
        if pressed_at < self._armed_at or is_repeat:
            raise InputError("Review has only just been drawn. Read it, then press the key again.")
