import pytest

from load_tests.servers import free_port, running_server
from tests.end_to_end.calls import KEY, SECRET, STREAM_KEY


@pytest.fixture(scope="session")
def deployment():
    """A service as an operator would set it up: keys, Twilio's signature and AudioSocket."""
    port, audiosocket_port = free_port(), free_port()
    with running_server(
        port=port,
        public_url=f"wss://127.0.0.1:{port}",
        api_keys=KEY,
        stream_keys=STREAM_KEY,
        twilio_auth_token=SECRET,
        audiosocket_port=audiosocket_port,
    ) as server:
        server.audiosocket_port = audiosocket_port
        yield server
