"""Histories from Azure Data Explorer, with one request for all of an issue's tests."""

import threading
from collections.abc import Callable, Sequence

import httpx

from perftriage.core.errors import AuthError, OfflineError, ServiceError
from perftriage.core.history.kusto_query import Queues, histories_from, request_body
from perftriage.core.history.kusto_reply import primary_rows, refusal_reason
from perftriage.core.history.kusto_token import REMEDY, find_token
from perftriage.core.model.filing import FiledTest
from perftriage.core.model.series import History, NoHistory
from perftriage.core.secret import Secret
from perftriage.core.settings.history import KustoSettings

_TIMEOUT = httpx.Timeout(120, connect=10)
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class KustoSource:
    def __init__(
        self,
        settings: KustoSettings,
        queues: Queues,
        transport: httpx.BaseTransport | None,
        get_token: Callable[[str], Secret] = find_token,
    ) -> None:
        self._settings = settings
        self._queues = queues
        self._cluster = settings.cluster.rstrip("/")
        self._get_token = get_token
        self._token: Secret | AuthError | None = None
        self._lock = threading.Lock()
        # Redirects are not followed, so the token goes to the cluster and nowhere else.
        self._client = httpx.Client(transport=transport, timeout=_TIMEOUT, follow_redirects=False)

    def fetch(self, tests: Sequence[FiledTest]) -> list[History]:
        try:
            asked = [test for test in tests if test.config.queue]
            rows = primary_rows(self._query(asked)) if asked else []
            return histories_from(rows, tests, self._settings.days, self._queues)
        except ServiceError as error:
            return [NoHistory(str(error), transient=True) for _ in tests]

    def close(self) -> None:
        self._client.close()

    def _query(self, tests: Sequence[FiledTest]) -> bytes:
        try:
            response = self._post(request_body(tests, self._settings, self._queues))
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise OfflineError(
                f"Cannot reach {self._cluster} ({type(error).__name__}). "
                "Check the network and history.kusto.cluster."
            ) from None
        if response.status_code in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
            raise AuthError(f"The token may not read {self._settings.database} in Kusto. {REMEDY}")
        if not response.is_success:
            raise ServiceError(
                f"Kusto answered {response.status_code}: {refusal_reason(response.content)}. "
                "Sync again, or check [history.kusto]."
            )
        return response.content

    def _post(self, body: dict[str, str]) -> httpx.Response:
        url = httpx.URL(f"{self._cluster}/v2/rest/query")
        if url.scheme != "https" and url.host not in _LOOPBACK:
            raise AuthError("A token is sent only over https. Change history.kusto.cluster.")
        return self._client.post(
            url,
            json=body,
            headers={
                "Authorization": f"Bearer {self._shared_token().reveal()}",
                "Accept": "application/json",
                "x-ms-readonly": "true",
            },
        )

    def _shared_token(self) -> Secret:
        """Asked for once, even if that fails: the Azure CLI is slow to start."""
        with self._lock:
            if self._token is None:
                try:
                    self._token = self._get_token(self._cluster)
                except AuthError as error:
                    self._token = error
            if isinstance(self._token, AuthError):
                raise AuthError(str(self._token))
            return self._token
