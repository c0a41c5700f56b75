"""A transport served over real HTTP on loopback, for other processes to reach."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx

_SHUTDOWN_POLL_SECONDS = 0.02
_FRAMING = ("content-length", "content-encoding", "transfer-encoding", "connection")


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, transport: httpx.BaseTransport) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.transport = transport
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.stopped = False


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def handle(self) -> None:
        with suppress(ConnectionError):  # the client was killed
            super().handle()

    def _relay(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        url, headers = self.server.url + self.path, self.headers.items()
        request = httpx.Request(self.command, url, headers=headers, content=body)
        if self.server.stopped:
            raise ConnectionAbortedError
        try:
            reply = self.server.transport.handle_request(request)
            content = reply.read()
        except httpx.TransportError as error:
            raise ConnectionAbortedError from error
        self.send_response(reply.status_code)
        for name, value in reply.headers.multi_items():
            if name not in _FRAMING:
                self.send_header(name, value)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = _relay

    def log_message(self, format: str, *args: object) -> None:  # noqa: A002
        """Standard error belongs to the program under test."""


@contextmanager
def serve(transport: httpx.BaseTransport) -> Iterator[str]:
    """Yields the server's URL. A transport error reaches the client as a dropped connection."""
    with _Server(transport) as server:
        threading.Thread(
            target=server.serve_forever, args=(_SHUTDOWN_POLL_SECONDS,), daemon=True
        ).start()
        try:
            yield server.url
        finally:
            server.stopped = True
            server.shutdown()
