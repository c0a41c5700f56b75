"""The hand-over, as its author reads it."""

import re
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from perftriage.core.actions.comments import CommentWriter
from perftriage.core.actions.comments.repro import repro_command
from perftriage.core.actions.comments.sizes import headline
from perftriage.core.actions.culprits import blamed_commits
from perftriage.core.commits.messages import reversal_of
from perftriage.core.errors import SettingsError
from perftriage.core.markdown import LONGEST_COMMENT
from perftriage.core.model.assessment import Spark
from perftriage.core.model.commit import Commit
from perftriage.core.model.evidence import CommitLevel, Finding, Level, MeasuredLevels, Reversal
from perftriage.core.model.filing import Config
from perftriage.core.model.judgement import Effect, Verdict
from perftriage.core.model.reading import Allocation, AllocationChange
from perftriage.core.settings.load import load_settings
from tests.support.records import CODE, NAME, assessed, blamed, filed, grouped, judged, sha

LAB = "https://pvscmdupload.z22.web.core.windows.net"
MONO = Config("ubuntu", "x64", "", (("MonoInterpreter", "true"), ("RunKind", "micro_mono")))
OWN_COMMAND = f'[actions.repro_commands]\n"{CODE}" = "compare {{good}} {{bad}} {{test}}"'


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    def load(text=""):
        path = tmp_path_factory.mktemp("settings") / "config.toml"
        path.write_text(text)
        return load_settings(path)

    return load


def measured(percent=20.0, position=15, bad=None, **fields):
    good = CommitLevel(sha(position - 1), 1000.0, 12)
    bad = CommitLevel(sha(position), bad or 1000 + 10 * percent, 12)
    levels = MeasuredLevels(good, bad, "ns", (CommitLevel(sha(10), 990.0, 4), good, bad))
    known = {"platform": "Linux/x64", "processor": "Demo 9000", "host": "rig-7", "levels": levels}
    return blamed(position, effect=Effect(percent, percent - 1, percent + 1), **known | fields)


def stepped(*evidence, name=NAME, lasts=21.0, **fields):
    """Filed at +82%."""
    history = {"size": Effect(lasts, lasts - 2, lasts + 2), "later_points": 14}
    test = judged(name=name, evidence=evidence, judgement=history, **fields)
    return replace(test, filed=replace(test.filed, compare=replace(test.filed.compare, value=182)))


def comments(issue, settings):
    writer, found = CommentWriter(issue, settings), blamed_commits(issue)
    return writer.known_regression(found), writer.on_pull(found[0])


def unfolded(comment):
    return re.sub(r"(?s)<details>.*?</details>", "", comment)


def test_it_tells_what_was_measured_and_never_the_spike(settings):
    test = stepped(measured(), spark=Spark(bytes(9), bytes([7, 2, 2])))
    links = {
        "history_url": f"{LAB}/a b(1).html",
        "source_url": "https://github.com/dotnet/performance/blob/main/Basket.cs#L9",
    }
    noise = [judged("noise", f"Quiet.Case{n}") for n in range(10)]
    issue = assessed(*noise, replace(test, filed=replace(test.filed, **links)))
    comment, on_pull = comments(issue, settings())
    assert comment.startswith(f"`{NAME}` is **20% slower** since [`{sha(15)[:7]}`]")
    assert on_pull.startswith(f"`{NAME}` is **20% slower**") and issue.key in on_pull
    seen = unfolded(comment)
    for part in (
        *("1.00 μs → 1.20 μs", "(+19% to +21%)", "12 runs each", "Linux/x64 (Demo 9000)"),
        *("13 results later", "▁▁▁▁▁│█▃▃", f"({LAB}/a%20b%281%29.html)", links["source_url"]),
        f"--commits {sha(14)} {sha(15)} --run-types CoreRun",
    ):
        assert part in seen
    assert not re.search("82%|Quiet|rig-7|990", seen + on_pull) and "990.00 ns" in comment


def test_an_address_on_another_site_is_not_repeated(settings):
    test = stepped(measured())
    links = {"history_url": f"{LAB}.test/x", "source_url": "https://github.com/eve/x/blob/main/a"}
    issue = assessed(replace(test, filed=replace(test.filed, **links)))
    assert not re.search(r"\.test/x|eve/x", comments(issue, settings())[0])


