"""A loopback server whose reply never ends, though it never falls silent."""

import socket
import threading
from contextlib import contextmanager, suppress

IN_HEADERS = b"HTTP/1.1 200 OK\r\nX-Slow: "
IN_BODY = b"HTTP/1.1 200 OK\r\nContent-Length: 1000000\r\n\r\n"
WHOLE = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}"


@contextmanager
def trickling(*replies):
    """Yields its address. On each connection it sends the replies, then a byte at a time."""
    over = threading.Event()

    def serve():
        while not over.is_set():
            with suppress(OSError), listener.accept()[0] as connection:
                for reply in replies:
                    connection.recv(65536)
                    connection.sendall(reply)
                while not over.wait(0.005):
                    connection.sendall(b"x")

    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(0.02)
        server = threading.Thread(target=serve)
        server.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            over.set()
            server.join()
