"""A reverse proxy that serves a server under a path prefix, and can lose its replies."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.http_calls import send

PREFIX = "/ml/noflip"


class Proxy(ThreadingHTTPServer):
    """`posts` has each (method, request). The reply to a path with `loses` in it becomes a 502."""

    request_queue_size = 64

    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), Forwarder)
        self.target, self.posts, self.loses = target, [], None
        self.url = f"http://127.0.0.1:{self.server_port}{PREFIX}/"
        threading.Thread(target=self.serve_forever, args=[0.02]).start()

    def __exit__(self, *details):
        self.shutdown()
        super().__exit__(*details)

    def requests(self, method):
        return [request for name, request in self.posts if name == method]


class Forwarder(BaseHTTPRequestHandler):
    def forward(self):
        if not self.path.startswith(PREFIX + "/"):
            return self.send_error(404)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))) or None
        if body:
            self.server.posts.append((self.path.rpartition(":")[2], json.loads(body)))
        path = self.path.removeprefix(PREFIX)
        reply = send(self.server.target, self.command, path, body, dict(self.headers))
        if self.server.loses and self.server.loses in path:
            return self.send_error(502)
        self.send_response(reply.status)
        for name in ["Content-Type", "Content-Encoding", "Content-Security-Policy"]:
            if name in reply.headers:
                self.send_header(name, reply.headers[name])
        self.end_headers()
        self.wfile.write(reply.body)

    do_GET = do_POST = do_DELETE = forward

    def log_message(self, *_):
        pass
