#!/usr/bin/python3
"""A webhook on the loopback that prints each POST as a line of JSON.

usage: mock_webhook.py PORT STATUS_FILE [CERTIFICATE KEY]
It answers with the status that the file holds at the time. With 0 it never answers.
"""
import json
import ssl
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status = int(Path(sys.argv[2]).read_text() or 503)
        print(json.dumps({"status": status, "path": self.path, "body": body,
                          "authorization": self.headers["Authorization"]}), flush=True)
        if status == 0:
            threading.Event().wait()
        self.send_response_only(status)
        self.end_headers()


def main() -> None:
    server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler)
    if len(sys.argv) > 3:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(sys.argv[3], sys.argv[4])
        server.socket = context.wrap_socket(server.socket, server_side=True)
    server.serve_forever()


if __name__ == "__main__":
    main()
