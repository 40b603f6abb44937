import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import standardwebhooks

from apps.audit.actors import COMMAND_LINE
from apps.notices import webhooks


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.calls.append(
            (self.path, {name.lower(): text for name, text in self.headers.items()}, body)
        )
        if self.server.status is None:
            self.wfile.write(b"HTTP/1.1 200 OK\r\nEndless: ")
            while not self.server.stopping.wait(0.05):
                self.wfile.write(b"x")
            return
        self.send_response(self.server.status)
        self.send_header("Location", self.server.url("elsewhere"))
        self.end_headers()

    def log_message(self, *args):
        pass


class Receiver(ThreadingHTTPServer):
    """Answers with `status`, or a byte at a time for ever if that is None."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.status, self.calls, self.secrets, self.stopping = 204, [], {}, threading.Event()

    def handle_error(self, request, client_address):
        """The sender hangs up on an endless answer."""

    def url(self, path, origin="http://127.0.0.1"):
        return f"{origin}:{self.server_port}/{path}"

    def subscribe(self, recipient, origin="http://127.0.0.1", **options):
        url = self.url(recipient, origin)
        self.secrets[f"/{recipient}"] = webhooks.add(
            actor=COMMAND_LINE, recipient=recipient, url=url, **options
        )

    @property
    def messages(self):
        """What arrived, once the specification's own library has checked each signature."""
        return [
            standardwebhooks.Webhook(self.secrets[path]).verify(body, headers)
            for path, headers, body in self.calls
        ]
