"""The addresses at which the server can be reached."""

import ipaddress
import socket
from urllib.parse import urlsplit

import psutil

from nablab.server.guard import is_loopback

_EVERYWHERE = {"0.0.0.0": "127.0.0.1", "::": "::1"}
# Containers, virtual machines and VPNs have networks of their own, which students aren't on.
_VIRTUAL = ("docker", "br-", "bridge", "virbr", "veth", "vmnet", "vbox", "tun", "utun", "wg")


def own_address(bound: str, port: int) -> str:
    """For a browser on this computer."""
    return _url(_EVERYWHERE.get(bound, bound), port)


def outside_addresses(bound: str, port: int, public_url: str | None) -> list[str]:
    """For other computers, the likeliest first. There may be none."""
    if public_url:
        return [] if is_loopback(urlsplit(public_url).hostname or "") else [public_url]
    hosts = [bound]
    if bound in _EVERYWHERE:
        family = socket.AF_INET6 if ":" in bound else socket.AF_INET
        up = {name for name, state in psutil.net_if_stats().items() if state.isup}
        cards = sorted(psutil.net_if_addrs().items(), key=lambda card: _is_virtual(card[0]))
        hosts = [a.address for name, its in cards if name in up for a in its if a.family == family]
    return [
        _url(host, port)
        for host in hosts
        if not (is_loopback(host) or ipaddress.ip_address(host).is_link_local)
    ]


def _is_virtual(card: str) -> bool:
    return card.lower().startswith(_VIRTUAL)


def _url(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
