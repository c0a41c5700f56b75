"""HTTP to Helix and to its blob storage. Each gets only its own credentials, and no message any."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from typing import IO

import httpx
import msgspec

from perftriage.core.clock import HOUR, MINUTE, Clock
from perftriage.core.errors import AuthError, NotFoundError, ServiceError
from perftriage.core.http import checked_token, open_client, token_from_program
from perftriage.core.lab.protocols import DisconnectedError, Observer
from perftriage.core.secret import Secret
from perftriage.core.settings.lab import HelixSettings
from perftriage.core.text import one_line

_PATIENT = (10.0, 20.0, 40.0, 60.0, 60.0)  # the pauses between tries
BRIEF = (1.0, 2.0)  # for when a person is waiting

_VERSION = "2019-06-17"
_TIMEOUT_SECONDS = 30  # of silence
_CALL_SECONDS = 2 * MINUTE
_TRANSFER_SECONDS = HOUR  # a payload can hold a whole runtime
_PAUSE_STEP_SECONDS = 0.25
_CHUNK = 1024 * 1024
_ACCOUNT = "[a-z0-9]+"
_LIST_NOT_READY = "Provided Job List Uri is not accessible"
_SIGNED = re.compile(r"(https?://[^\s?]+)\?\S+|\bsig=\S+")
_VARIABLE = "HELIX_TOKEN"
_AZURE_SECONDS = 60
NO_TOKEN = f"Set {_VARIABLE}, or [lab.helix] entra_scope."


class Credentials:
    """Who we are to Helix: a personal token's owner, an Entra identity, or a named anonymous user.

    A token is looked up when it is first needed, so a public queue needs none.
    """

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


class _Refusal(msgspec.Struct, rename="pascal"):
    message: str = ""


class HelixSession:
    def __init__(
        self,
        settings: HelixSettings,
        credentials: Credentials,
        transport: httpx.BaseTransport | None,
        clock: Clock,
        observer: Observer,
    ) -> None:
        self._settings = settings
        self.credentials = credentials
        self._transport = transport
        self._clock = clock
        self._observer = observer
        self._clients: dict[float, httpx.Client] = {}  # by their deadlines

    def call(
        self,
        method: str,
        path: str,
        *,
        query: Mapping[str, str] = {},
        body: object = None,
        headers: Mapping[str, str] = {},
        pauses: Sequence[float] = _PATIENT,
    ) -> bytes:
        url = httpx.URL(
            f"{self._settings.url.rstrip('/')}/api/{path}",
            params={"api-version": _VERSION, **query},
        )
        content = b"" if body is None else msgspec.json.encode(body)

        def send() -> httpx.Response:
            signed = httpx.Headers({**headers, "Content-Type": "application/json; charset=utf-8"})
            if authorization := self.credentials.header():
                signed["Authorization"] = authorization.reveal()
            return self._send(method, url, signed, content, pauses, _CALL_SECONDS)

        reply = send()
        if reply.status_code == httpx.codes.UNAUTHORIZED and self.credentials.renew():
            reply = send()
        if reply.has_redirect_location:
            return self.download(Secret(reply.headers["Location"]))
        if reply.status_code in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
            raise self._refused(reply)
        return self._content(reply, "Helix", httpx.codes.NOT_MODIFIED)

    def container_url(self, account: str, container: str) -> str:
        if not re.fullmatch(f"{_ACCOUNT}/[a-z0-9-]+", f"{account}/{container}"):
            raise ServiceError("Helix named a container that cannot exist. Check [lab.helix] url.")
        return f"{self._settings.storage.rstrip('/').replace('{account}', account)}/{container}"

    def upload(self, url: Secret, source: IO[bytes]) -> None:
        size = source.seek(0, 2)
        headers = {"x-ms-blob-type": "BlockBlob", "Content-Length": str(size)}
        reply = self._send("PUT", self._in_storage(url), headers, source)
        # Every blob has a new name, so a conflict is an earlier try whose answer was lost.
        self._content(reply, "Helix's storage", httpx.codes.CONFLICT)

    def download(self, url: Secret) -> bytes:
        reply = self._send("GET", self._in_storage(url), {}, b"")
        return self._content(reply, "Helix's storage")

    def pause(self, seconds: float) -> None:
        for _ in range(round(seconds / _PAUSE_STEP_SECONDS)):
            self._observer.check()
            self._clock.sleep(_PAUSE_STEP_SECONDS)

    def redact(self, text: str) -> str:
        """Helix's own messages and logs quote the signed addresses that they were given."""
        text = _SIGNED.sub(lambda match: match[1] or "", text)
        return self.credentials.redact(text)

    def close(self) -> None:
        while self._clients:
            self._clients.popitem()[1].close()

    def _refused(self, reply: httpx.Response) -> AuthError:
        said = self._said(reply)
        if self.credentials.is_public:
            return AuthError(f"Helix refused an anonymous request ({said}). Choose another queue.")
        if "Authorization" not in reply.request.headers:
            return AuthError(f"Helix needs an access token ({said}). {NO_TOKEN}")
        return AuthError(f"Helix refused the token ({said}). {self.credentials.remedy}")

    def _in_storage(self, url: Secret) -> httpx.URL:
        parts = self._settings.storage.rstrip("/").split("{account}")
        if not re.fullmatch(_ACCOUNT.join(map(re.escape, parts)) + "/[ -~]*", url.reveal()):
            raise ServiceError(
                f"Helix points to {one_line(self.redact(url.reveal()))[:100]}, outside its "
                "storage. Check [lab.helix] storage."
            )
        return httpx.URL(url.reveal())

    def _send(
        self,
        method: str,
        url: httpx.URL,
        headers: Mapping[str, str],
        body: bytes | IO[bytes],
        pauses: Sequence[float] = _PATIENT,
        deadline: float = _TRANSFER_SECONDS,
    ) -> httpx.Response:
        if deadline not in self._clients:
            self._clients[deadline] = open_client(
                self._transport, timeout=_TIMEOUT_SECONDS, deadline=deadline
            )
        client = self._clients[deadline]
        for pause in (*pauses, 0):
            content = body if isinstance(body, bytes) else self._chunks(body)
            try:
                reply = client.request(method, url, headers=headers, content=content)
            except httpx.RequestError as error:
                cause = self.redact(str(error)) or type(error).__name__
            else:
                if not _is_passing(reply):
                    return reply
                cause = self._said(reply)
            self.pause(pause)
        raise DisconnectedError(
            f"Cannot reach {url.host} ({cause}). Check the network, and [lab.helix] url."
        )

    def _chunks(self, source: IO[bytes]) -> Iterator[bytes]:
        size = source.seek(0, 2)
        source.seek(0)
        while chunk := source.read(_CHUNK):
            self._observer.check()
            self._observer.doing("Uploading to Helix", source.tell(), size)
            yield chunk

    def _content(self, reply: httpx.Response, who: str, also_fine: int = 0) -> bytes:
        if reply.is_success or reply.status_code == also_fine:
            return reply.content
        kind = NotFoundError if reply.status_code == httpx.codes.NOT_FOUND else ServiceError
        raise kind(f"{who} refused a request ({self._said(reply)}). Check [lab.helix].")

    def _said(self, reply: httpx.Response) -> str:
        try:
            message = msgspec.json.decode(reply.content, type=_Refusal).message
        except (msgspec.DecodeError, UnicodeError):
            message = ""
        return f"HTTP {reply.status_code} {one_line(self.redact(message))[:200]}".rstrip(" .")


def _is_passing(reply: httpx.Response) -> bool:
    if reply.status_code == httpx.codes.BAD_REQUEST:
        return _LIST_NOT_READY in reply.text
    return reply.is_server_error or reply.status_code in (408, 429)
