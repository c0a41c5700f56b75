"""`perftriage judge`."""

import gzip
import json
import math
import subprocess

import pytest

from tests.support.charts import FILED, runs, spike, step
from tests.support.commands import PROGRAM

STEP = {"id": "step", "values": runs(step), "alert_index": FILED}
SPIKE = {"id": 7, "values": runs(spike), "alert_index": FILED, "label": "ignored"}


def lines(*rows):
    return "".join(f"{row if isinstance(row, str) else json.dumps(row)}\n" for row in rows)


@pytest.fixture
def judge(cli, tmp_path):
    def run(content):
        path = tmp_path / "series.jsonl"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        outcome = cli("judge", path)
        return outcome, [json.loads(line) for line in outcome.out.splitlines()]

    return run


def test_a_line_for_each_series(judge):
    outcome, (first, second) = judge(lines(STEP, "", SPIKE))
    assert (outcome.status, outcome.err) == (0, "")
    assert first.pop("score") > second.pop("score")
    assert first.pop("chance") > 0.5 > second.pop("chance")
    assert first == {"id": "step", "verdict": "regression", "steps": [FILED]}
    assert second == {"id": 7, "verdict": "noise", "steps": []}


@pytest.mark.parametrize(
    "save",
    [
        lambda text: gzip.compress(text.encode()),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    ],
    ids=["gzip", "utf-16", "windows"],
)
def test_however_it_was_saved(judge, save):
    assert judge(save(lines(STEP, SPIKE))) == judge(lines(STEP, SPIKE))


def test_standard_input():
    done = subprocess.run(
        [PROGRAM, "judge", "-"], input=lines(STEP), text=True, capture_output=True
    )
    assert json.loads(done.stdout)["verdict"] == "regression"


@pytest.mark.parametrize("missing", [None, math.nan])
def test_missing_values_keep_their_indices(judge, missing):
    values = [missing if index % 5 == 0 else v for index, v in enumerate(STEP["values"])]
    _, [result] = judge(lines(STEP | {"values": values}))
    assert (result["verdict"], result["steps"]) == ("regression", [FILED + 1])


def test_higher_is_better(judge):
    _, [result] = judge(lines(STEP | {"higher_is_better": True}))
    assert result["verdict"] == "improvement"


@pytest.mark.parametrize(
    ("values", "verdict", "steps"),
    [
        (runs(step), "regression", [FILED]),
        (runs(step)[::-1], "improvement", [20]),
        (runs(lambda at: 100 + 20 * (-20 <= at < 0)), "recovered", [FILED - 20, FILED]),
        (runs(spike), "noise", []),
        ([1, 2, 3], "unclear", []),
        ([None], "unclear", []),
        ([], "unclear", []),
    ],
)
def test_without_an_alert_the_series_own_steps_are_judged(judge, values, verdict, steps):
    _, [result] = judge(lines({"values": values}))
    assert (result["id"], result["verdict"], result["steps"]) == (1, verdict, steps)


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ("values: 1 2 3", "not JSON"),
        ({"id": "a"}, "`values`"),
        ({"values": [1, "2"]}, "values[1]"),
        ({"values": [1, 2], "alert_index": 2}, "alert_index 2"),
        ({"values": [1, 2], "alert_index": -1}, "alert_index -1"),
        ('{"values": [1e999]}', "out of range"),
        ('{"other": ' + "[" * 50_000, "recursion"),
    ],
    ids=lambda part: str(part)[:20],
)
def test_a_bad_line_is_named_and_hides_no_other(judge, bad, cause):
    outcome, results = judge(lines(STEP, bad, SPIKE))
    assert [result["id"] for result in results] == ["step", 7]
    [message] = outcome.err.splitlines()
    assert outcome.status == 2
    assert "line 2" in message
    assert cause in message


def test_a_file_that_cannot_be_read(cli, judge, tmp_path):
    assert "Cannot read" in cli("judge", tmp_path / "absent").err
    outcome, _ = judge(gzip.compress(lines(STEP).encode())[:-20])
    assert outcome.status == 2
    assert "Cannot unpack" in outcome.err
