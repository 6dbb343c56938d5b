"""The page under load, on loopback: right answers, flat memory, throughput, and answers beside a LIME map.

    python benchmarks/load.py [--model M] [--photos DIR] [--requests N]    # prints and writes results/load.json

It starts its own server. Every answer must equal the one that the same server gave when it was idle, and bear the
name of its own upload. The exit status is 1 if one does not. The clients share the server's cores.
"""

import argparse
import io
import json
import os
import platform
import random
import statistics
import subprocess
import sys
import time
import uuid
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx
import psutil
import pyarrow.dataset
from PIL import Image, ImageOps

RESULTS = Path(__file__).parent / "results" / "load.json"
DATA = Path(__file__).resolve().parents[2] / "shared" / "data" / "recipes5k"
CLIENTS, PHOTOS, MAPPED, SEED = 8, 16, 3, 0
# A correction or a tap is the page's own request: it reuses the upload and needs no backbone.
MIX = {"analyze": 0.35, "correct": 0.54, "explain": 0.01, "bad": 0.10}


def read_photos(folder: Path | None) -> list[bytes]:
    """JPEGs, each of a width of its own, by which its map can be told."""
    if folder:
        files = [path.read_bytes() for path in sorted(folder.glob("*")) if path.is_file()]
    elif tables := sorted(DATA.glob("test*.parquet")):
        files = [cell["bytes"] for cell in pyarrow.dataset.dataset(tables).to_table(["image"])["image"].to_pylist()]
    else:
        files = []
    if len(files) < PHOTOS:
        raise SystemExit(f"Expected {PHOTOS} dish photos in {folder or DATA}, found {len(files)}. Give --photos.")
    photos = []
    for number, content in enumerate(random.Random(SEED).sample(files, PHOTOS)):
        ImageOps.fit(Image.open(io.BytesIO(content)).convert("RGB"), (512 + number, 384)).save(
            file := io.BytesIO(), "JPEG"
        )
        photos.append(file.getvalue())
    return photos


@contextmanager
def running_page(model: str | None) -> Iterator[tuple[str, psutil.Process]]:
    command = [sys.executable, "-m", "dishlens", "demo", "--host", "127.0.0.1", *(["--model", model] if model else [])]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            address = next((word for line in server.stdout for word in line.split() if word.startswith("http")), None)
            if address is None:
                raise SystemExit("The page did not start.")
            yield address, psutil.Process(server.pid)
        finally:
            server.terminate()


