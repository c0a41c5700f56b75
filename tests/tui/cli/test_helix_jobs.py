"""The recipe and Helix, as the command line offers them."""

from perftriage.core.model.filing import Config
from tests.core.lab.recipes.test_dotnet import OTHER_ARCH, save_issue
from tests.support.fleet import ARCH, TEST
from tests.support.helix import QUEUE


def test_a_forgotten_run_command_does_not_start_the_recipe(cli, fleet, lab):
    good, bad = fleet.plant(100, 150)
    span = ("--clone", lab.clone, "--good", good, "--bad", bad, "--json")
    refused = cli("verify", *span, "--test", TEST)
    assert refused.status == 2 and "--run is missing" in refused.err
    assert not fleet.cache.requests


def test_an_unsupported_issue_ends_as_such_even_without_its_commits(cli, fleet, lab):
    fleet.plant(100, 150)
    lab.commits = ["a" * 40, "b" * 40]
    config = Config("ubuntu 22.04", ARCH, "", (("R2RType", "r2r_interpreter"),))
    done = cli("bisect", save_issue(lab, config), "--json")
    assert (done.status, done.json["outcome"]) == (1, "unsupported")
    assert "r2r_interpreter" in done.err and not fleet.cache.requests


def test_an_issue_goes_to_a_host_that_can_run_it(cli, fleet, lab):
    for commit, speed in zip(lab.plant(100, 150), (100, 150), strict=True):
        fleet.cache.publish(commit, speed, OTHER_ARCH)
    queue = QUEUE.replace("Amd64", "Arm64") if OTHER_ARCH == "arm64" else QUEUE
    fleet.helix.queues[queue] = ("linux", OTHER_ARCH)
    fleet.configure(f'hosts.other.helix_queue = "{queue}"')
    issue = save_issue(lab, Config("ubuntu 22.04", OTHER_ARCH, queue))

    assert cli("verify", issue, "--host", "local", "--json").json["outcome"] == "unsupported"
    done = cli("verify", issue, "--json").json
    assert done["outcome"] == "confirmed" and done["host"] != "local"
    assert f"{done['remote'][-1]['id']}  finished" in cli("jobs").out
