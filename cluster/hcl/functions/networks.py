"""Functions of address ranges."""

from ipaddress import IPv4Network, IPv6Network, ip_network

from cluster.hcl.functions.registry import function
from cluster.hcl.values import mismatch, to_integer, to_text

Network = IPv4Network | IPv6Network


def _to_network(value: object) -> Network:
    try:
        if "/" not in (text := to_text(value)):
            raise ValueError
        return ip_network(text, strict=False)
    except ValueError:
        raise mismatch('a range such as "10.0.0.0/16"', value) from None


function("cidrnetmask", _to_network)(lambda network: str(network.netmask))


@function("cidrhost", _to_network, to_integer)
def _cidrhost(network: Network, number: int) -> str:
    if not -network.num_addresses <= number < network.num_addresses:
        raise ValueError(f"{network} has no host {number}")
    return str(network[number])


@function("cidrsubnet", _to_network, to_integer, to_integer)
def _cidrsubnet(network: Network, bits: int, number: int) -> str:
    if not 0 <= bits <= network.max_prefixlen - network.prefixlen:
        raise ValueError(f"{network} cannot be extended by {bits} bits")
    if not 0 <= number < 2**bits:
        raise ValueError(f"{network} has no room for subnet {number} of {bits} more bits")
    return f"{network[number * (network.num_addresses >> bits)]}/{network.prefixlen + bits}"


@function("cidrsubnets", _to_network, rest=to_integer)
def _cidrsubnets(network: Network, *extensions: int) -> list[str]:
    subnets, used = [], 0
    for bits in extensions:
        size = network.num_addresses >> max(0, bits) or 1
        number = -(-used // size)
        subnets.append(_cidrsubnet(network, bits, number))
        used = (number + 1) * size
    return subnets
