import csv
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dishlens.errors import DishLensError
from dishlens.tables import read_rows

KNOWN = ["id", "dish_name", "ingredients"]
ROWS = [{"id": "007", "dish_name": "Phở, bò", "note": None}, {"id": "8", "dish_name": "麻婆豆腐", "note": "hot"}]


def read(tmp_path, name, content):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(read_rows(tmp_path / name, KNOWN))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("plain.csv", 'id,dish_name,note\n007,"Phở, bò",\n8,麻婆豆腐,hot'),
        ("EXCEL.CSV", "\ufeffID;Dish Name;Note\r\n007;Phở, bò;\r\n;;\r\n\r\n8;麻婆豆腐;hot\r\n"),
        ("sep.csv", "sep=|\nid|dish-name|note\n007|Phở, bò|\n8|麻婆豆腐|hot\n"),
        ("title.csv", "Ingredients;;\nby Ana, May\n\nid;dish name;note\n007;Phở, bò;\n8;麻婆豆腐;hot\n"),
        ("padded.csv", ' id , dish_name , note,,\n 007 , "Phở, bò", ,,\n8 , 麻婆豆腐 ,hot,,\n'),
        ("quoted.csv", '"id";"dish_name";"note"\n"007";"Phở, bò";""\n"8";"麻婆豆腐";"hot"\n'),
        ("joined.tsv", "id\tdish_name\tnote\r007\tPhở, bò\t\rid\tdish_name\tnote\r8\t麻婆豆腐\thot\r"),
        ("lines.jsonl", "\ufeff" + "\r\n\r\n".join(map(json.dumps, ROWS))),
        ("lines.json", "\n".join(map(json.dumps, ROWS))),
        ("list.json", json.dumps(ROWS)),
        ("wrapped.json", json.dumps({"id": "my book", "recipes": ROWS})),
        ("keyed.json", json.dumps({row["id"]: {"Dish Name": row["dish_name"], "note": row["note"]} for row in ROWS})),
    ],
)
def test_every_form_gives_the_same_rows(tmp_path, name, content):
    assert read(tmp_path, name, content) == ROWS


def test_parquet(tmp_path):
    pq.write_table(pa.Table.from_pylist(ROWS).rename_columns(["ID", "Dish Name", "note"]), tmp_path / "a.parquet")
    assert list(read_rows(tmp_path / "a.parquet", KNOWN)) == ROWS


def test_a_workbook_gives_the_rows_of_each_sheet_that_is_a_table(tmp_path, caplog):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Read me first"])
    for name, row in (("Vietnam", ["007", "Phở, bò"]), ("China", [8.0, "麻婆豆腐", "hot"]), ("Old", [9, "Soup"])):
        sheet = workbook.create_sheet(name)
        for cells in (["My dishes"], [], ["ID", "Dish name (required)", "note"], row):
            sheet.append(cells)
    workbook["Old"].sheet_state = "hidden"
    workbook.save(tmp_path / "a.xlsx")
    assert list(read_rows(tmp_path / "a.xlsx", KNOWN)) == ROWS
    assert "'Sheet' was not read" in caplog.text and "'Old' was not read" in caplog.text


def test_one_recipe_is_not_mistaken_for_its_list_of_ingredients(tmp_path):
    recipe = {"dish_name": "Tea", "ingredients": [{"id": 1, "text": "water"}]}
    assert read(tmp_path, "one.json", json.dumps(recipe)) == [recipe]


def test_unknown_and_unnamed_columns_are_kept(tmp_path):
    assert read(tmp_path, "a.csv", "Menu\n;plat;व्यंजन\n0;a;b\n") == [{"column_1": "0", "plat": "a", "व्यंजन": "b"}]


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.csv", "Menu\nid,dish_name\n1,a\n2,b,c\n", "line 4: expected 2 cells"),
        ("a.csv", 'id,dish_name\n1,"a\nb"\n2\n', "line 4: expected 2 cells"),
        ("a.csv", "\nid,Dish name,dish_name\n", "line 2: two columns are named 'dish_name'"),
        ("a.csv", 'id,dish_name\n1,"a\n2,b\n', "line 2.*quote"),
        ("a.csv", "id,dish_name\n1,crème\n".encode("cp1252"), "Save it as UTF-8"),
        ("a.csv", "id,dish_name\n".encode("utf-16"), "Save it as UTF-8"),
        ("a.csv", "id,dish_name\n".encode("utf-16-le"), "Save it as UTF-8"),
        ("a.jsonl", '{"id": 1}\n{"id": \n', "line 2"),
        ("a.jsonl", "[1]\n", "expected an object"),
        ("a.json", '[{"id": 1},', "not valid JSON"),
        ("a.json", '{"a": [{"id": 1}], "b": [{"id": 2}]}', "expected one list"),
        ("a.parquet", "text", "not a readable parquet"),
        ("a.xlsx", "PK", "not a readable Excel workbook"),
        ("a.xls", "PK", "as .xlsx"),
    ],
)
def test_a_bad_table_names_its_cause(tmp_path, name, content, words):
    with pytest.raises(DishLensError, match=words):
        read(tmp_path, name, content)


CELLS = st.text(st.sampled_from('ab,;|\t"\n é'), max_size=8).map(lambda text: f"x{text}x")


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(CELLS, CELLS), max_size=4), st.sampled_from(",;\t"))
def test_what_a_csv_writer_wrote_is_read_back(tmp_path_factory, rows, delimiter):
    path = tmp_path_factory.getbasetemp() / "round-trip.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter).writerows([("id", "dish_name"), *rows])
    assert [tuple(row.values()) for row in read_rows(path, KNOWN)] == rows
