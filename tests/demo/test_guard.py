import os
import socket
import threading
import time
from pathlib import Path

import pytest
from gradio_client import handle_file
from gradio_client.exceptions import AppError

from dishlens.demo import limits

META = {"_type": "gradio.FileData"}


@pytest.fixture
def bait(site):
    """The address of a listener of our own, which must get no connection."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/photo.png"
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_no_input_fetches_an_address(client, call, http, upload, photo, bait):
    # Gradio turns loopback addresses away by itself. Our message shows that it never saw this one.
    with pytest.raises(AppError, match="Addresses and paths are not read"):
        client.predict(handle_file(bait), api_name="/analyze")
    for given in (bait, {"path": bait}, {"url": bait, "meta": META}, [{"path": bait, "meta": META}]):
        assert "Addresses and paths are not read" in call("explain", given, "")["error"]
    assert call("analyze", {"path": upload(photo), "url": bait, "meta": META})[0]["is_food"]
    for route in ("file=", "proxy=", "file/"):
        assert "nothing at that address" in http.get(f"/gradio_api/{route}{bait}").text


def test_no_input_reads_a_path(site, call, photo):
    roundabout = site.uploads.folder / os.path.relpath(photo, site.uploads.folder)
    for path in (
        photo,
        roundabout,
        site.uploads.folder,
        site.uploads.folder / "a\0b",
        site.uploads.folder / ("a" * 999),
    ):
        for given in (str(path), {"path": str(path), "meta": META}):
            assert "Addresses and paths are not read" in call("analyze", given)["error"]


def test_only_maps_are_served(site, http, call, upload, photo, photos):
    uploaded = upload(photo)
    picture = call("explain", {"path": uploaded}, "")[0]
    assert http.get(picture["url"]).headers["content-type"] == "image/png"
    roundabout = f"{site.uploads.maps}/%2e%2e/{Path(uploaded).relative_to(site.uploads.folder)}"
    for path in (uploaded, roundabout, photo, photos["guacamole"], site.uploads.maps):
        assert http.get(f"/gradio_api/file={path}").status_code == 404
    for folder in ("static", "assets", "svelte"):
        for path in (f"{'%2e%2e/' * 20}{photo}", photo):
            assert http.get(f"/{folder}/{path}").status_code in (403, 404)


@pytest.mark.parametrize("route", ["deep_link", "component_server", "process_recording", "runs", "api/analyze"])
def test_gradios_other_routes_are_shut(http, route):
    for method in ("GET", "POST"):
        assert "nothing at that address" in http.request(method, f"/gradio_api/{route}").text


def test_the_limits_on_size_are_stated_when_hit(site, http, monkeypatch):
    too_large = http.post("/gradio_api/upload", files={"files": ("a.jpg", bytes(limits.UPLOAD_MB * 10**6 + 1))})
    assert too_large.status_code == 413 and "size" in too_large.text
    monkeypatch.setattr(limits, "UPLOAD_MB", 1)
    in_parts = http.post("/gradio_api/upload", files=[("files", ("a.jpg", bytes(600_000)))] * 2)
    assert (in_parts.status_code, in_parts.json()["detail"]) == (413, limits.TOO_LARGE)
    wordy = http.post("/gradio_api/call/explain", json={"data": [None, "a" * limits.REQUEST_BYTES]})
    assert wordy.status_code == 413 and "100,000 bytes" in wordy.text
    for broken in (b"{", b"[" * 50_000, b'"\\ud800"'):
        assert http.post("/gradio_api/call/explain", content=broken).status_code == 400
    monkeypatch.setattr(limits, "STORED_MB", 1)
    full = http.post("/gradio_api/upload", files={"files": ("a.jpg", b"a")})
    assert (full.status_code, full.text) == (507, limits.FULL)


def test_the_queue_has_a_limit(http, upload, page_lens, photo, monkeypatch):
    release, why, data = threading.Event(), page_lens.explain(photo), {"data": [{"path": upload(photo)}, ""]}
    monkeypatch.setattr(page_lens, "explain", lambda *_: release.wait(30) and why)
    try:
        replies = [http.post("/gradio_api/call/explain", json=data) for _ in range(limits.QUEUE + 3)]
    finally:
        release.set()
    assert all(reply.is_success for reply in replies[: limits.QUEUE])
    assert replies[-1].status_code == 503 and f"Queue is full. Max size is {limits.QUEUE}" in replies[-1].text
    assert "complete" in http.get(f"/gradio_api/call/explain/{replies[limits.QUEUE - 1].json()['event_id']}").text


def test_no_call_bypasses_the_queue(http, upload, photo):
    [event] = [one for one in http.get("/config").json()["dependencies"] if one["api_name"] == "explain"]
    call = {"fn_index": event["id"], "data": [{"path": upload(photo)}, "", None]}
    assert "join the queue" in http.post("/gradio_api/run/predict", json=call).text


def test_uploads_and_maps_are_deleted_on_schedule(site, call, upload, photo, photos):
    old, fresh = upload(photo), upload(photos["guacamole"])
    picture = call("explain", {"path": old}, "")[0]["path"]
    for path, minutes in ((old, limits.KEEP_MINUTES), (picture, limits.KEEP_MINUTES), (fresh, limits.KEEP_MINUTES - 2)):
        os.utime(path, (time.time() - 60 * minutes,) * 2)
    site.uploads.sweep(keep={Path(picture)})
    assert Path(fresh).exists() and Path(picture).exists() and not Path(old).exists()
    site.uploads.sweep()
    assert not Path(picture).exists()
    assert "upload it again" in call("analyze", {"path": old})["error"]
