"""The page under the real `spaces` package, whose start-up report goes to a mock on loopback."""

import os
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.util import find_spec

import pytest

from dishlens.runtime import openvino_backend

COMMAND = """
import sys
from dishlens import demo
from dishlens.cli import main
from dishlens.runtime import tower

def serve(lens, **options):
    demo.Page(lens, port=options["port"])
    print(lens.tower.device, lens.tower.backend, lens(sys.argv[1]).categories[0].label)

assert "spaces" in sys.modules
tower.WORTH_CONVERTING, demo.serve = 0, serve
sys.exit(main(sys.argv[2:]))
"""


@pytest.mark.skipif(not (find_spec("spaces") and openvino_backend.available()), reason="needs spaces and OpenVINO")
def test_the_page_keeps_the_fast_runtime(tiny_model, lens, photo, run_python, tmp_path):
    reports = []

    class DeviceApi(BaseHTTPRequestHandler):
        def do_POST(self):
            reports.append(self.path)
            self.send_response(200)
            self.end_headers()

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with HTTPServer(("127.0.0.1", 0), DeviceApi) as api:
        threading.Thread(target=api.serve_forever, daemon=True).start()
        settings = {
            "SPACES_ZERO_GPU": "true",
            "SPACES_ZERO_DEVICE_API_URL": f"http://127.0.0.1:{api.server_port}",
            "ZEROGPU_OFFLOAD_DIR": str(tmp_path / "offload"),
            "DISHLENS_CACHE": str(tmp_path / "cache"),
        }
        done = run_python(
            "-c", COMMAND, photo, "demo", "--model", tiny_model, "--port", port, env=os.environ | settings
        )
        api.shutdown()
    assert done.stdout.splitlines()[-1] == f"cpu openvino {lens(photo).categories[0].label}", done.stderr
    assert reports == ["/startup-report"]
