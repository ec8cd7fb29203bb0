"""The nginx snippet and compose.yaml, as the manual gives them."""

from pathlib import Path

import yaml

from angerline.service.settings import Settings
from load_tests.servers import free_port, running_server
from tests.end_to_end import wire
from tests.nginx import behind_nginx

BEARER = {"Authorization": f"Bearer {wire.KEY}"}


async def test_calls_events_and_the_dashboard_work_behind_nginx():
    no_database = f"postgresql://127.0.0.1:{free_port()}/none"
    with (
        running_server(api_keys=wire.KEY, database_url=no_database) as node,
        behind_nginx(node) as proxy,
    ):
        async with wire.http(proxy, headers=BEARER) as http:
            paths = ("/", "/health", "/v1/calls", "/metrics", "/ready", "/v1/history/calls")
            statuses = [(await http.get(path)).status_code for path in paths]
            assert statuses == [200, 200, 200, 404, 404, 503]

            # That 503, from every node, must not make nginx stop sending them calls.
            async with http.stream("GET", "/v1/events?type=call.ended") as subscription:
                events = await wire.whole_call(proxy, ssl=proxy.tls, additional_headers=BEARER)
                async for line in subscription.aiter_lines():
                    if line.startswith("data:"):
                        break
            assert events[-1]["call_id"] in line
            upload = await http.post("/v1/score?encoding=mulaw", content=wire.speech() * 15)
            assert upload.status_code == 200


def test_compose_passes_on_every_setting():
    compose = yaml.safe_load((Path(__file__).parents[1] / "compose.yaml").read_text())
    settings = {f"ANGERLINE_{name.upper()}" for name in Settings.model_fields}
    for node in ("node-a", "node-b"):
        environment = compose["services"][node]["environment"]
        assert environment.keys() == settings
        fixed = {name for name, value in environment.items() if value and name not in str(value)}
        assert fixed == {"ANGERLINE_HOST", "ANGERLINE_PORT", "ANGERLINE_DATA_DIR"}
