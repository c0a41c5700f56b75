"""The token for Azure Data Explorer, from the environment or the Azure CLI."""

import os

from perftriage.core.errors import AuthError
from perftriage.core.http import checked_token, token_from_program
from perftriage.core.secret import Secret

_VARIABLE = "KUSTO_TOKEN"
_SECONDS = 60
REMEDY = f"Run `az login`, or set {_VARIABLE}."


def find_token(cluster: str) -> Secret:
    given = checked_token(Secret(os.environ.get(_VARIABLE, "").strip()), _VARIABLE)
    if (token := given or _ask_azure(cluster)) is None:
        raise AuthError(f"There is no usable token for Kusto. {REMEDY}")
    return token


def _ask_azure(cluster: str) -> Secret | None:
    """The token is asked for this cluster alone, so that it is worth nothing at another."""
    request = ["az", "account", "get-access-token", "--resource", cluster]
    return token_from_program([*request, "--query", "accessToken", "--output", "tsv"], _SECONDS)
