import itertools
import time
from types import SimpleNamespace

import httpx
import pytest

from perftriage.core import http
from perftriage.core.errors import OfflineError
from perftriage.core.http import open_client
from tests.support.trickle import IN_BODY, IN_HEADERS, WHOLE, trickling

LATE = "not complete after 0.1 s"


@pytest.mark.parametrize("start", [IN_HEADERS, IN_BODY])
def test_a_reply_that_arrives_a_byte_at_a_time_ends_at_the_deadline(start):
    with trickling(start) as url, open_client(None, timeout=5, deadline=0.1) as client:
        with pytest.raises(httpx.ReadTimeout, match=LATE):
            client.get(url)
        with pytest.raises(httpx.ReadTimeout, match=LATE), client.stream("GET", url) as reply:
            reply.read()


def test_the_deadline_holds_on_a_connection_that_is_used_again(monkeypatch):
    with trickling(WHOLE, IN_HEADERS) as url, open_client(None, timeout=5, deadline=600) as client:
        assert client.get(url).json() == {}
        hours = itertools.count(time.monotonic(), 3600)
        monkeypatch.setattr(http, "time", SimpleNamespace(monotonic=hours.__next__))
        with pytest.raises(httpx.ReadTimeout, match="not complete"):
            client.get(url)


def test_the_deadline_holds_through_a_proxy(monkeypatch):
    with trickling(IN_HEADERS) as url:
        monkeypatch.setenv("http_proxy", url)
        monkeypatch.setenv("no_proxy", "")
        client = open_client(None, timeout=5, deadline=0.1)
        with client, pytest.raises(httpx.ReadTimeout, match=LATE):
            client.get("http://behind.invalid/")


def test_a_proxy_that_cannot_be_used_is_explained_without_its_password(monkeypatch):
    monkeypatch.setenv("all_proxy", "odd://me:hunter2@127.0.0.1:1")
    monkeypatch.setenv("no_proxy", "")
    with pytest.raises(OfflineError, match="ALL_PROXY") as raised:
        open_client(None, timeout=5, deadline=5)
    assert "hunter2" not in str(raised.value)
