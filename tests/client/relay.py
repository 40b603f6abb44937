"""A proxy on loopback that fails on cue."""

import httpx

from tests.support.local_server import LocalServer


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
