"""What differs in containers, on Windows and on Arm, as far as it can be shown on Linux."""

import os
import shutil
import subprocess
import tomllib
from pathlib import Path

import psutil
import pytest
from packaging.requirements import Requirement

from conftest import ROOT
from dishlens import DishLens, cores, index, quiet, train
from dishlens.cookbook.book import Cookbook


@pytest.mark.parametrize(
    ("files", "quota"),
    [
        ({}, None),
        ({"cpu.max": "max 100000\n"}, None),
        ({"cpu.max": "200000 100000\n"}, 2),
        ({"cpu.max": "50000 100000\n"}, 1),
        ({"cpu.max": "12800000 100000\n"}, None),
        ({"jobs/cpu.max": "250000 100000\n", "jobs/mine/cpu.max": "800000 100000\n"}, 3),
        ({"cpu/cpu.cfs_quota_us": "400000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 4),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, None),
    ],
)
def test_a_containers_quota_counts_and_not_the_hosts_cores(tmp_path, monkeypatch, files, quota):
    for name, text in {**files, "membership": "0::/jobs/mine\n"}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(cores, "CGROUPS", tmp_path)
    monkeypatch.setattr(cores, "MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: range(64), raising=False)
    assert (cores.core_quota(), cores.usable_cores()) == (quota, quota or 64)
    monkeypatch.setattr(os, "environ", {})
    quiet.set_up()
    assert os.environ.get("OMP_NUM_THREADS") == (quota and str(quota))


@pytest.fixture
def windows_renames(monkeypatch):
    """Renaming fails while a file at or under the path is open or mapped."""
    if not hasattr(psutil.Process, "memory_maps"):
        pytest.skip("this system does not list a process's mapped files")
    rename = Path.rename

    def strict(path, target):
        process = psutil.Process()
        held = [one.path for one in (*process.open_files(), *process.memory_maps())]
        assert not [name for name in held if Path(name).is_relative_to(path.resolve())]
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", strict)


@pytest.mark.parametrize("overwrite", [False, True])
def test_an_index_can_be_its_own_source(tiny_model, tmp_path, windows_renames, overwrite):
    book = shutil.copytree(tiny_model / "cookbook", tmp_path / "book")
    assert index(book, book, model=tiny_model, overwrite=overwrite).total == len(Cookbook(tiny_model / "cookbook"))


@pytest.mark.parametrize("choices", [{}, {"keep_dishes": True}, {"tune": "1", "cookbook": "out/cookbook"}])
def test_a_model_can_replace_the_one_it_started_from(tiny_model, menu, tmp_path, monkeypatch, windows_renames, choices):
    shutil.copytree(tiny_model, tmp_path / "out")
    monkeypatch.chdir(tmp_path)
    train(menu, "out", model="out", overwrite=True, epochs=1, **choices)
    assert "guacamole" in DishLens.from_pretrained("out").spec.dishes


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
@pytest.mark.parametrize(
    ("setting", "expected"),
    [("OS=", "v/bin/pip install -r"), ("OS=Windows_NT", "v/Scripts/dishlens demo"), ("TORCH=cpu", "backend cpu -r")],
)
def test_the_makefile_fits_the_machine(setting, expected):
    assert expected in subprocess.check_output(["make", "--dry-run", "demo", "VENV=v", setting], cwd=ROOT, text=True)


@pytest.mark.parametrize(
    ("system", "machine", "has_wheels"),
    [
        ("linux", "x86_64", True),
        ("darwin", "arm64", True),
        ("win32", "AMD64", True),
        ("linux", "aarch64", False),
        ("darwin", "x86_64", False),
        ("win32", "ARM64", False),
    ],
)
def test_openvino_is_required_only_where_it_installs_and_its_telemetry_can_be_turned_off(system, machine, has_wheels):
    ranges = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    pins = [line for line in (ROOT / "requirements.txt").read_text().splitlines() if not line.startswith("#")]
    platform = {"sys_platform": system, "platform_machine": machine}
    for lines in (ranges, pins):
        needed = {one.name: one for one in map(Requirement, lines) if not one.marker or one.marker.evaluate(platform)}
        assert [name in needed for name in ("nncf", "openvino", "openvino-telemetry")] == [has_wheels] * 3
        assert not has_wheels or "2025.2.0" not in needed["openvino-telemetry"].specifier  # It ignores the opt-out.
