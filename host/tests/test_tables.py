import zipfile

import openpyxl
import pytest

from phantommap.errors import PhantomMapError
from phantommap.maps import tables
from phantommap.maps.tables import read_rows, to_number


def rows_of(tmp_path, content, name="table.csv"):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_rows(path)


@pytest.mark.parametrize("separator", [",", ";", "\t", "|", " ", ", ", " ; "])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_separators_and_line_ends(tmp_path, separator, newline):
    text = newline.join(["1", "", "2.5"]).replace("1", f"0{separator}1") + f"{separator}-3"
    assert rows_of(tmp_path, text) == [(1, ["0", "1"]), (3, ["2.5", "-3"])]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings(tmp_path, encoding):
    text = "Müller, visit 3, left, 2027\r\nx;y\r\n1,5;2,5\r\n;\r\n3,5;4,5;;\r\n"
    assert rows_of(tmp_path, text.encode(encoding))[1:] == [
        (2, ["x", "y"]),
        (3, ["1,5", "2,5"]),
        (5, ["3,5", "4,5"]),
    ]


def test_lines_are_counted_through_a_quoted_line_break(tmp_path):
    assert [row.line for row in rows_of(tmp_path, 'sep=,\n1,"a\nb"\n2,c\n')] == [2, 4]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (" \n,,\n", "a.csv", "is empty"),
        (b"\0\1\2\3", "a.csv", "not a text table"),
        ('1,2\n3,"4\n5,6\n', "a.csv", "Line 2 .* quotation mark"),
        ("1,2", "a.xlsx", "not an XLSX"),
        ("1,2", "a.xls", "cannot read .xls"),
        (b"1," * tables.MAX_CELLS + b"1,1", "a.csv", "too large"),
        (b"1\n" * (tables.MAX_ROWS + 1), "a.csv", "too large"),
    ],
    ids=range(7),
)
def test_refusals(tmp_path, content, name, message):
    with pytest.raises(PhantomMapError, match=message):
        rows_of(tmp_path, content, name)


def test_a_small_workbook_that_unpacks_to_a_huge_one_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", bytes(tables.MAX_BYTES + 1))
    with pytest.raises(PhantomMapError, match="too large"):
        read_rows(tmp_path / "a.xlsx")


def test_workbook_keeps_row_numbers_and_asks_which_sheet(tmp_path):
    book = openpyxl.Workbook()
    book.active["B3"], book.active["C3"] = 1.5, " ring "
    second = book.create_sheet("June")
    book.save(tmp_path / "a.xlsx")
    assert read_rows(tmp_path / "a.xlsx") == [(3, ["", "1.5", "ring"])]
    second["A1"] = 1
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(PhantomMapError, match=r"several sheets \(Sheet, June\)"):
        read_rows(tmp_path / "a.xlsx")


def test_numbers():
    assert [to_number(text) for text in ("1,5", "−2", "+.5", "1E+01")] == [1.5, -2, 0.5, 10]
    for text in "", "nan", "inf", "1e999", "1,234.5", "1_0", "2-3":
        assert to_number(text) is None
