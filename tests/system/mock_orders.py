#!/usr/bin/python3
"""The two routes that `faultline apply` calls, on the loopback.

usage: mock_orders.py PORT FOLDER
A claim takes FOLDER/answer, if there is one, and gets it as it is. FOLDER/claim_status and
FOLDER/report_status replace the status 200. Each request is printed as a line of JSON.
"""
import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


def status_for(route: str) -> int:
    try:
        return int(Path(sys.argv[2], f"{route}_status").read_text() or 503)
    except FileNotFoundError:
        return 200


def answer_for(route: str, status: int) -> bytes:
    waiting = Path(sys.argv[2], "answer")
    if status != 200:
        return b'{"error": "as the test asked"}'
    if route != "claim":
        return b"{}"
    if not waiting.exists():
        return b'{"order": null}'
    answer = waiting.read_bytes()
    waiting.unlink()
    return answer


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])).decode())
        route = self.path.removeprefix("/api/v1/actions/")
        status = status_for(route)
        answer = answer_for(route, status)
        print(json.dumps({"route": route, "status": status, "body": body,
                          "port": self.client_address[1],
                          "authorization": self.headers["Authorization"]}), flush=True)
        self.send_response_only(status)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
