"""The token for Azure Data Explorer, from the environment or the Azure CLI."""

import os
import re
import shutil
import subprocess

from perftriage.core.errors import AuthError
from perftriage.core.secret import Secret

_VARIABLE = "KUSTO_TOKEN"
_SECONDS = 60
REMEDY = f"Run `az login`, or set {_VARIABLE}."


def find_token(cluster: str) -> Secret:
    token = Secret(os.environ.get(_VARIABLE, "").strip())
    if not token.reveal():
        token = _ask_azure(cluster)
    if not re.fullmatch(r"[!-~]+", token.reveal()):
        raise AuthError(f"There is no usable token for Kusto. {REMEDY}")
    return token


def _ask_azure(cluster: str) -> Secret:
    """The token is asked for this cluster alone, so that it is worth nothing at another."""
    program = shutil.which("az")
    if program is None:
        return Secret("")
    request = ["account", "get-access-token", "--resource", cluster]
    try:
        return Secret(
            subprocess.check_output(
                [program, *request, "--query", "accessToken", "--output", "tsv"],
                stdin=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                timeout=_SECONDS,
                errors="replace",
            ).strip()
        )
    except (OSError, subprocess.SubprocessError):
        return Secret("")
