"""Calls a server's HTTP port as any client would."""

import http.client
import json
from typing import NamedTuple

JSON = {"Content-Type": "application/json"}


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self):
        return json.loads(self.body)

    def error(self, status):
        """The `error` of a reply that must have this status."""
        assert self.status == status, self.body
        return self.json()["error"]


def send(address, verb, path, body=None, headers=None, tls=None):
    """A dict is sent as JSON with its content type, and any other body as it is."""
    if isinstance(body, dict):
        body, headers = json.dumps(body), JSON | (headers or {})
    if tls:
        connection = http.client.HTTPSConnection(address, timeout=60, context=tls)
    else:
        connection = http.client.HTTPConnection(address, timeout=60)
    try:
        connection.request(verb, path, body, headers or {})
        reply = connection.getresponse()
        return Reply(reply.status, reply.headers, reply.read())
    finally:
        connection.close()


def call(server, verb, path, body=None, **options):
    """The JSON reply of a call that must succeed."""
    reply = send(server.http_address, verb, path, body, **options)
    assert reply.status == 200, reply.body
    return reply.json()
