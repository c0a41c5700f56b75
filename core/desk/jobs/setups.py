"""A person's word that the lab's commands run the tests that they are given."""

from perftriage.core.desk import Desk
from perftriage.core.desk.issues.refresh import fresh_assessment, refresh
from perftriage.core.errors import InputError
from perftriage.core.store.facts import LAB, VOUCHED


def vouch(desk: Desk, key: str) -> str:
    """It holds for all that the same commands measure, until they change."""
    odd = [test.odd for test in fresh_assessment(desk, key).tests if test.odd]
    if not odd:
        raise InputError("None of its tests was measured far from its filed level.")
    for record in odd:
        VOUCHED.put(desk.journal, LAB, True, record.conditions.setup)
    refresh(desk)
    return "What these commands measure counts now, at any level."


def has_vouched(desk: Desk) -> bool:
    return bool(VOUCHED.of_issue(desk.journal, LAB))


def stop_vouching(desk: Desk) -> str:
    for setup in VOUCHED.of_issue(desk.journal, LAB):
        VOUCHED.drop(desk.journal, LAB, setup)
    refresh(desk)
    return "A level that is far from the filed one decides nothing again."
