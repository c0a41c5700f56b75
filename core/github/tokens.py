"""Finding the user's token where the `gh` command would find it."""

import os
from urllib.parse import urlsplit

from perftriage.core.http import checked_token, token_from_program
from perftriage.core.secret import Secret

HOW_TO_SIGN_IN = "Set GH_TOKEN, or run `gh auth login`."
_VARIABLES = ("GH_TOKEN", "GITHUB_TOKEN")
_ENTERPRISE_VARIABLES = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
_GH_SECONDS = 10


def find_token(api_url: str) -> Secret | None:
    host = urlsplit(api_url).netloc.lower()
    if host == "api.github.com" or host.endswith(".ghe.com"):
        return _from_variables(_VARIABLES) or _from_gh(host.removeprefix("api."))
    # gh keeps GH_TOKEN for github.com. Here it serves a server that has no token of its own.
    return _from_variables(_ENTERPRISE_VARIABLES) or _from_gh(host) or _from_variables(_VARIABLES)


def _from_variables(names: tuple[str, ...]) -> Secret | None:
    tokens = (checked_token(Secret(os.environ.get(name, "").strip()), name) for name in names)
    return next(filter(None, tokens), None)


def _from_gh(host: str) -> Secret | None:
    # Only the saved login is wanted, whatever this version of gh makes of the variables.
    environment = {name: value for name, value in os.environ.items() if name not in _VARIABLES}
    return token_from_program(["gh", "auth", "token", "--hostname", host], _GH_SECONDS, environment)
