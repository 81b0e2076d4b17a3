"""Sends one packet for each of many flows, for the tests of the hooks.

usage: send_flows.py udp|tunnel SOURCES DESTINATION COUNT [SOURCE-PORT]
SOURCES is an address or a network. UDP goes to port 4791, and a tunnel is IP-in-IP.
"""
import ipaddress
import socket
import sys

IP_TRANSPARENT = 19
IPV6_TRANSPARENT = 75


def send(tunnel: bool, source: str, port: int, destination: str) -> None:
    ipv6 = ":" in source
    family = socket.AF_INET6 if ipv6 else socket.AF_INET
    kind = socket.SOCK_RAW if tunnel else socket.SOCK_DGRAM
    protocol = (socket.IPPROTO_IPV6 if ipv6 else socket.IPPROTO_IPIP) if tunnel else 0
    with socket.socket(family, kind, protocol) as sender:
        if ipv6:
            sender.setsockopt(socket.IPPROTO_IPV6, IPV6_TRANSPARENT, 1)
        else:
            sender.setsockopt(socket.IPPROTO_IP, IP_TRANSPARENT, 1)
        sender.bind((source, 0 if tunnel else port))
        sender.sendto(bytes(64), (destination, 0 if tunnel else 4791))


def main() -> None:
    kind, sources, destination, count, *port = sys.argv[1:]
    network = ipaddress.ip_network(sources)
    for flow in range(int(count)):
        source = network[10 + flow % 200 if network.num_addresses > 1 else 0]
        send(kind == "tunnel", str(source), int(port[0]) if port else 20000 + flow, destination)


main()
