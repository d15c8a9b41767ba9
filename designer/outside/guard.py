"""The one address guard: public addresses only, unless an admin lists the host in BRANCHLINE_PRIVATE_HOSTS.

For HTTP, use `designer.outside.http`, which asks the guard at each connection. Any other client must call
`allowed_addresses` and connect to one of the addresses that it gives, never to the name, which may resolve anew.
"""

import asyncio
import os
import socket
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit

from designer.errors import UserError

VARIABLE = "BRANCHLINE_PRIVATE_HOSTS"
_GLOBAL_UNICAST = ip_network("2000::/3")  # leaves out NAT64 and the other forms that wrap an IPv4 address


class AddressRefused(UserError):
    pass


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address) and (address not in _GLOBAL_UNICAST or address.sixtofour or address.teredo):
        return False
    return address.is_global and not address.is_multicast


def host_and_port(entry: str) -> tuple[str, int | None]:
    """Reads `HOST[:PORT]`, with the host as it goes on the wire. Raises ValueError for anything else."""
    parts = urlsplit(f"//{entry.strip()}")
    if not parts.hostname or parts.path or parts.query or parts.fragment or "@" in parts.netloc or " " in parts.netloc:
        raise ValueError(entry)
    return parts.hostname.rstrip(".").encode("idna").decode(), parts.port


def is_listed(host: str, port: int) -> bool:
    for entry in filter(str.strip, os.environ.get(VARIABLE, "").split(",")):
        try:
            listed_host, listed_port = host_and_port(entry)
        except ValueError:
            raise AddressRefused(
                f"{VARIABLE} must list hosts as HOST or HOST:PORT, with commas between them, not “{entry.strip()}”."
            ) from None
        if listed_host == host.lower().rstrip(".") and listed_port in (None, port):
            return True
    return False


async def resolve(host: str, port: int) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(address[0]) for *_, address in found))


async def allowed_addresses(host: str, port: int) -> list[str]:
    """The host's addresses, if every one may be called. Raises AddressRefused, or OSError for an unknown name."""
    addresses = await resolve(host, port)
    check(host, port, addresses)
    return addresses


def check(host: str, port: int, addresses: list[str]) -> None:
    if is_listed(host, port) or all(is_public(ip_address(address)) for address in addresses):
        return
    entry = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    raise AddressRefused(
        f"{host} is not a public address, so it was not called. An admin can allow it by adding {entry} to {VARIABLE}."
    )
