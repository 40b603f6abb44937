import threading
from ipaddress import ip_network

import pytest

from tests.notices.receiver import Receiver


@pytest.fixture
def receiver(configure):
    """A recipient's server on loopback, which the operator has allowed."""
    configure(WEBHOOK_PRIVATE_NETWORKS=[ip_network("127.0.0.1/32")])
    with Receiver() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.stopping.set()
        server.shutdown()
