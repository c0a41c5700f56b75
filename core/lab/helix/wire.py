"""HTTP to Helix and to its blob storage. Each gets only its own credentials, and no message any."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import IO

import httpx
import msgspec

from perftriage.core.clock import Clock
from perftriage.core.errors import AuthError, NotFoundError, ServiceError
from perftriage.core.lab.protocols import DisconnectedError, Observer
from perftriage.core.secret import Secret
from perftriage.core.settings.lab import HelixSettings
from perftriage.core.text import one_line

_PATIENT = (10.0, 20.0, 40.0, 60.0, 60.0)  # the pauses between tries
BRIEF = (1.0, 2.0)  # for when a person is waiting

_TOKEN_VARIABLE = "HELIX_TOKEN"
_VERSION = "2019-06-17"
_TIMEOUT_SECONDS = 30
_PAUSE_STEP_SECONDS = 0.25
_CHUNK = 1024 * 1024
_ACCOUNT = "[a-z0-9]+"
_LIST_NOT_READY = "Provided Job List Uri is not accessible"
_SIGNED = re.compile(r"(https?://[^\s?]+)\?\S+|\bsig=\S+")


class _Refusal(msgspec.Struct, rename="pascal"):
    message: str = ""


def find_token() -> Secret | None:
    token = Secret(os.environ.get(_TOKEN_VARIABLE, "").strip())
    # What a header cannot hold would come back in the HTTP library's complaint.
    return token if re.fullmatch("[!-~]+", token.reveal()) else None


class Wire:
    def __init__(
        self,
        settings: HelixSettings,
        token: Secret | None,
        transport: httpx.BaseTransport | None,
        clock: Clock,
        observer: Observer,
    ) -> None:
        self._settings = settings
        self._token = token
        self._transport = transport
        self._clock = clock
        self._observer = observer
        self._client: httpx.Client | None = None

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
        if self._token is None:
            raise AuthError(f"Helix needs an access token. Set {_TOKEN_VARIABLE}.")
        reply = self._send(
            method,
            httpx.URL(
                f"{self._settings.url.rstrip('/')}/api/{path}",
                params={"api-version": _VERSION, **query},
            ),
            {
                **headers,
                "Authorization": f"token {self._token.reveal()}",
                "Content-Type": "application/json; charset=utf-8",
            },
            b"" if body is None else msgspec.json.encode(body),
            pauses,
        )
        if reply.has_redirect_location:
            return self.download(Secret(reply.headers["Location"]))
        if reply.status_code in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
            raise AuthError(
                f"Helix refused the token ({self._said(reply)}). Renew {_TOKEN_VARIABLE}."
            )
        return self._content(reply, "Helix", httpx.codes.NOT_MODIFIED)

    def container_url(self, account: str, container: str) -> str:
        if not re.fullmatch(f"{_ACCOUNT}/[a-z0-9-]+", f"{account}/{container}"):
            raise ServiceError("Helix named a container that cannot exist. Check [lab.helix] url.")
        return f"{self._settings.storage.rstrip('/').replace('{account}', account)}/{container}"

    def upload(self, url: Secret, source: IO[bytes]) -> None:
        size = source.seek(0, 2)
        headers = {"x-ms-blob-type": "BlockBlob", "Content-Length": str(size)}
        reply = self._send("PUT", self._in_storage(url), headers, source, _PATIENT)
        # Every blob has a new name, so a conflict is an earlier try whose answer was lost.
        self._content(reply, "Helix's storage", httpx.codes.CONFLICT)

    def download(self, url: Secret) -> bytes:
        reply = self._send("GET", self._in_storage(url), {}, b"", _PATIENT)
        return self._content(reply, "Helix's storage")

    def pause(self, seconds: float) -> None:
        for _ in range(round(seconds / _PAUSE_STEP_SECONDS)):
            self._observer.check()
            self._clock.sleep(_PAUSE_STEP_SECONDS)

    def redact(self, text: str) -> str:
        """Helix's own messages and logs quote the signed addresses that they were given."""
        text = _SIGNED.sub(lambda match: match[1] or "", text)
        return text.replace(self._token.reveal(), "****") if self._token else text

    def close(self) -> None:
        if self._client is not None:
            self._client.close()
        self._client = None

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
        pauses: Sequence[float],
    ) -> httpx.Response:
        if self._client is None:
            self._client = httpx.Client(transport=self._transport, timeout=_TIMEOUT_SECONDS)
        for pause in (*pauses, 0):
            content = body if isinstance(body, bytes) else self._chunks(body)
            try:
                reply = self._client.request(method, url, headers=headers, content=content)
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