@pytest.mark.parametrize(
    ("unit", "values", "words"),
    [
        ("ns", (100, 80), "is **20% faster**"),
        ("ops/s", (100, 77), "has **23% lower throughput**"),
        ("B", (100, 150), "is **50% larger**"),
        (None, (100, 107.5), "is **7.5% higher**"),
        ("B", (0, 24), "has gone **from 0.00 B to 24.00 B**"),
    ],
)
def test_the_words_fit_the_unit(unit, values, words):
    test = replace(judged(), filed=filed(values=values, unit=unit))
    assert headline(test) == f"`{NAME}` {words}"


def test_medians_that_gainsay_the_effect_are_not_set_beside_it(settings):
    comment = unfolded(comments(assessed(stepped(measured(bad=1400.0))), settings())[0])
    assert "from 1.00 μs" in comment and "1.40" not in comment


def test_a_vague_estimate_is_listed_after_sure_ones_and_without_medians_unlike_it(settings):
    vague = stepped(replace(measured(bad=1100.0), effect=Effect(23, 2, 45)), name="A.Vague")
    sure = [stepped(measured(15.0), name=f"A.Sure{n}", lasts=30.0) for n in range(3)]
    comment = comments(assessed(vague, *sure), settings())[0]
    assert "Vague" in comment and "Vague" not in unfolded(comment) and "1.10 μs," not in comment


def test_it_names_each_configuration_and_a_host_that_is_none_of_them(settings):
    windows = Config("Windows 11", "arm64")
    lead, _ = grouped(
        assessed(stepped(measured(), config=windows, lasts=60.0)),
        assessed(stepped(config=MONO), number=2),
    )
    comment = comments(lead, settings())[0]
    assert "Measured on Linux/x64 (Demo 9000), not on Windows/arm64." in comment
    assert "Filed for Windows/arm64 and Linux/x64 (Mono interpreter)." in comment
    assert "puts the change at +60%" in comment


def test_a_measurement_of_another_runtime_says_so_and_its_command_repeats_it(settings):
    plain, as_filed = (
        comments(assessed(stepped(measured(options=options), config=MONO)), settings())[0]
        for options in ((), MONO.options)
    )
    assert "(Demo 9000), not with Mono interpreter." in plain and "--run-types CoreRun" in plain
    assert "(Demo 9000)." in as_filed and "--run-types MonoInterpreter" in as_filed


def test_a_persons_culprit_claims_no_measurement(settings):
    named = blamed(level=Level.CONFIRMED, by="ann", blame={"reversal": Reversal(True, pull=70)})
    comment, on_pull = comments(assessed(stepped(named)), settings())
    assert "has not been measured" in on_pull
    assert "**21% slower**" in comment and "has not been measured" in comment
    assert f"reapplies what {CODE}#70 reverted" in comment
    assert f"--commits {sha(15)}~1 {sha(15)} " in comment and "Measured on" not in comment


def test_a_name_that_the_benchmark_calls_is_the_reason_only_if_nothing_better_is_known(settings):
    said = "This commit changes `Round`, a name that the benchmark calls."
    grown = AllocationChange(Allocation(24), Allocation(96))
    for allocation in (None, grown):
        issue = assessed(stepped(measured(used_symbol="Round", allocation=allocation)))
        for comment in comments(issue, settings()):
            assert (said in comment, "now allocates" in comment) == (
                not allocation,
                bool(allocation),
            )
    assert "benchmark calls" not in comments(assessed(stepped(measured())), settings())[0]


def test_a_history_that_could_not_decide_does_not_give_the_size():
    test = stepped(measured(), lasts=-1.0)
    undecided = replace(test, judgement=replace(test.judgement, verdict=Verdict.UNCLEAR))
    assert undecided.change_percent == 20.0
    assert "slower" in headline(replace(undecided, evidence=()))


