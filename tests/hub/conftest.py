import socket

import pytest
from huggingface_hub import constants, hf_api

import tiny
from stand_in_hub import Hub


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    """No test here may reach the real Hub or the example photos' host."""
    look_up = socket.getaddrinfo

    def guarded(host, *arguments, **options):
        if host != "127.0.0.1":
            pytest.fail(f"tried to reach {host}")
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """The stand-in, with this process and its children logged in to it, and an empty download cache."""
    server, home = Hub(), tmp_path / "hf"
    settings = {
        "HF_ENDPOINT": server.address,
        "HF_HOME": str(home),
        "HF_HUB_CACHE": str(home / "hub"),
        "HF_TOKEN": "write-token",
        "HF_HUB_DISABLE_XET": "1",
        "HF_HUB_OFFLINE": "0",
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, server.address)
    for name, value in {
        "ENDPOINT": server.address,
        "HUGGINGFACE_CO_URL_TEMPLATE": template,
        "HF_HUB_CACHE": str(home / "hub"),
        "HF_ASSETS_CACHE": str(home / "assets"),
        "HF_TOKEN_PATH": str(home / "token"),
        "HF_HUB_DISABLE_XET": True,
        "HF_HUB_DISABLE_TELEMETRY": True,
        "HF_HUB_OFFLINE": False,
    }.items():
        monkeypatch.setattr(constants, name, value)
    monkeypatch.setattr(hf_api.api, "endpoint", server.address)
    monkeypatch.setattr("time.sleep", lambda seconds: None)  # The client's waits between retries.
    yield server
    server.stop()


@pytest.fixture
def said(caplog, monkeypatch):
    """What dishlens tells the user."""
    import logging

    monkeypatch.setattr(logging.getLogger("dishlens"), "propagate", True)
    caplog.set_level("INFO", "dishlens")
    return caplog


@pytest.fixture
def examples(tmp_path):
    folder = tmp_path / "photos"
    folder.mkdir()
    tiny.draw((200, 40, 30), 1).save(folder / "tofu.png")
    return folder
