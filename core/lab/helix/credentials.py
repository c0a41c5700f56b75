"""Who we are to Helix: a personal token's owner, an Entra identity, or a named anonymous user."""

import os
import shutil

from perftriage.core.errors import AuthError
from perftriage.core.http import checked_token, token_from_program
from perftriage.core.secret import Secret

_VARIABLE = "HELIX_TOKEN"
_AZURE_SECONDS = 60
NO_TOKEN = f"Set {_VARIABLE}, or [lab.helix] entra_scope."


class Credentials:
    """A token is looked up when it is first needed, so a public queue needs none."""

    def __init__(self, entra_scope: str, user: str) -> None:
        self._entra_scope = entra_scope
        self._token: Secret | None = None
        self.user = user
        self.is_public = False  # Helix refuses a token for a public queue

    @property
    def remedy(self) -> str:
        """What to do when Helix refuses the token."""
        if self._entra_scope:
            return (
                "Run `az login` as an application that has a Helix role, "
                f"or remove [lab.helix] entra_scope and set {_VARIABLE}."
            )
        return f"Renew {_VARIABLE}."

    def header(self) -> Secret | None:
        """The value of the Authorization header. None makes the request anonymous."""
        if self.is_public:
            return None
        self._token = self._token or self._find_token()
        scheme = "Bearer" if self._entra_scope else "token"
        return self._token and Secret(f"{scheme} {self._token.reveal()}")

    def renew(self) -> bool:
        """Forget an Entra token, which a long job outlasts. False if there is no other to try."""
        if self.is_public or not self._entra_scope:
            return False
        self._token = None
        return True

    def redact(self, text: str) -> str:
        return text.replace(self._token.reveal(), "****") if self._token else text

    def _find_token(self) -> Secret | None:
        if not self._entra_scope:
            return checked_token(Secret(os.environ.get(_VARIABLE, "").strip()), _VARIABLE)
        request = [shutil.which("az") or "az", "account", "get-access-token"]
        options = ["--scope", self._entra_scope, "--query", "accessToken", "--output", "tsv"]
        token = token_from_program([*request, *options], _AZURE_SECONDS)
        if token is None:
            raise AuthError(f"The Azure CLI gave no token for Helix. {self.remedy}")
        return token
