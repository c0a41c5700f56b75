from fnmatch import fnmatch
from pathlib import Path

import pytest

from perftriage.core.actions import manual
from perftriage.core.actions.outbox.preview import describe, summarise
from perftriage.core.actions.resolutions import OWN_WORDS, resolve
from perftriage.core.errors import InputError
from perftriage.core.model.filing import Config
from perftriage.core.model.issue import IssueRef, IssueSource
from perftriage.core.model.plan import Rule
from perftriage.core.settings.load import load_settings
from tests.support.records import CODE, ISSUES, NAME, assessed, blamed, judged, sha

SETTINGS = load_settings(Path(__file__).with_name("no-config.toml"))
REAL, NOISE = assessed(judged()), assessed(judged("noise"))


def actions(plan):
    return [describe(step, excerpt=False) for step in plan.steps]


def test_actions_fall_into_a_sensible_order():
    plan = manual.ping(None, REAL, SETTINGS, ["@demo-dev", "demo-org/shop"])
    plan = manual.label(plan, REAL, ["area-Shop"], ["Untriaged", "absent"])
    plan = manual.transfer(plan, REAL, CODE)
    assert actions(plan) == [
        "remove the label untriaged",
        f"transfer to {CODE}",
        "add the label area-Shop",
        "comment",
        "assign demo-dev",
    ]
    assert describe(plan.steps[3]) == "comment: @demo-dev @demo-org/shop, could you take a look?"
    assert (plan.rule, summarise(plan)) == (Rule.BY_HAND, "transfer, ping")


def test_a_close_stays_last_and_is_staged_once():
    plan = manual.close_as_noise(manual.comment(None, NOISE, "First."), NOISE, SETTINGS)
    plan = manual.close_as_noise(manual.comment(plan, NOISE, "Second."), NOISE, SETTINGS)
    assert actions(plan) == ["comment"] * 2 + [
        "remove the label untriaged",
        "comment",
        "close as not planned",
    ]
    assert plan.rule is Rule.NOISE


def test_closing_what_is_not_closable_takes_a_reason():
    with pytest.raises(InputError, match="Give a reason"):
        manual.close_as_noise(None, REAL, SETTINGS)
    plan = resolve(None, REAL, SETTINGS, OWN_WORDS, "Code alignment.")
    assert plan.override_reason == "Closed by hand: Code alignment."
    assert "Code alignment." in plan.steps[0].text
    assert manual.drop_step(plan, len(plan.steps) - 1).override_reason == ""


def test_a_duplicate_by_hand():
    plan = manual.duplicate(None, REAL, SETTINGS, IssueRef(CODE, 5))
    assert actions(plan)[-1] == f"close as a duplicate of {CODE}#5"
    assert plan.override_reason and plan.waits_for == f"{CODE}#5"
    assert not any(write.target for write in plan.steps)


def test_the_latest_word_on_a_label_stands():
    plan = manual.label(None, REAL, ["a", "b"], ["untriaged"])
    assert actions(manual.label(plan, REAL, ["untriaged"], ["a"])) == ["add the label b"]


@pytest.mark.parametrize(
    ("stage", "words"),
    [
        (lambda: manual.ping(None, REAL, SETTINGS, []), "nobody"),
        (lambda: manual.ping(None, REAL, SETTINGS, ["two words"]), "not a login"),
        (lambda: manual.comment(None, REAL, "\n"), "empty"),
        (lambda: manual.comment(None, assessed(source=IssueSource.FILE), "Hi"), "not on GitHub"),
        (lambda: manual.comment(None, assessed(locked=True), "Hi"), "locked"),
        (lambda: manual.transfer(None, REAL, ISSUES), "already"),
        (lambda: manual.transfer(None, REAL, "elsewhere/code"), "same owner"),
        (lambda: manual.duplicate(None, REAL, SETTINGS, REAL.ref), "itself"),
        (
            lambda: manual.transfer(manual.close_as_noise(None, NOISE, SETTINGS), NOISE, CODE),
            "Unstage",
        ),
        (lambda: manual.ask_egorbot(None, REAL, SETTINGS, REAL.tests[0]), "listens only"),
    ],
)
def test_a_refusal_says_why(stage, words):
    with pytest.raises(InputError, match=words):
        stage()


def test_editing():
    plan = manual.ping(None, REAL, SETTINGS, ["demo-dev"])
    plan = manual.replace_names(manual.replace_text(plan, 0, "Yours?"), 1, ["demo-two"])
    assert [describe(step) for step in plan.steps] == ["comment: Yours?", "assign demo-two"]
    assert actions(manual.replace_names(plan, 1, [])) == ["comment"]
    with pytest.raises(InputError, match="team"):
        manual.replace_names(plan, 1, ["demo-org/shop"])


def test_pasted_text_cannot_start_the_bot():
    plan = manual.comment(None, REAL, "See:\n```\n  @egorbot -amd\n```")
    assert "@egorbot" not in plan.steps[0].text


def ask(test):
    issue = assessed(test)
    plan = manual.ask_egorbot(manual.transfer(None, issue, CODE), issue, SETTINGS, test)
    return plan.steps[-1].text


def test_the_bot_is_asked_about_the_culprit_or_else_the_range():
    arm = Config("azurelinux 3.0", "arm64")
    command, _, glob = ask(judged(evidence=[blamed()], config=arm)).partition(" --filter ")
    assert command == f"@EgorBot -linux_arm64 -commits {sha(15)}~1,{sha(15)}"
    assert fnmatch(NAME, glob.strip('"'))
    assert f"-linux_x64 -commits {sha(10)},{sha(20)} " in ask(judged())


@pytest.mark.parametrize(
    ("config", "target"),
    [
        (Config("ubuntu 22.04", "x64", "TigerUbuntu"), "-ubuntu24_azure_cascadelake"),
        (Config("Windows 11", "x64", "Windows.11.Amd64.Tiger.Perf"), "-windows_azure_cascadelake"),
        (Config("ubuntu 22.04", "arm64", "AmpereUbuntu"), "-ubuntu24_azure_ampere"),
        (Config("Windows 11", "arm64", "AmpereWindows"), "-windows_azure_ampere"),
        (Config("azurelinux 3.0", "arm64", "CobaltAzureLinux"), "-linux_arm64"),
        (Config("ubuntu 22.04", "x64", "ViperUbuntu"), "-linux_x64"),
    ],
)
def test_the_bot_is_asked_for_a_processor_like_the_labs(config, target):
    assert ask(judged(config=config)).split()[1] == target


def test_a_name_cannot_add_to_the_bots_command():
    assert ask(judged(name='A.B" -pr 1 `x`\n@all $(y)')).endswith('--filter "A.B*pr*1*x*all*y*"')


@pytest.mark.parametrize(
    "config",
    [
        Config("Windows 10", "x86"),
        Config("ubuntu", "x64", options=(("RunKind", "micro_mono"),)),
        Config("ubuntu", "x64", options=(("R2RType", "r2r_interpreter"),)),
    ],
)
def test_the_bot_is_not_asked_what_it_cannot_run(config):
    with pytest.raises(InputError, match="cannot run"):
        ask(judged(config=config))
