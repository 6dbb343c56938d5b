import json
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields

import numpy as np
import pytest
from gradio_client import handle_file
from gradio_client.exceptions import AppError
from PIL import Image

from dishlens.options import Options


def test_the_api_lists_two_endpoints(client):
    listing = client.view_api(return_format="dict")
    assert list(listing["named_endpoints"]) == ["/analyze", "/explain"] and not listing["unnamed_endpoints"]


def test_analyze_gives_the_json_of_predict_with_the_files_own_name(client, page_lens, photo):
    answer = client.predict(handle_file(photo), api_name="/analyze")
    assert answer == {**page_lens(photo).to_dict(), "image": "dinner.png"}


@pytest.mark.parametrize("label", ["", "tofu", "dish:guacamole"])
def test_explain_gives_the_map(client, page_lens, photo, label):
    picture = client.predict(handle_file(photo), label, api_name="/explain")
    assert np.array_equal(Image.open(picture), page_lens.explain(photo, label).image)


def test_bad_input_is_told_its_cause(client, photo, tmp_path):
    (text := tmp_path / "text.jpg").write_text("no photo")
    with pytest.raises(AppError, match=r"^The photo cannot be read: not a readable image"):
        client.predict(handle_file(text), api_name="/analyze")
    with pytest.raises(AppError, match="Did you mean 'tofu'"):
        client.predict(handle_file(photo), "toffu", api_name="/explain")
    with pytest.raises(AppError, match="label to be text"):
        client.predict(handle_file(photo), [1], api_name="/explain")


def test_visitors_at_once_get_their_own_answers_and_maps(call, upload, http, photos):
    def visit(dish):
        photo = {"path": upload(photos[dish])}
        picture = http.get(call("explain", photo, "")[0]["url"])
        return call("analyze", photo)[0], picture.content

    with ThreadPoolExecutor(6) as pool:
        together = list(pool.map(visit, [*photos] * 2))
    assert together == [visit(dish) for dish in photos] * 2
    assert [answer["categories"][0]["label"] for answer, _ in together] == [*photos] * 2
    assert len({picture for _, picture in together}) == len(photos)


def test_maps_do_not_hold_up_an_answer(client, page_lens, photo, monkeypatch):
    release, explain = threading.Event(), page_lens.explain
    monkeypatch.setattr(page_lens, "explain", lambda *given: release.wait(30) and explain(*given))
    maps = [client.submit(handle_file(photo), api_name="/explain") for _ in range(4)]
    try:
        assert client.predict(handle_file(photo), api_name="/analyze")["recipes"]
        assert not any(job.done() for job in maps)
    finally:
        release.set()
    assert all(job.result() for job in maps)


def test_the_endpoints_take_the_options_of_a_call(client, page_lens, photo):
    parameters = client.view_api(return_format="dict")["named_endpoints"]["/analyze"]["parameters"]
    assert {one["parameter_name"] for one in parameters} == {"photo", *(field.name for field in fields(Options))}
    box = [0.1, 0.1, 0.8, 0.9]
    options = {"dish": "guacamole", "absent": ["salt"], "without": "peanut, rice", "box": box, "full": True}
    answer = client.predict(handle_file(photo), **options, api_name="/analyze")
    assert answer == {**page_lens(photo, **options).to_dict(), "image": "dinner.png"}
    picture = client.predict(handle_file(photo), "tofu", box=box, api_name="/explain")
    assert np.array_equal(Image.open(picture), page_lens.explain(photo, "tofu", box=box).image)


def test_plain_http_takes_options_by_name(http, upload, photo):
    event = http.post("/gradio_api/call/v2/analyze", json={"photo": {"path": upload(photo)}, "top_recipes": 2}).json()
    reply = http.get(f"/gradio_api/call/v2/analyze/{event['event_id']}").text
    assert len(json.loads(reply.rpartition("data: ")[2])[0]["recipes"]) == 2


@pytest.mark.parametrize(
    ("option", "words"),
    [
        ({"box": [0, 0, 1]}, "box"),
        ({"box": [0.9, 0, 0.1, 1]}, "box"),
        ({"present": [3]}, "present"),
        ({"dish": "guacamolle"}, "Did you mean 'guacamole'"),
        ({"top_recipes": -1}, "0 or more"),
        ({"top_recipes": 10**6}, "at most 100"),
    ],
)
def test_a_bad_option_is_named(client, photo, option, words):
    with pytest.raises(AppError, match=words):
        client.predict(handle_file(photo), **option, api_name="/analyze")
