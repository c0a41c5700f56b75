"""What a profile job keeps in the journal."""

from perftriage.core.lab.profiling.recording import Pair
from perftriage.core.model.profile import Profile
from perftriage.core.store.jobs import JobRecord

_PROFILE = "profile"


def keep_pair(record: JobRecord, number: int, pair: Pair) -> None:
    record.remember(f"{_PROFILE}/{number}", pair)


def kept_pairs(record: JobRecord) -> list[Pair]:
    pairs: list[Pair] = []
    while pair := record.recall(f"{_PROFILE}/{len(pairs)}", Pair):
        pairs.append(pair)
    return pairs


def keep_profile(record: JobRecord, profile: Profile) -> None:
    record.remember(_PROFILE, profile)


def kept_profile(record: JobRecord) -> Profile | None:
    return record.recall(_PROFILE, Profile)
