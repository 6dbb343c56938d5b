import importlib
import signal
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import httpx
import psutil
import pytest
import torch

from dishlens import DishLens, DishLensError
from dishlens.demo import Page, limits, zero_gpu
from dishlens.demo.server import listening_address
from dishlens.runtime import openvino_backend

# The command, with every attempt at a connection written down, and any but to loopback stopped.
WATCHED = """
import json, sys
def watch(event, given):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        host = given[0] if "get" in event else given[1][0]
        print("connection", json.dumps(host), file=sys.stderr, flush=True)
        if host != "127.0.0.1":
            raise OSError("outside connection")
sys.addaudithook(watch)
from dishlens import demo
from dishlens.cli import main
from dishlens.runtime import tower
def serve(lens, serve=demo.serve, **options):
    lens.tower.load()
    print("spaces" in sys.modules, lens.tower.device, lens.tower.backend, flush=True)
    serve(lens, **options)
tower.WORTH_CONVERTING, demo.serve = 0, serve
demo.limits.SWEEP_SECONDS, demo.limits.KEEP_MINUTES = 0.2, 0.05
sys.exit(main(sys.argv[1:]))
"""


@pytest.fixture
def zero_gpu_reports(monkeypatch, tmp_path):
    """A ZeroGPU Space's settings for the real `spaces` package, whose start-up report goes to a mock on loopback."""
    reports = []

    class DeviceApi(BaseHTTPRequestHandler):
        def do_POST(self):
            reports.append(self.path)
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), DeviceApi) as api:
        threading.Thread(target=api.serve_forever, daemon=True).start()
        monkeypatch.setenv("SPACES_ZERO_GPU", "true")
        monkeypatch.setenv("SPACES_ZERO_DEVICE_API_URL", f"http://127.0.0.1:{api.server_port}")
        monkeypatch.setenv("ZEROGPU_OFFLOAD_DIR", str(tmp_path / "offload"))
        monkeypatch.setenv("DISHLENS_CACHE", str(tmp_path / "cache"))
        yield reports
        api.shutdown()


def test_the_command_stays_on_loopback_and_cleans_up(tiny_model, photo, zero_gpu_reports, monkeypatch):
    """It runs as on ZeroGPU and on the fast runtime, where it loads the most libraries that could report home."""
    has_spaces, backend = bool(find_spec("spaces")), "openvino" if openvino_backend.available() else "float32"
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    for name in ("ANALYTICS_ENABLED", "SHARE", "SSR_MODE", "MCP_SERVER"):
        monkeypatch.setenv(f"GRADIO_{name}", "True")
    monkeypatch.setenv("GRADIO_SERVER_NAME", "localhost")
    monkeypatch.setenv("GRADIO_SERVER_PORT", str(port))
    command = [sys.executable, "-c", WATCHED, "demo", "--model", tiny_model]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert next(line for line in server.stdout if " cpu " in line) == f"{has_spaces} cpu {backend}\n"
            assert f"http://127.0.0.1:{port}/" in server.stdout.readline()
            process = psutil.Process(server.pid)
            listening = [tuple(one.laddr) for one in process.net_connections() if one.status == "LISTEN"]
            assert listening == [("127.0.0.1", port)] and not process.children()
            with httpx.Client(base_url=f"http://127.0.0.1:{port}/gradio_api", timeout=30) as http:
                [path] = http.post("/upload", files={"files": photo.read_bytes()}).json()
                for endpoint, data in (("analyze", [{"path": path}]), ("explain", [{"path": path}, ""])):
                    event = http.post(f"/call/{endpoint}", json={"data": data}).json()["event_id"]
                    assert "event: complete" in http.get(f"/call/{endpoint}/{event}").text
            for _ in range(300):
                if Path(path).exists():
                    psutil.wait_procs([process], timeout=0.1)
            assert not Path(path).exists() and Path(path).parent.parent.exists()
        finally:
            server.send_signal(signal.SIGTERM)
        said = server.communicate()[1]
    assert {line for line in said.splitlines() if line.startswith("connection")} == {'connection "127.0.0.1"'}
    assert "Traceback" not in said
    assert not Path(path).parent.parent.exists() and zero_gpu_reports == ["/startup-report"] * has_spaces


def test_it_listens_widely_only_when_told_or_in_a_space(monkeypatch):
    monkeypatch.delenv("SPACE_ID", raising=False)
    assert (listening_address(None), listening_address("0.0.0.0")) == ("127.0.0.1", "0.0.0.0")
    monkeypatch.setenv("SPACE_ID", "cook/dishlens")
    assert (listening_address(None), listening_address("127.0.0.1")) == ("0.0.0.0", "127.0.0.1")


def test_a_port_that_cannot_be_had_is_explained(lens):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(DishLensError, match="another --port"):
        Page(lens, port=taken.getsockname()[1])
    with pytest.raises(DishLensError, match="1 to 65535"):
        Page(lens, port=70_000)


def test_zero_gpu_finds_a_gpu_function_and_the_page_stays_on_the_cpu(tiny_model, photo, monkeypatch):
    lens, decorated = DishLens.from_pretrained(tiny_model), []
    monkeypatch.setitem(sys.modules, "spaces", SimpleNamespace(GPU=decorated.append))
    lens.tower.device = torch.device("cuda")
    importlib.reload(zero_gpu).keep_on_the_cpu(lens)
    assert not decorated and lens.tower.device.type == "cuda"
    monkeypatch.setenv("SPACES_ZERO_GPU", "true")
    monkeypatch.setattr(zero_gpu, "ACTIVE", False)  # Restored after the test.
    importlib.reload(zero_gpu)
    assert len(decorated) == 1  # On import, before the command loads the model.
    zero_gpu.keep_on_the_cpu(lens)
    assert lens.tower.device.type == "cpu" and lens(photo).recipes


def test_the_docs_state_the_limits():
    text = (Path(__file__).parents[2] / "docs" / "page.md").read_text()
    sizes = (f"{limits.UPLOAD_MB} MB", f"{limits.STORED_MB:,} MB", f"{limits.REQUEST_BYTES:,} bytes")
    assert all(limit in text for limit in (*sizes, f"{limits.QUEUE} requests", f"{limits.KEEP_MINUTES} minutes"))