def test_each_of_two_culprits_has_its_own_size_and_author(settings):
    second = measured(9.0, 17, blame={"authors": ("demo-two",), "pull": 78})
    comment = comments(assessed(stepped(measured(), second, lasts=31.0)), settings())[0]
    first, last = comment.split("\n---\n")
    assert "**20% slower**" in first and "@demo-dev" in first and sha(14) in first
    assert "a further **9.0% slower**" in last and "@demo-two" in last and sha(16) in last


def test_of_150_tests_the_measured_one_leads_and_the_rest_are_folded(settings):
    stand_in = replace(measured(), effect=None, stand_in=NAME)
    others = [stepped(stand_in, name=f"Shop.Many.Case{n}", lasts=40.0) for n in range(149)]
    issue = assessed(*others, stepped(measured(source="demo/reports#9")))
    comment, on_pull = comments(issue, settings())
    assert issue.worst_test.filed.id == NAME and comment.startswith(f"`{NAME}`")
    assert comment.count("1.00 μs → 1.20 μs") == 1 and "demo/reports#9" in comment
    assert "149 tests were not measured" in comment and "Case148" in comment
    assert len(unfolded(comment)) < 2000 and len(comment) < LONGEST_COMMENT and len(on_pull) < 800


def test_a_test_that_did_not_reproduce_is_not_also_a_regression(settings):
    unseen = replace(measured(0.0), finding=Finding.NOT_REPRODUCED, commit=None)
    issue = assessed(stepped(measured()), stepped(name="Mail.Sort", lasts=90.0, ruled_out=unseen))
    comment = comments(issue, settings())[0]
    assert "**Not reproduced.**" in comment and "regression" not in comment.lower()


def test_the_labs_script_runs_the_filed_configuration_or_is_left_out(settings):
    def command(config, text=""):
        test = filed('Set<String>.Find(Text: "a*$b")', config=config)
        return repro_command(test, sha(1), sha(2), settings(text))

    assert "--run-types MonoInterpreter" in command(MONO)
    assert "--filter 'Set<String>.Find(Text: ?a??b?)'" in command(MONO)
    assert command(Config(options=(("Unheard", "of"),))) == ""
    assert command(MONO, '[github]\ncode = "demo/python"\n[lab]\nrun = "private"') == ""
    with pytest.raises(SettingsError, match="repro_commands"):
        settings(OWN_COMMAND.replace("{test}", "{name}"))


@given(st.lists(st.sampled_from([*"'\"`$\\; a", "@octo", "<!--", "-->", "```"]), min_size=1))
def test_any_name_reaches_a_teams_command_as_one_word(settings, pieces):
    name = "".join(pieces)
    *_, line, _ = repro_command(filed(name), sha(1), sha(2), settings(OWN_COMMAND)).split("\n")
    assert shlex.split(line) == ["compare", sha(1), sha(2), name]
    assert not re.search(r"@\w|<!--", line)


def test_a_teams_command_keeps_its_paths(settings):
    own = settings(OWN_COMMAND.replace("compare", "~/bin/compare -o /tmp/{good}/out"))
    issue = assessed(stepped(measured(remarks=("It hung in /tmp/ann/x.",))))
    comment = comments(issue, own)[0]
    assert f"~/bin/compare -o /tmp/{sha(14)}/out " in comment and "/ann/" not in comment


def test_the_released_templates_are_still_filled(settings):
    text = (
        '[actions]\nculprit_comment = "{tests} by {culprit}, {how}."\n'
        'pull_comment = "{tests}, {how}: {issue}"'
    )
    for comment in comments(assessed(stepped(measured())), settings(text)):
        assert comment.startswith(f"`{NAME}` (+20%)") and "measured at +20% (+19% to" in comment


@pytest.mark.parametrize(
    ("title", "reversal"),
    [
        ('Reapply "Sort (#1)" (#2) (#3)', Reversal(reapplies=True, pull=2)),
        ("Reland Sort (#1) (#3)", Reversal(reapplies=True)),
        ('Revert "Sort (#1)" (#3)', Reversal(pull=1)),
        ("Revert to a plain loop, for #1 (#3)", None),
    ],
)
def test_only_what_a_title_surely_undoes_is_told(title, reversal):
    assert reversal_of(Commit(sha(1), title, pull=3)) == reversal
