import io
import json
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from dishlens.model import photos
from dishlens.model.photos import PhotoError, load_photo
from odd_photos import bad_photos, huge_photo, odd_photos, plain_photo


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    return odd_photos(plain_photo(), tmp_path_factory.mktemp("odd"))


@pytest.fixture(scope="module")
def bad(tmp_path_factory):
    return bad_photos(tmp_path_factory.mktemp("bad"))


@pytest.fixture(scope="module")
def huge(tmp_path_factory):
    return huge_photo(plain_photo(), tmp_path_factory.mktemp("huge"))


def distance(image, twin):
    return np.abs(np.asarray(image, float) - np.asarray(twin, float)).mean()


@pytest.mark.parametrize("given_as", [lambda path: path, str, lambda path: path.read_bytes(), Image.open])
def test_each_odd_file_gives_its_plain_twin(odd, given_as):
    distances = {}
    for name, (path, twin) in odd.items():
        image = load_photo(given_as(path))
        assert (image.mode, image.size) == ("RGB", twin.size), name
        distances[name] = distance(image, twin)
    assert {name: value for name, value in distances.items() if value > 2} == {}


def test_shrinking_keeps_each_odd_file_upright_and_true(odd):
    for name, (path, twin) in odd.items():
        image = load_photo(path, min_side=32)
        assert image.size == (48, 32), name
        assert distance(image, twin.reduce(2)) < 3, name


def test_the_wide_gamut_file_is_wrong_without_its_profile(odd):
    path, twin = odd["wide-gamut.png"]
    with Image.open(path) as raw:
        assert distance(raw, twin) > 5


def test_loading_twice_turns_once_and_leaves_the_callers_image_alone(odd):
    path, twin = odd["orientation-6.jpg"]
    with Image.open(path) as source:
        once = load_photo(source)
        assert source.size == twin.size[::-1]
        assert source.getexif()[0x0112] == 6
    assert once.info == {"whole_size": twin.size}
    assert not once.getexif()
    assert load_photo(once).tobytes() == once.tobytes()


def test_a_50_megapixel_photo_is_read_small(huge):
    path, twin = huge
    image = load_photo(path, min_side=224)
    assert 224 <= min(image.size) < 448
    assert distance(image.resize(twin.size), twin) < 2


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}, {"subsampling": 0}])
@pytest.mark.parametrize("min_side", [None, 16])
def test_a_jpeg_may_lack_its_end_marker_but_no_more(options, min_side):
    plain_photo().convert("RGB").save(file := io.BytesIO(), "JPEG", quality=95, **options)
    whole = file.getvalue()
    for missing in (1, 2):
        assert load_photo(whole[:-missing], min_side).tobytes() == load_photo(whole, min_side).tobytes()
    with pytest.raises(PhotoError, match="cut short"):
        load_photo(whole[: whole.index(b"\xff\xda") + 40], min_side)


@pytest.mark.parametrize("size", [(1, 1), (1, 500), (500, 1)])
def test_a_one_pixel_side(tmp_path, size):
    Image.new("RGB", size, "red").save(tmp_path / "thin.jpg")
    assert load_photo(tmp_path / "thin.jpg", min_side=224).size == size


def test_each_bad_file_names_its_cause(bad):
    for path, words in bad.values():
        with pytest.raises(PhotoError, match=words):
            load_photo(path)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("missing.jpg", "no such file"),
        (".", "folder"),
        ("http://photos.invalid/a.jpg", "not fetched"),
        (7, "found int"),
    ],
)
def test_what_is_not_a_file_names_its_cause(source, words):
    with pytest.raises(PhotoError, match=words):
        load_photo(source)


@pytest.mark.filterwarnings("ignore::UserWarning")
@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.data())
def test_a_damaged_file_is_read_or_refused_but_never_crashes(odd, data):
    content = bytearray(odd[data.draw(st.sampled_from(sorted(odd)))][0].read_bytes())
    for _ in range(3):
        content[data.draw(st.integers(0, min(300, len(content) - 1)))] = data.draw(st.integers(0, 255))
    try:
        assert load_photo(bytes(content), min_side=32).mode == "RGB"
    except PhotoError as error:
        assert str(error)


def test_threads_leave_the_warning_filters_alone(odd):
    before = list(warnings.filters)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(load_photo, [path for path, _ in odd.values()] * 10))
    assert warnings.filters == before


UNDER_A_CAP = """
import importlib, json, resource, sys
photos = vars(importlib.import_module(sys.argv[1]))
cap = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize() + 2 * 10**9
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for path in sys.argv[2:]:
    try:
        print(json.dumps(photos["load_photo"](path, 224).size))
    except photos["PhotoError"] as error:
        print(json.dumps(str(error)))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the cap is set through /proc and RLIMIT_AS")
def test_under_a_cap_of_2_gb_of_extra_memory(bad, huge, tmp_path):
    largest = tmp_path / "largest.png"
    Image.new("LA", (12_000, photos.MAX_PIXELS // 12_000)).save(largest, compress_level=1)
    paths = [huge[0], largest, *(path for path, _ in bad.values())]
    run = subprocess.run([sys.executable, "-c", UNDER_A_CAP, photos.__name__, *paths], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    first, second, *messages = map(json.loads, run.stdout.splitlines())
    assert 224 <= min(first) < 448
    assert 224 <= min(second) < 448
    for message, (_, words) in zip(messages, bad.values(), strict=True):
        assert words in message


@pytest.mark.skipif(sys.platform != "linux", reason="the cap is set through /proc and RLIMIT_AS")
def test_a_200_megapixel_jpeg_needs_under_100_mb(tmp_path):
    Image.new("L", (16_320, 12_240), 90).save(path := tmp_path / "phone.jpg")
    code = UNDER_A_CAP.replace("2 * 10**9", "10**8")
    run = subprocess.run([sys.executable, "-c", code, photos.__name__, path], capture_output=True, text=True)
    assert json.loads(run.stdout) == [340, 255], run.stderr
    whole = load_photo(path)
    assert (whole.size, whole.info["whole_size"], whole.getpixel((9, 9))) == ((8160, 6120), (16_320, 12_240), (90,) * 3)
