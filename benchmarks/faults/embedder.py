"""An OpenAI-compatible embeddings server on loopback. Its vectors are hashed words, with no meaning."""

import json
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Self

from tests.e2e.harness import free_port

DIMENSIONS = 32


def vector(text: str) -> list[int]:
    places = [zlib.crc32(word.encode()) % DIMENSIONS for word in text.lower().split()]
    return [places.count(place) for place in range(DIMENSIONS)]


class Endpoint(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        data = [{"index": at, "embedding": vector(text)} for at, text in enumerate(texts)]
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"data": data}).encode())

    def log_message(self, *_: object) -> None:
        pass


class Embedder:
    def __init__(self) -> None:
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}/v1"

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        self.server = ThreadingHTTPServer(("127.0.0.1", self.port), Endpoint)
        threading.Thread(target=self.server.serve_forever, daemon=True).start()

    def stop(self) -> None:
        self.server.shutdown()
        self.server.server_close()
