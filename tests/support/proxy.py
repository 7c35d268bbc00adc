"""A TCP proxy in front of a test's own Redis, which can lose the reply to a write."""

import select
import socket
import threading
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer


class _Relay(BaseRequestHandler):
    def handle(self):
        proxy, client, is_doomed = self.server, self.request, False
        with suppress(OSError), socket.create_connection(("127.0.0.1", proxy.target)) as redis:
            for end in (client, redis):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while True:
                for source in select.select([client, redis], [], [])[0]:
                    data = source.recv(1 << 16)
                    if not data:
                        return
                    if source is redis and is_doomed:
                        proxy.dropped += 1
                        return
                    if source is client and b"EVAL" in data and proxy.replies_to_drop > 0:
                        proxy.replies_to_drop -= 1
                        is_doomed = True
                    (redis if source is client else client).sendall(data)


class LossyProxy(ThreadingTCPServer):
    """Set `replies_to_drop`: that many writes reach Redis, and their connections are then cut."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.target, self.replies_to_drop, self.dropped = target, 0, 0
        self.url = f"redis://127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()
