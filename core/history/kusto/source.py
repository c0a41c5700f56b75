"""Histories from Azure Data Explorer, with one request for many of an issue's tests."""

import threading
from collections.abc import Callable, Sequence

import httpx

from perftriage.core.clock import Clock
from perftriage.core.errors import AuthError, OfflineError, ServiceError
from perftriage.core.history.kusto.query import Queues, histories_from, request_body
from perftriage.core.history.kusto.reply import TooLargeError, primary_rows, refusal_reason
from perftriage.core.history.kusto.token import REMEDY, find_token
from perftriage.core.history.outages import Outages
from perftriage.core.http import open_client
from perftriage.core.model.filing import FiledTest
from perftriage.core.model.series import Failure, History, NoHistory
from perftriage.core.secret import Secret
from perftriage.core.settings.history import KustoSettings

_LONGEST_QUERY_SECONDS = 270  # Kusto gives up after 4 minutes, and says why
_TIMEOUT = httpx.Timeout(_LONGEST_QUERY_SECONDS, connect=10)
_TESTS_IN_A_QUERY = 20  # each brings all the configurations of its queue, and 64 MB is the limit
_CHECK = "Check the network and history.kusto.cluster."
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
        self._transport = transport
        self._client: httpx.Client | None = None
        self._outages = Outages(Clock())
        self._batch_size = _TESTS_IN_A_QUERY

    def fetch(self, tests: Sequence[FiledTest]) -> list[History]:
        found: list[History] = []
        while batch := tests[len(found) : len(found) + self._batch_size]:
            try:
                found += self._fetch_batch(batch)
            except TooLargeError as error:
                if len(batch) == 1:
                    found.append(NoHistory(str(error), failure=Failure.REFUSED))
                else:
                    self._batch_size = len(batch) // 2
            except ServiceError as error:
                found += [NoHistory(str(error), transient=True)] * len(batch)
        return found

    def close(self) -> None:
        if self._client:
            self._client.close()

    def _fetch_batch(self, tests: Sequence[FiledTest]) -> list[History]:
        asked = [test for test in tests if test.config.queue]
        rows = primary_rows(self._query(asked)) if asked else []
        return histories_from(rows, tests, self._settings.days, self._queues)

    def _query(self, tests: Sequence[FiledTest]) -> bytes:
        if self._outages.is_down(self._cluster):
            raise OfflineError(f"{self._cluster} does not answer. {_CHECK}")
        replies = self._outages.replies(self._cluster)
        try:
            response = self._post(request_body(tests, self._settings, self._queues))
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            if isinstance(error, httpx.TimeoutException):
                self._outages.record_timeout(self._cluster, replies)
            cause = type(error).__name__
            raise OfflineError(f"Cannot reach {self._cluster} ({cause}). {_CHECK}") from None
        self._outages.record_reply(self._cluster)
        if response.status_code in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
            raise self._no_access()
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
        token = self._shared_token()
        response = self._send(url, body, token)
        if response.status_code == httpx.codes.UNAUTHORIZED:  # a long run outlasts its token
            response = self._send(url, body, self._shared_token(rejected=token))
            if response.status_code == httpx.codes.UNAUTHORIZED:
                self._token = self._no_access()
        return response

    def _send(self, url: httpx.URL, body: dict[str, str], token: Secret) -> httpx.Response:
        with self._lock:
            # Redirects are not followed, so the token goes to the cluster and nowhere else.
            client = self._client = self._client or open_client(
                self._transport, timeout=_TIMEOUT, deadline=_LONGEST_QUERY_SECONDS
            )
        headers = {
            "Authorization": f"Bearer {token.reveal()}",
            "Accept": "application/json",
            "x-ms-readonly": "true",
        }
        return client.post(url, json=body, headers=headers)

    def _no_access(self) -> AuthError:
        return AuthError(f"The token may not read {self._settings.database} in Kusto. {REMEDY}")

    def _shared_token(self, rejected: Secret | None = None) -> Secret:
        """Asked for once, even if that fails, until it is rejected: the Azure CLI is slow."""
        with self._lock:
            if self._token is None or self._token is rejected:
                try:
                    self._token = self._get_token(self._cluster)
                except AuthError as error:
                    self._token = error
            if isinstance(self._token, AuthError):
                raise AuthError(str(self._token))
            return self._token
