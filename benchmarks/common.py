"""What the benchmark scripts share."""

import json
import os
import platform
import re
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import pyarrow.parquet as pq

RESULTS = Path(__file__).parent / "results"


def hardware() -> str:
    info = Path("/proc/cpuinfo").read_text() if Path("/proc/cpuinfo").exists() else ""
    name = re.search(r"model name\s*: (.*)", info)
    extras = " without VNNI" if "avx2" in info and "vnni" not in info else ""
    extras = " with AVX-512 VNNI and bfloat16" if "avx512_bf16" in info and "avx512_vnni" in info else extras
    return f"{os.cpu_count()} cores of {name[1] if name else platform.machine()}{extras}, no GPU"


def record(name: str, part: str, figures: Any) -> None:
    """Print one part's figures, and put them into results/NAME.json beside its other parts."""
    path = RESULTS / f"{name}.json"
    figures = json.loads(json.dumps(figures), parse_float=lambda text: round(float(text), 4))
    found = json.loads(path.read_bytes()) if path.exists() else {"machines": {}}
    found[part], found["machines"][part] = figures, hardware()
    path.write_text(json.dumps(found, indent=1) + "\n", encoding="utf-8")
    print(part, json.dumps(figures), flush=True)


def seconds(work: Callable[[], Any], repeats: int = 1) -> float:
    """The median time of `work`."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return median(times)


def photos(data: Path, name: str, split: str) -> list[bytes]:
    tables = (pq.read_table(path, columns=["image"]) for path in sorted((data / name).glob(f"{split}-*.parquet")))
    return [cell["bytes"] for table in tables for cell in table["image"].to_pylist() if cell]
