from perftriage.core.lab import pooled_runs
from perftriage.core.model.job import Run


def pooled_values(runs):
    return {commit: values for (commit, _), values in pooled_runs.pooled_values(runs).items()}


def on(machine, **values):
    return [Run(0, 0, commit, value, machine=machine) for commit, value in values.items()]


def test_a_good_commit_on_a_slow_machine_is_not_shown_slower_than_the_culprit():
    launches = [
        *on("fast", good=100, bad=125),
        *on("faster", parent=50, culprit=62.5),
        *on("slow", good=200, parent=200, bad=250),
    ]
    assert pooled_values(launches) == {
        "good": [100, 100],
        "parent": [100, 100],
        "culprit": [125],
        "bad": [125, 125],
    }


def test_a_machine_that_shares_no_commit_is_left_out():
    assert pooled_values(on("one", good=1) + on("two", bad=9)) == {"good": [1]}


def test_zeros_and_failed_launches_scale_nothing():
    launches = on("one", good=0, skipped=None) + on("two", good=0, bad=24)
    assert pooled_values(launches) == {"good": [0, 0], "bad": [24]}
    assert pooled_values([]) == {}
