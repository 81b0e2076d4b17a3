"""Plays prober and collector on a lab's probe server, and prints what came back as JSON."""
import argparse
import collections
import json
import select
import socket
import struct
import time

ETH_P_ALL, ETH_P_IP, ETH_P_ARP = 3, b"\x08\x00", b"\x08\x06"
SO_RCVBUFFORCE = 33
PROBE_PORT, FIRST_SOURCE_PORT = 19470, 20000
QUIET_S = 0.1


def checksum(data):
    return struct.pack("!H", -int.from_bytes(data + bytes(len(data) % 2), "big") % 0xFFFF)


def ipv4(source, destination, protocol, dscp, payload):
    head = struct.pack("!BBHHHBB", 0x45, dscp << 2, 20 + len(payload), 0, 0x4000, 64, protocol)
    return head + checksum(head + source + destination) + source + destination + payload


def syn(source, destination, port, payload):
    head = struct.pack("!HHIIBBH", port, PROBE_PORT, 1, 0, 0x50, 2, 1024)
    pseudo = source + destination + struct.pack("!HH", 6, 20 + len(payload))
    return head + checksum(pseudo + head + payload) + bytes(2) + payload


class Port:
    def __init__(self, config):
        self.socket = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0)
        self.socket.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 1 << 24)
        self.socket.bind((config["port"], ETH_P_ALL))
        self.mac = self.socket.getsockname()[4]
        self.address = socket.inet_aton(config["address"].split("/")[0])
        self.gateway = socket.inet_aton(config["gateway"])
        self.gateway_mac = None
        self.frames = []
        self.last_heard = 0
        self.send_arp(1, b"\xff" * 6, self.gateway)

    def send_arp(self, operation, mac, address):
        body = struct.pack("!HHBBH", 1, 0x800, 6, 4, operation) + self.mac + self.address
        self.socket.send(mac + self.mac + ETH_P_ARP + body + mac + address)

    def receive(self):
        frame = self.socket.recv(65536)
        if frame[12:14] != ETH_P_ARP:
            self.frames.append(frame)
            self.last_heard = time.monotonic()
        elif frame[21] == 1 and frame[38:42] == self.address:
            self.send_arp(2, frame[6:12], frame[28:32])
        elif frame[28:32] == self.gateway:
            self.gateway_mac = frame[6:12]


def drain(ports, quiet_s):
    while ready := select.select([port.socket for port in ports], [], [], quiet_s)[0]:
        for port in ports:
            if port.socket in ready:
                port.receive()


def build_probe(args, prober, collector, number):
    source, destination = collector.address, prober.address
    if args.to:
        source, destination = prober.address, socket.inet_aton(args.to)
    payload = bytes([args.fill]) * args.payload
    segment = syn(source, destination, FIRST_SOURCE_PORT + number, payload)
    packet = ipv4(source, destination, 6, args.dscp, segment)
    outer = socket.inet_aton(args.source) if args.source else prober.address
    for end in reversed(args.via):
        packet = ipv4(outer, socket.inet_aton(end), 4, args.dscp, packet)
    return prober.gateway_mac + prober.mac + ETH_P_IP + packet


def write_capture(path, frames):
    with open(path, "wb") as out:
        out.write(struct.pack("=IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 1))
        for frame in frames:
            out.write(struct.pack("=IIII", 0, 0, len(frame), len(frame)) + frame)


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config")
    parser.add_argument("--to", help="a NIC's address; without it the probe is a bounce")
    parser.add_argument("--via", action="append", default=[], help="a tunnel's end")
    parser.add_argument("--source", help="of the tunnels")
    parser.add_argument("--capture", help="a file for the mirror copies")
    for name, default in ("plane", 0), ("count", 100), ("dscp", 5), ("payload", 6), ("fill", 0):
        parser.add_argument("--" + name, type=int, default=default)
    return parser.parse_args()


def main():
    args = parse_arguments()
    with open(args.config) as file:
        config = json.load(file)
    entries = [config["prober"], config["collector"]]
    ports = [Port(each[args.plane] if isinstance(each, list) else each) for each in entries]
    prober, collector = ports
    for _ in range(500):
        if not prober.gateway_mac:
            drain(ports, 0.01)
    start = time.monotonic()
    for number in range(args.count):
        prober.socket.send(build_probe(args, prober, collector, number))
        drain(ports, 0)
    drain(ports, QUIET_S)
    if args.capture:
        write_capture(args.capture, collector.frames)
    answers = [frame for frame in prober.frames if frame[23] == 6]
    copies = collections.Counter(socket.inet_ntoa(frame[26:30]) for frame in collector.frames)
    result = {
        "answered": len(answers),
        "damaged": sum(any(byte != args.fill for byte in frame[54:]) for frame in answers),
        "copies": copies,
        "ms": (prober.last_heard - start) * 1000,
    }
    print(json.dumps(result))


main()
