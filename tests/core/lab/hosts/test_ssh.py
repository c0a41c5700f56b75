"""The SSH host, against a real sshd."""

import os
import signal

import pytest

from perftriage.core.desk.doctor import check_lab
from perftriage.core.errors import InputError
from perftriage.core.lab.hosts.ssh import SshConnection
from tests.support.lab import git, is_running, processes, wait_for
from tests.support.sshd import ssh_server


@pytest.fixture
def box(lab):
    with ssh_server(lab.folder / "box") as config:
        lab.configure(
            f'[lab]\nssh_command = "ssh -F {config}"\nremote_dir = "~/our lab"\n'
            '[hosts.quiet]\nssh = "box"'
        )
        yield config.parent
        lab.stop()


def test_a_bisection_survives_a_dropped_connection(cli, lab, box):
    commits = lab.plant(100, 100, 100, 130, 130)
    git(lab.clone, "tag", "-am", "A release", "v1.0", commits[0])
    build = 'test -n "$SSH_CONNECTION" && git rev-list HEAD && git describe'
    cli("bisect", *lab.arguments(lab.hanging_at(4), "--build", build, "--host", "box"), "--detach")
    in_flight = lab.hung()

    (master,) = (p for p, a in processes().items() if str(box) in a and "Master=yes" in a)
    os.kill(master, signal.SIGKILL)

    done = cli("jobs", "follow", 1, "--json").json
    assert (done["outcome"], done["culprits"]) == ("culprit", [commits[3]])
    assert done["runs"] == len(lab.lines("runs")) - 1
    wait_for(lambda: not any(map(is_running, in_flight)), seconds=10)
    assert (box / "log").read_text().count("Accepted publickey") == 2
    assert len(list(box.glob("our lab/builds/*/speed"))) == done["builds"]
    assert not any(str(lab.clone) in path.read_text() for path in box.rglob("alternates"))


def test_cancel_reaches_the_box(cli, lab, box):
    lab.plant(100, 130)
    cli("verify", *lab.arguments(lab.hanging_at(1), "--host", "quiet"), "--detach")
    tree = lab.hung()
    assert cli("jobs", "cancel", 1, "--json").json["outcome"] == "cancelled"
    wait_for(lambda: not any(map(is_running, tree)), seconds=10)


def test_doctor_tells_a_box_that_lets_us_in_from_one_that_does_not(lab, box):
    assert [(name, ok) for name, ok, _ in check_lab(lab.desk())] == [
        ("recipe", True),
        ("host local", True),
        ("host quiet", True),
    ]
    (box / "user.pub").write_text("")
    _, ok, detail = check_lab(lab.desk())[-1]
    assert not ok and "Permission denied" in detail and "ssh box true" in detail


@pytest.mark.parametrize("destination", ["-V", "me@-V", "a b", "a;b", ""])
def test_a_destination_is_never_an_option(destination):
    with pytest.raises(InputError, match="ssh destination"):
        SshConnection("ssh", destination)
