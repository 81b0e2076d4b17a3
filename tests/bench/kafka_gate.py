#!/usr/bin/python3
"""Stands before a mock cluster of one broker, on loopback, and adds what that lacks: TLS, SASL
PLAIN and outages that keep its address and its messages. Prints its own address.

usage: kafka_gate.py BROKER_PORT CERTIFICATE KEY USER PASSWORD
"""

import contextlib
import enum
import socket
import ssl
import struct
import sys
import threading

HOST = "127.0.0.1"
METADATA, FIND_COORDINATOR, SASL_HANDSHAKE, API_VERSIONS, SASL_AUTHENTICATE = 3, 10, 17, 18, 36
AUTHENTICATION_FAILED = 58


class Outage(enum.Enum):
    DEAD = "connections are closed at once"
    HUNG = "requests are read and lost"
    MUTE = "requests reach the broker, and its answers are lost"


def receive(peer: socket.socket, count: int) -> bytes:
    data = b""
    while len(data) < count:
        more = peer.recv(count - len(data))
        if not more:
            raise ConnectionError("closed")
        data += more
    return data


def receive_frame(peer: socket.socket) -> bytes:
    return receive(peer, int.from_bytes(receive(peer, 4), "big"))


def sized(data: bytes, size_bytes: int) -> bytes:
    return len(data).to_bytes(size_bytes, "big") + data


def offering_sasl(answer: bytes) -> bytes:
    """A refusal stays as it is, and makes the client ask again in the oldest version."""
    error, count = struct.unpack_from(">hi", answer, 4)
    if error:
        return answer
    return (answer[:6] + struct.pack(">i6h", count + 2, SASL_HANDSHAKE, 0, 1,
                                     SASL_AUTHENTICATE, 0, 0) + answer[10:])


class Gate:
    def __init__(self, broker_port: int, tls: ssl.SSLContext | None = None,
                 login: bytes | None = None) -> None:
        self.broker_port, self.tls, self.login = broker_port, tls, login
        self.outage: Outage | None = None
        self.clients: set[socket.socket] = set()
        self.listener = socket.create_server((HOST, 0))
        self.port: int = self.listener.getsockname()[1]

    def serve(self) -> None:
        while True:
            threading.Thread(target=self.attend, args=self.listener.accept()[:1],
                             daemon=True).start()

    def set_outage(self, outage: Outage | None) -> None:
        """Its end breaks the connections, as a broker's restart would."""
        self.outage = outage
        if outage in (None, Outage.DEAD):
            for client in self.clients.copy():
                with contextlib.suppress(OSError):
                    client.shutdown(socket.SHUT_RDWR)

    def attend(self, client: socket.socket) -> None:
        with contextlib.suppress(OSError), client:
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with self.tls.wrap_socket(client, server_side=True) if self.tls else client as peer, \
                    socket.create_connection((HOST, self.broker_port)) as broker:
                self.clients.add(peer)
                try:
                    self.relay(peer, broker)
                finally:
                    self.clients.discard(peer)

    def relay(self, client: socket.socket, broker: socket.socket) -> None:
        admitted = self.login is None
        while self.outage != Outage.DEAD:
            request = receive_frame(client)
            kind = int.from_bytes(request[:2], "big")
            if self.outage in (Outage.HUNG, Outage.DEAD):
                continue
            if kind == SASL_HANDSHAKE:
                answer = request[4:8] + struct.pack(">hi", 0, 1) + sized(b"PLAIN", 2)
            elif kind == SASL_AUTHENTICATE:
                # The refusal quotes the password, so that tests see whether a log would.
                login = request[request.rindex(b"\0", 0, request.rindex(b"\0")):]
                admitted = login == self.login
                error = 0 if admitted else AUTHENTICATION_FAILED
                complaint = b"" if admitted else b"bad login" + login.replace(b"\0", b" ")
                answer = (request[4:8] + struct.pack(">h", error) + sized(complaint, 2)
                          + sized(b"", 4))
            elif admitted or kind == API_VERSIONS:
                broker.sendall(sized(request, 4))
                answer = self.rewritten(kind, receive_frame(broker))
            else:
                return
            if not self.outage:
                client.sendall(sized(answer, 4))

    def rewritten(self, kind: int, answer: bytes) -> bytes:
        if kind in (METADATA, FIND_COORDINATOR):
            return answer.replace(HOST.encode() + struct.pack(">i", self.broker_port),
                                  HOST.encode() + struct.pack(">i", self.port))
        return offering_sasl(answer) if kind == API_VERSIONS else answer


def main() -> None:
    port, certificate, key, user, password = sys.argv[1:]
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    gate = Gate(int(port), tls, f"\0{user}\0{password}".encode())
    print(f"{HOST}:{gate.port}", flush=True)
    gate.serve()


if __name__ == "__main__":
    main()
