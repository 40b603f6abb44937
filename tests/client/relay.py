"""Small servers on loopback: one that answers from a function, and a proxy that fails on cue."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx


class LocalServer(ThreadingHTTPServer):
    """`answer(handler, body)` returns status, headers and body, or None to hang up."""

    def __init__(self, answer):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer, self.url = answer, f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def serve(self):
        if reply := self.server.answer(self, self.rfile.read(int(self.headers.get("Content-Length", 0)))):
            status, headers, body = reply
            self.send_response(status)
            for name, value in {**headers, "Content-Length": str(len(body))}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    do_GET = do_POST = do_PATCH = do_DELETE = serve

    def log_message(self, *args):
        pass


class Relay(LocalServer):
    """Each request takes the next of `faults`: a reply to give instead, or "lose" for losing the real one."""

    def __init__(self, target):
        super().__init__(self._relay)
        self.target, self.faults, self.down, self.requests = target, [], False, 0

    def _relay(self, handler, body):
        self.requests += 1
        fault = self.faults.pop(0) if self.faults else None
        if self.down or isinstance(fault, tuple):
            return fault
        url, headers = self.target + handler.path, handler.headers.items()
        real = httpx.request(handler.command, url, headers=headers, content=body, verify=False)
        return None if fault == "lose" else (real.status_code, {}, real.content)
