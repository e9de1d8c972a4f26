"""A server on loopback, which also answers as the Hub does."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from sascf.storage import transfer
from sascf.storage.download import Remote


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        if self.path not in server.files:
            return self.send_error(404)
        server.headers.append(self.headers)
        if server.replies:  # given in place of the file, one for each request
            return self.reply(*server.replies.pop(0))
        content = server.files[self.path]
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if server.takes_ranges else 0
        if start and start >= len(content):
            return self.reply(416, {"Content-Range": f"bytes */{len(content)}"})
        if self.command == "GET":
            server.starts.append(start)
        as_the_hub = {"X-Repo-Commit": server.commit, "ETag": hashlib.sha256(content).hexdigest()}
        self.reply(206 if start else 200, as_the_hub, content[start:], drop=len(server.starts) <= server.drops)

    do_HEAD = do_GET

    def reply(self, status, headers, body=b"", drop=False):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body[: len(body) // 2] if drop else body)
            if drop and self.server.stalls:
                self.server.closing.wait(30)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    commit = "1" * 40

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files, self.replies, self.starts, self.headers = {}, [], [], []
        self.drops, self.stalls, self.takes_ranges = 0, False, True
        self.closing = threading.Event()

    def publish(self, name, content, algorithm="sha256"):
        self.files[f"/{name}"] = content
        return Remote(name, f"{self.url}/{name}", hashlib.new(algorithm, content).hexdigest(), algorithm)


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(transfer, "FIRST_PAUSE_S", 0)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Server() as running:
        threading.Thread(target=running.serve_forever, args=(0.01,)).start()
        yield running
        running.closing.set()
        running.shutdown()
