import pytest

from perftriage.core.commits.messages import weigh_rewrites
from perftriage.core.model.commit import Commit

COMMITS = [Commit(f"c{at}", f"Change {at}") for at in range(10)]


def touching(path, *positions):
    return {f"c{at}": {path: (f"before {at}", f"after {at}")} for at in positions}


def test_later_commits_that_touch_its_files_share_the_weight():
    versions = touching("sort.py", 0, 2, 5, 8) | touching("other.py", 3)
    assert weigh_rewrites(COMMITS, versions, "c2") == {"c5": 0.5, "c8": 0.5}


def test_a_file_that_most_commits_touch_singles_none_out():
    weights = weigh_rewrites(COMMITS, touching("version", *range(10)), "c7")
    assert weights == pytest.approx({"c8": 0.075, "c9": 0.075})


def test_a_file_put_back_or_a_revert_by_message_is_certain():
    versions = touching("sort.py", 2, 3, 4) | {"c6": {"sort.py": ("after 4", "before 2")}}
    assert weigh_rewrites(COMMITS, versions, "c2")["c6"] == 1
    reverting = [*COMMITS, Commit("c10", 'Revert "Change 2"')]
    assert weigh_rewrites(reverting, {}, "c2") == {"c10": 1}
