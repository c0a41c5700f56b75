"""A real sshd on loopback, with keys of its own."""

import os
import shutil
import socket
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.support.lab import wait_for


@contextmanager
def ssh_server(folder, keeps_path=False):
    """Yields an ssh configuration file in which the host `box` is this server."""
    sshd = shutil.which("sshd", path=f"{os.defpath}:/usr/sbin:/usr/local/sbin")
    if not sshd or not shutil.which("ssh"):
        pytest.skip("needs ssh and sshd; install openssh-server")
    if os.geteuid() == 0:
        with suppress(OSError):  # sshd wants it when it runs as root
            Path("/run/sshd").mkdir(exist_ok=True)
    folder.mkdir()
    for key in ("host", "user"):
        command = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key]
        subprocess.run(command, check=True)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    path = f' "PATH={os.environ["PATH"]}"' if keeps_path else ""
    (folder / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nPidFile none\n"
        f"AuthorizedKeysFile {folder}/user.pub\nStrictModes no\nPasswordAuthentication no\n"
        f"KbdInteractiveAuthentication no\nSetEnv HOME={folder}{path}\n"
    )
    (folder / "known").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    (folder / "config").write_text(
        f"Host box\nHostName 127.0.0.1\nPort {port}\nIdentityFile {folder}/user\n"
        f"IdentitiesOnly yes\nIdentityAgent none\nUserKnownHostsFile {folder}/known\n"
        "KexAlgorithms curve25519-sha256\n"  # the default takes ten times as long
    )
    log = folder / "log"
    with subprocess.Popen([sshd, "-D", "-f", folder / "sshd_config", "-E", log]) as server:
        try:
            wait_for(lambda: log.exists() and "listening" in log.read_text())
            yield folder / "config"
        finally:
            server.terminate()
