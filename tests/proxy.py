"""A reverse proxy that serves nablab under /a/b/, request bodies and WebSockets included."""

import re
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress


def _pump(read, write):
    with suppress(OSError, ValueError):  # either end may hang up
        while data := read(65_536):
            write(data)


@contextmanager
def prefix_proxy(port, own_host=False):
    """Gives the public address of the server at `port`. Anything outside the prefix is dropped.

    With `own_host` the server is sent its own address as the Host, as nginx does by default.
    """

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            request = self.rfile.readline()
            if b" /a/b/" not in request:
                return
            headers = b"".join(iter(self.rfile.readline, b"\r\n")).replace(b"keep-alive", b"close")
            if own_host:
                headers = re.sub(rb"Host: \S+", b"Host: 127.0.0.1:%d" % port, headers)
            with socket.create_connection(("127.0.0.1", port)) as server:
                server.sendall(request.replace(b" /a/b/", b" /", 1) + headers + b"\r\n")
                sending = self.rfile.read1, server.sendall
                threading.Thread(target=_pump, args=sending, daemon=True).start()
                _pump(server.recv, self.wfile.write)
            with suppress(OSError):
                self.connection.shutdown(socket.SHUT_RDWR)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as proxy:
        proxy.daemon_threads = True
        threading.Thread(target=proxy.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{proxy.server_address[1]}/a/b/"
        proxy.shutdown()
