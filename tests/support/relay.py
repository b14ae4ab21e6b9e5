"""A TCP relay for the one fault that no real gateway gives on demand: a cut inside an answer."""

import contextlib
import select
import socket
import socketserver
import threading


@contextlib.contextmanager
def cutting(port, after):
    """The URL of the server at `port`, which loses each connection after `after` of its bytes."""

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            client, left = self.request, after
            with (
                socket.create_connection(("127.0.0.1", port)) as server,
                contextlib.suppress(ConnectionError),
            ):
                while left:
                    source = select.select([client, server], [], [])[0][0]
                    if not (data := source.recv(left if source is server else 1 << 16)):
                        return
                    left -= len(data) if source is server else 0
                    (client if source is server else server).sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as relay:
        relay.daemon_threads = True
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        try:
            yield f"https://127.0.0.1:{relay.server_address[1]}"
        finally:
            relay.shutdown()
