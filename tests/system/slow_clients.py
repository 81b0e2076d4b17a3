#!/usr/bin/python3
"""Keeps many slow connections to the API on the loopback, renewing each that it closes.

usage: slow_clients.py PORT COUNT
Prints a line once all have connected, and runs until it is ended.
"""
import socket
import sys
import time

HOST = b"Host: localhost\r\n"
# What each kind sends at first, and then now and again. None of them ever reads.
HABITS = [
    (b"", b""),
    (b"GET /api/v1/status HTTP/1.1\r\n" + HOST + b"X-Slow: ", b"a"),
    (b"POST /api/v1/jobs HTTP/1.1\r\n" + HOST
     + b"Content-Type: application/json\r\nContent-Length: 100000\r\n\r\n", b" "),
    ((b"GET /api/v1/links HTTP/1.1\r\n" + HOST + b"\r\n") * 2, b""),
]


def connect(port: int, number: int) -> socket.socket:
    client = socket.socket()
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
    client.connect(("127.0.0.1", port))
    client.sendall(HABITS[number % len(HABITS)][0])
    return client


def goes_on(client: socket.socket, number: int) -> bool:
    established = 1
    try:
        client.send(HABITS[number % len(HABITS)][1])
        return client.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 1)[0] == established
    except OSError:
        return False


def main() -> None:
    port, count = int(sys.argv[1]), int(sys.argv[2])
    clients = [connect(port, number) for number in range(count)]
    print("connected", flush=True)
    while True:
        time.sleep(0.5)
        for number, client in enumerate(clients):
            if not goes_on(client, number):
                client.close()
                clients[number] = connect(port, number)


if __name__ == "__main__":
    main()
