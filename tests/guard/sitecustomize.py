"""Refuses sockets beyond loopback. On PYTHONPATH, so that child processes obey it too."""

import ipaddress
import sys


def _is_loopback(host):
    if isinstance(host, bytes):
        host = host.decode()
    try:
        return host in (None, "localhost") or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _audit(event, arguments):
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if not _is_loopback(host):
        raise RuntimeError(f"tests may reach only loopback, not {host}")


sys.addaudithook(_audit)
