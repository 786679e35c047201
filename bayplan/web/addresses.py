"""The names by which a listening socket is reached."""

import socket
from ipaddress import ip_address

import psutil


def local_url(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://{_in_url(host)}:{port}"


def own_names(listener: socket.socket) -> list[str]:
    """What other machines may write in a Host header."""
    host = listener.getsockname()[0]
    if ip_address(host).is_loopback:
        return [_in_url(host)]
    addresses = [
        _in_url(address.address)
        for interface in psutil.net_if_addrs().values()
        for address in interface
        if address.family == listener.family
    ]
    return [socket.gethostname(), socket.getfqdn(), *addresses]


def _in_url(address: str) -> str:
    return f"[{address}]" if ":" in address else address
