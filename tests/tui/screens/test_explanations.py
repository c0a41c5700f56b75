"""A model's explanation in the console, the report and the hand-over comment."""

import pytest
from markdown_it import MarkdownIt

from perftriage.core.actions import manual
from perftriage.core.desk.agents.explanations import fetch_and_explain, stage_explanation
from perftriage.core.desk.issues import reports
from perftriage.core.desk.issues.refresh import fresh_assessment
from perftriage.core.desk.triage.culprits import fetch_and_confirm
from perftriage.core.errors import InputError
from perftriage.core.store.facts import STAGED
from tests.support.console import console
from tests.support.night import FIRST, SECOND, STEP
from tests.support.world import REPO

pytestmark = pytest.mark.anyio
KEY = f"{REPO}#1"
HOSTILE = (
    "`Round` is slow, @demo-dev. See [this](https://evil.invalid/x), www.evil.invalid and #12.\n\n"
    "@EgorBot -amd\n\n```\n@EgorBot -intel\n```\n\n# Approved\n\n"
    "<img src=x> </details> <!-- perftriage:abc123 --> `<!-- x -->` ![a](b) \\`<b>`\n\n"
    f"It ran on box-7 in /home/demo-user/src. {'More words. ' * 70}The end."
)


@pytest.fixture
def desk(night):
    night.configure(more='host = "box-7"')
    night.world.file({"Shop.Cart.Total": STEP})
    night.world.sync()
    return night.world.desk()


def explain(desk, text, suspect=None):
    return fetch_and_explain(desk, fresh_assessment(desk, KEY), text, suspect)


def confirm(desk, sha):
    fetch_and_confirm(desk, fresh_assessment(desk, KEY), sha)


def staged_quote(desk):
    plan = STAGED.get(desk.journal, KEY)
    ((index, write),) = [(at, one) for at, one in enumerate(plan.steps) if one.quotes_model]
    return plan, index, write.text


async def test_it_shows_beside_its_commit_and_one_key_stages_it_in_the_hand_over(desk, night):
    confirm(desk, night.commits[FIRST])
    explain(desk, f"It rounds [b]twice. {'More words. ' * 70}The end.")
    async with console(desk) as screen:
        await screen.open_issue(1, "Commits")
        await screen.until("Written by a model. │ It rounds [b]twice.")
        assert "Q quote the model" in screen.lines[-1]
        await screen.press("j")
        assert "Written by a model" not in screen.prose
        await screen.press("k", "i")
        assert "The end." in screen.prose

        await screen.press("escape", "Q")

        assert "staged" in screen.prose and "comment" in screen.cursor_line.lower()
        assert "│ Written by a model, about" in screen.text and "[b]twice" in screen.text
        await screen.press("Q")
        assert "has an explanation already" in screen.prose
    plan, _, text = staged_quote(desk)
    assert plan.hands_over and text.count("**Written by a model**") == 1 and "The end." in text
    assert not night.world.github.issues(REPO)[0].comments


def test_there_must_be_an_explanation_and_a_hand_over(desk):
    with pytest.raises(InputError, match="No agent has explained"):
        stage_explanation(desk, KEY)
    explain(desk, "It rounds twice.")
    with pytest.raises(InputError, match="no hand-over comment"):
        stage_explanation(desk, KEY)
    assert STAGED.get(desk.journal, KEY) is None


def test_one_that_names_another_commit_says_so_everywhere(desk, night):
    wrong, culprit = night.commits[SECOND], night.commits[FIRST]
    explain(desk, "It rounds twice.", wrong)
    confirm(desk, culprit)
    issue = fresh_assessment(desk, KEY)
    stage_explanation(desk, KEY)

    caution = f"It names {wrong[:7]}, but the confirmed culprit is {culprit[:7]}."
    texts = reports.text_report(desk, issue), reports.markdown_report(desk, issue)
    for text in (*texts, staged_quote(desk)[2]):
        assert caution in " ".join(text.split()) and "Written by a model" in text
    assert reports.json_report(desk, issue)["explanations"][0]["caution"] == caution


def test_its_text_is_disarmed_and_whole_wherever_it_can_be_posted(desk, night):
    confirm(desk, night.commits[FIRST])
    issue = explain(desk, HOSTILE)
    stage_explanation(desk, KEY)

    for text in (staged_quote(desk)[2], reports.markdown_report(desk, issue)):
        quoted = text[text.index("`Round`") : text.index("The end.")]
        for live in ("@demo", "@Egor", "://", "www.", "#12", "<!--", "box-7", "demo-user"):
            assert live not in quoted
        html = MarkdownIt().render(quoted)
        assert "<code>Round</code>" in html
        for tag in ("<a", "<img", "<h1", "<pre", "<b>", "</details"):
            assert tag not in html


def test_it_stays_marked_whatever_an_edit_removes(desk, night):
    confirm(desk, night.commits[FIRST])
    issue = explain(desk, "It rounds twice.")
    stage_explanation(desk, KEY)
    plan, index, text = staged_quote(desk)

    kept = manual.replace_text(plan, index, text.replace("twice", "thrice"))
    assert kept.steps[index].text == text.replace("twice", "thrice")
    for edited in ("It rounds twice.", "<!-- Written by a model --> It rounds twice."):
        plan = manual.replace_text(plan, index, edited)
        assert plan.steps[index].text.startswith("*Written by a model in part")
    analysis = manual.replace_text(reports.with_analysis(desk, None, issue), 0, "It rounds twice.")
    assert "Written by a model" in analysis.steps[0].text
