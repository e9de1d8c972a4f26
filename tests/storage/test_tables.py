import csv

from hypothesis import example, given
from hypothesis import strategies as st

from sascf.storage.tables import read_csv, write_csv


@given(st.lists(st.text("'=+-@ \t\r\n,\"1a", max_size=5), min_size=2, max_size=4))
@example(["'=1+1", "a\r=1+1"])
def test_text_comes_back_unchanged(tmp_path_factory, cells):
    path = tmp_path_factory.mktemp("csv") / "a.csv"
    write_csv(path, cells, [cells])
    assert read_csv(path) == [cells]


def test_names_are_no_formulas_and_negative_numbers_stay_numbers(tmp_path):
    write_csv(tmp_path / "a.csv", ["=A1"], [["=1+1", "@SUM(A1)", "-2+3", "\t+A1", -2.5, "-1e-3", "'tis", None]])
    header, row = csv.reader((tmp_path / "a.csv").read_text().splitlines())
    assert header == ["'=A1"] and row == ["'=1+1", "'@SUM(A1)", "'-2+3", "'\t+A1", "-2.5", "-1e-3", "'tis", ""]
