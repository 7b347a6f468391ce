"""Which addresses may be connected to."""

from collections.abc import Collection, Sequence
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address

Network = IPv4Network | IPv6Network

NON_PUBLIC = "its address is not public; SEEDCRAWL_ALLOW_NETWORKS can allow it"

_NAT64 = IPv6Network("64:ff9b::/96")


class AddressPolicy:
    """Public addresses, and the networks that the operator allows.

    A proxy's name resolves to any address, so no page may be fetched from that name.
    """

    def __init__(self, allowed: Sequence[Network] = (), proxy_hosts: Collection[str] = ()) -> None:
        self._allowed = allowed
        self.proxy_hosts = proxy_hosts

    def allows_address(self, address: str) -> bool:
        parsed = _unwrapped(ip_address(address))
        public = parsed.is_global and not parsed.is_multicast
        return public or any(parsed in network for network in self._allowed)

    def allows_host(self, host: str) -> bool:
        """Judge what needs no look-up. Other names are judged when they are resolved."""
        if host == "localhost" or host.endswith(".localhost"):
            return self.allows_address("127.0.0.1") or self.allows_address("::1")
        if is_literal(host):
            return self.allows_address(host.strip("[]"))
        return host not in self.proxy_hosts


def is_literal(host: str) -> bool:
    if not host[-1:].isdigit() and ":" not in host:
        return False
    try:
        ip_address(host.strip("[]"))
    except ValueError:
        return False
    return True


def _unwrapped(address: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    """The IPv4 address that an IPv6 one stands for, if it does."""
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address
