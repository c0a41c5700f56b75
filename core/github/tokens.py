"""Finding the user's token where the `gh` command would find it."""

import os
import re
import subprocess
from urllib.parse import urlsplit

from perftriage.core.errors import AuthError
from perftriage.core.secret import Secret

HOW_TO_SIGN_IN = "Set GH_TOKEN, or run `gh auth login`."
_VARIABLES = ("GH_TOKEN", "GITHUB_TOKEN")
_ENTERPRISE_VARIABLES = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
_GH_SECONDS = 10


def find_token(api_url: str) -> Secret | None:
    host = urlsplit(api_url).netloc.lower()
    hosted = host == "api.github.com" or host.endswith(".ghe.com")
    for name in _VARIABLES if hosted else _ENTERPRISE_VARIABLES + _VARIABLES:
        if token := _checked(Secret(os.environ.get(name, "").strip()), name):
            return token
    return _checked(_ask_gh(host.removeprefix("api.") if hosted else host), "`gh auth token`")


def _checked(token: Secret, origin: str) -> Secret | None:
    # The HTTP library would quote an illegal header, token and all, in its own error.
    if not re.fullmatch("[!-~]*", token.reveal()):
        raise AuthError(f"The token from {origin} has a space or an odd character. Copy it again.")
    return token if token.reveal() else None


def _ask_gh(host: str) -> Secret:
    try:
        return Secret(
            subprocess.check_output(
                ["gh", "auth", "token", "--hostname", host],
                stdin=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                timeout=_GH_SECONDS,
                errors="replace",
            ).strip()
        )
    except (OSError, subprocess.SubprocessError):
        return Secret("")
