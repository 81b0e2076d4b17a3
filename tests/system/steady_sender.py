#!/usr/bin/env python3
"""Sends one mirrored UDP flow at a steady rate, from the source port that a file holds.

usage: steady_sender.py DESTINATION PORT MBPS PORT-FILE
"""

import pathlib
import socket
import sys
import time

MIRRORED_TOS = 7 << 2
PAYLOAD = bytes(1200)
TICK_S = 0.01


def send_for_a_second(source_port: int, destination: tuple[str, int], mbps: float) -> None:
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender:
        sender.setsockopt(socket.IPPROTO_IP, socket.IP_TOS, MIRRORED_TOS)
        sender.bind(("", source_port))
        began, sent = time.monotonic(), 0
        while (elapsed := time.monotonic() - began) < 1:
            while sent < elapsed * mbps * 1e6 / 8:
                sent += sender.sendto(PAYLOAD, destination)
            time.sleep(TICK_S)


def main() -> None:
    address, port, mbps, port_file = sys.argv[1:]
    while True:
        source_port = int(pathlib.Path(port_file).read_text())
        send_for_a_second(source_port, (address, int(port)), float(mbps))


main()
