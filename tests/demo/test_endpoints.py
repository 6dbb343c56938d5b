import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from gradio_client import handle_file
from gradio_client.exceptions import AppError
from PIL import Image

from dishlens.demo.endpoints import Endpoints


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
    with pytest.raises(AppError, match="not a readable image"):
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


def test_corrections_are_not_kept_for_the_next_visitor(site, page_lens, upload, photo):
    endpoints, same = Endpoints(page_lens, [], site.uploads), {"path": upload(photo)}
    first = endpoints.page_answer(same, {}, False)
    corrected = endpoints.page_answer(same, {"absent": ["Tofu"], "present": ["avocados"]}, False)
    assert (corrected["present"], corrected["absent"]) == (["avocado"], ["tofu"])
    assert corrected["panels"]["recipes"] != first["panels"]["recipes"]
    assert endpoints.page_answer(same, {}, False) == first


@pytest.mark.parametrize(("name", "typed"), [("cuisine", "Lunar"), ("max_calories", "few"), ("max_calories", "0")])
def test_a_faulty_filter_costs_only_the_recipes(site, page_lens, upload, photo, name, typed):
    answer = Endpoints(page_lens, [], site.uploads).page_answer({"path": upload(photo)}, {name: typed}, False)
    assert typed in answer["problem"] and "mapo tofu" in answer["panels"]["dish"]
    assert "<details" not in answer["panels"]["recipes"]