class Visitor:
    """Gradio's queue over plain HTTP, as the page uses it. gradio_client would take more of the cores."""

    def __init__(self, address: str, photos: list[bytes]) -> None:
        self.http, self.photos, self.session = httpx.Client(base_url=address, timeout=300), photos, uuid.uuid4().hex
        config = self.http.get("/config").json()
        self.events = {event["api_name"]: event for event in config["dependencies"]}
        self.defaults = {component["id"]: component["props"].get("value") for component in config["components"]}
        self.latest = 0, self.upload(photos[0])

    def upload(self, content: bytes) -> dict[str, str]:
        """Bytes after a JPEG's end make it a new file with the same pixels."""
        name = f"{uuid.uuid4().hex}.jpg"
        reply = self.http.post("/gradio_api/upload", files={"files": (name, content and content + name.encode())})
        return {"path": reply.raise_for_status().json()[0], "orig_name": name}

    def call(self, endpoint: str, *data: Any) -> Any:
        """The result, or the text of the error."""
        outputs = self.outputs(endpoint, data)
        return outputs if isinstance(outputs, str) else outputs[0]

    def outputs(self, endpoint: str, data: Sequence[Any], event_data: Any = None) -> list[Any] | str:
        event = self.events[endpoint]
        request = {"fn_index": event["id"], "session_hash": self.session, "event_data": event_data}
        request["data"] = [*data, *(self.defaults[number] for number in event["inputs"][len(data) :])]
        self.http.post("/gradio_api/queue/join", json=request).raise_for_status()
        lines = self.http.get("/gradio_api/queue/data", params={"session_hash": self.session}).text.split("\n\n")
        messages = [json.loads(line.removeprefix("data: ")) for line in lines if line]
        [last] = [message for message in messages if message["msg"] == "process_completed"]
        return last["output"]["data"] if last["success"] else str(last["output"]["error"])

    def analyze(self, number: int) -> Any:
        """The answer without its name, if that is the upload's."""
        answer = self.call("analyze", photo := self.upload(self.photos[number]))
        return answer if isinstance(answer, dict) and answer.pop("image") == photo["orig_name"] else None

    def correct(self, photo: dict[str, str], actions: list[dict[str, Any]]) -> Any:
        """All that the page is sent but the upload's path, if that is this one's. Or the text of the error."""
        question = {"visit": {"photo": photo["path"], "assume_food": True}, "actions": actions, "is_new": not actions}
        outputs = self.outputs("ask", [], {"turn": 1, "question": question})
        if isinstance(outputs, str):
            return None
        return outputs[0].get("problem") or (outputs[0]["visit"].pop("photo") == photo["path"] and outputs)

    def explain(self, number: int) -> bytes | None:
        """The map, if it has the photo's size."""
        file = self.call("explain", self.upload(self.photos[number]), "")
        picture = self.http.get(file["url"]).content if isinstance(file, dict) else None
        return picture if picture and Image.open(io.BytesIO(picture)).width == 512 + number else None

    def is_refused(self, number: int, kind: int) -> bool:
        """Whether a bad request is told its own cause."""
        photo = self.photos[number]
        cases = {
            "file is empty": lambda: self.call("analyze", self.upload(b"")),
            "not a readable image": lambda: self.call("analyze", self.upload(b"soup")),
            "cut short": lambda: self.call("analyze", self.upload(photo[: len(photo) // 2])),
            "paths are not read": lambda: self.call("analyze", {"path": __file__}),
            "knows no dish or ingredient": lambda: self.call("explain", self.latest[1], "<b>zzz</b>"),
            "knows no ingredient": lambda: self.correct(self.latest[1], [{"kind": "tick", "text": "zzz"}]),
        }
        cause = list(cases)[kind % len(cases)]
        return isinstance(reply := cases[cause](), str) and cause in reply


def megabytes(server: psutil.Process) -> int:
    return round(server.memory_info().rss / 1e6)


def mixed_load(visitors: list[Visitor], server: psutil.Process, count: int) -> dict[str, Any]:
    first, rng = visitors[0], random.Random(SEED)
    answers = [first.analyze(number) for number in range(PHOTOS)]
    if None in answers or len({json.dumps(answer) for answer in answers}) < PHOTOS // 2:
        raise SystemExit("Expected photos with different answers, so that a crossed one would show.")
    edits, corrected = [], []
    for photo, answer in zip(first.photos, answers, strict=True):
        unticks = [{"kind": "untick", "text": one["label"]} for one in answer["ingredients"][:1]]
        edits.append([[], unticks, [{"kind": "tap", "spot": [0.3, 0.6]}]])
        uploaded = first.upload(photo)
        corrected.append([first.correct(uploaded, actions) for actions in edits[-1]])
        _, unticked, tapped = (outputs[0]["visit"] for outputs in corrected[-1])
        assert len(unticked["corrections"]) == len(unticks) and tapped["box"]
    kinds = [kind for kind, share in MIX.items() for _ in range(max(1, round(share * count)))]
    plan = [(kind, rng.randrange(PHOTOS), rng.randrange(600)) for kind in rng.sample(kinds, len(kinds))]
    maps: dict[int, set[bytes | None]] = defaultdict(set)
    memory: list[int] = []

    def is_right(visitor: Visitor, kind: str, number: int, choice: int) -> bool:
        memory.append(megabytes(server))
        if kind == "analyze":
            if choice % 8 == 0:
                visitor.latest = number, visitor.upload(visitor.photos[number])
            return bool(visitor.analyze(number) == answers[number])
        if kind == "correct":
            number, photo = visitor.latest
            return bool(visitor.correct(photo, edits[number][choice % 3]) == corrected[number][choice % 3])
        if kind == "explain":
            maps[number % MAPPED].add(picture := visitor.explain(number % MAPPED))
            return picture is not None and len(maps[number % MAPPED]) == 1
        return visitor.is_refused(number, choice)

    def faults(at: int) -> list[str]:
        return [step[0] for step in plan[at::CLIENTS] if not is_right(visitors[at], *step)]

    start = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as pool:
        wrong = Counter(kind for some in pool.map(faults, range(CLIENTS)) for kind in some)
    fifths = [memory[len(memory) * at // 5 : len(memory) * (at + 1) // 5] for at in range(5)]
    return {
        "clients": CLIENTS,
        "requests": len(plan),
        "of_each_kind": dict(Counter(kinds)),
        "wrong_or_crossed": wrong.total(),
        "wrong_by_kind": dict(wrong),
        "seconds": round(time.perf_counter() - start, 1),
        "median_memory_mb_by_fifth": [round(statistics.median(part)) for part in fifths],
        "highest_memory_mb": max(memory),
    }


def timed_answer(visitor: Visitor, number: int) -> float:
    start = time.perf_counter()
    assert visitor.analyze(number % PHOTOS)
    return 1000 * (time.perf_counter() - start)


def throughput(visitors: list[Visitor], count: int) -> float:
    """Answers a second, uploads included."""
    start = time.perf_counter()
    with ThreadPoolExecutor(len(visitors)) as pool:
        list(pool.map(lambda visitor: [timed_answer(visitor, n) for n in range(count // len(visitors))], visitors))
    return round(count / (time.perf_counter() - start), 2)


def latency(asking: Visitor, mapping: Visitor) -> dict[str, Any]:
    """An answer's milliseconds alone, and beside maps of photos that have had none."""
    alone, beside = [timed_answer(asking, number) for number in range(PHOTOS)], []
    with ThreadPoolExecutor(1) as pool:
        maps = pool.submit(lambda: [mapping.explain(number) for number in (MAPPED, MAPPED + 1)])
        while not beside or not maps.done():
            time.sleep(0.3)
            beside.append(timed_answer(asking, len(beside)))
        assert all(maps.result())
    return {
        name: {"answers": len(times), "median": round(statistics.median(times)), "longest": round(max(times))}
        for name, times in (("alone", alone), ("beside_a_map", beside))
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", help="default: the built-in model")
    parser.add_argument("--photos", type=Path, help="a folder of dish photos (default: the recipes5k test photos)")
    parser.add_argument("--requests", type=int, default=2000)
    parser.add_argument("--output", type=Path, default=RESULTS)
    arguments = parser.parse_args()
    if arguments.requests < 10:
        parser.error("expected at least 10 requests")
    photos = read_photos(arguments.photos)
    with running_page(arguments.model) as (address, server):
        result: dict[str, Any] = {
            "model": Path(arguments.model).name if arguments.model else "built-in",
            "hardware": f"{os.cpu_count()} {platform.machine()} cores, shared with the clients",
            "memory_at_start_mb": megabytes(server),
        }
        visitors = [Visitor(address, photos) for _ in range(CLIENTS)]
        result["mixed_load"] = mixed_load(visitors, server, arguments.requests)
        one, all_eight = throughput(visitors[:1], 8 * CLIENTS), throughput(visitors, 8 * CLIENTS)
        result["answers_a_second"] = {"1_visitor": one, "8_visitors": all_eight, "ratio": round(all_eight / one, 2)}
        result["answer_ms"] = latency(*visitors[:2])
        result["memory_at_end_mb"] = megabytes(server)
    print(text := json.dumps(result, indent=2))
    arguments.output.write_text(text + "\n")
    return int(result["mixed_load"]["wrong_or_crossed"] > 0)


if __name__ == "__main__":
    sys.exit(main())
