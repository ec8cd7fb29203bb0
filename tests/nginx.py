"""Real nginx, set up with the snippet in docs/deployment.md.

with behind_nginx(server) as proxy:
    httpx.get(f"{proxy.url}/health", verify=proxy.tls)
"""

import re
import shutil
import ssl
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

from load_tests.servers import accepts_connections, free_port, wait_until
from tests.support import require

MANUAL = Path(__file__).parents[1] / "docs" / "deployment.md"
SELF_SIGNED = (
    "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 "
    "-subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1 "
    "-out ivr.example.com.pem -keyout ivr.example.com.key"
)


def configuration(folder, port, nodes):
    """Only the snippet's ports and the folder of its certificate are changed."""
    snippet = re.search(r"```nginx\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
    addresses = {"127.0.0.1:8001": nodes[0].url, "127.0.0.1:8002": nodes[-1].url}
    snippet = re.sub(r"127\.0\.0\.1:800\d\b", lambda m: addresses[m[0]].split("//")[1], snippet)
    snippet = snippet.replace("listen 443", f"listen 127.0.0.1:{port}").replace("/etc/ssl", folder)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    scratch = "".join(f"{kind}_temp_path {folder}/{kind};\n" for kind in kinds)
    process = f"daemon off; master_process off; pid {folder}/pid; events {{}}"
    return f"{process}\nhttp {{\naccess_log off;\n{scratch}{snippet}}}"


@contextmanager
def behind_nginx(*nodes):
    """One or two servers, which need a key. A browser must be told to accept the certificate."""
    nginx = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    require(nginx and shutil.which("openssl"), "needs nginx and openssl")
    with tempfile.TemporaryDirectory() as folder:
        port = free_port()
        subprocess.run(SELF_SIGNED.split(), cwd=folder, check=True, capture_output=True)
        Path(folder, "nginx.conf").write_text(configuration(folder, port, nodes))
        process = subprocess.Popen([nginx, "-e", "stderr", "-c", f"{folder}/nginx.conf"])
        try:
            wait_until(lambda: accepts_connections(port))
            yield SimpleNamespace(
                url=f"https://127.0.0.1:{port}",
                ws_url=f"wss://127.0.0.1:{port}",
                tls=ssl.create_default_context(cafile=f"{folder}/ivr.example.com.pem"),
            )
        finally:
            process.terminate()
            process.wait()
