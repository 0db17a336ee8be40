"""Stands between a client and a real server, to lose replies and to act between calls."""

from concurrent.futures import ThreadPoolExecutor

import grpc


class Proxy(grpc.GenericRpcHandler):
    """Passes on unary calls, and records their methods.

    `after(method, context)` runs once the server has answered, and may abort the call.
    """

    def __init__(self, server, after):
        self.upstream, self.after, self.calls = server.channel(), after, []
        self.server = grpc.server(ThreadPoolExecutor(2), handlers=[self])
        self.address = f"127.0.0.1:{self.server.add_insecure_port('127.0.0.1:0')}"

    def __enter__(self):
        self.server.start()
        return self

    def __exit__(self, *_):
        self.server.stop(None).wait()

    def service(self, details):
        def forward(request, context):
            self.calls.append(details.method.rpartition("/")[2])
            try:
                reply = self.upstream.unary_unary(details.method)(request)
            except grpc.RpcError as error:
                context.set_trailing_metadata(error.trailing_metadata())
                context.abort(error.code(), error.details())
            self.after(self.calls[-1], context)
            return reply

        return grpc.unary_unary_rpc_method_handler(forward)
