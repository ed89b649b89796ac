import datetime

import openpyxl
import pytest

from phantommap.errors import PhantomMapError
from phantommap.maps.spreadsheet import MAX_ANSWERS, read_answers

HEADER = "x_mm,y_mm,finger\n"
CLEAN = [(12.5, 30, (1,)), (-5, 40, ()), (20, 35, (3, 2))]


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "visit.csv").write_text(text, encoding="utf-8")
        return read_answers(tmp_path / "visit.csv")

    return read


def points(records):
    return [(*record.sites[0][:2], record.fingers) for record in records]


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "12.5,30,thumb\n-5,40,nothing\n20,35,middle+index\n",
        HEADER + '12.5,30,1.0\n-5,40,0\n20,35,"3, 2"',
        "P01, left arm\n\nX (mm);Y (mm);Finger(s)\n12,5;30;THUMB\n;;\n-5;40;None\n20;35;3,2\n",
        "No.\tFinger\ty\tx\tNote\n1\tD1\t30\t12.5\tsore\n2\tno\t40\t−5\n3\tlong & pointer\t35\t20",
        "x_cm,y in cm,digit\n1.25,3,1\n-0.5,4,0\n20 mm,3.5 cm,Middle finger and index finger\n",
        "x,y,finger\ncm,mm,\n1.25,30,1\nAfter the break\nx,y,finger\n-.5,40,0\n2,35,3/2\nSigned: A",
        ",x_mm,y_mm,finger\n,12.5,30,thumb,tingly\n,-5,40,nothing\n,20,35,3 2 palm\n",
    ],
)
def test_as_clinics_type_it(read, text):
    assert points(read(text)) == CLEAN


def test_workbook_with_a_cover_sheet(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = "Clinic record"
    sheet = book.create_sheet()
    for row in ["P01"], [], ["x_mm", "y_mm", "finger"], [12.5, 30, 1], [-5, 40, 0], [20, 35, "3+2"]:
        sheet.append(row)
    book.save(tmp_path / "visit.xlsx")
    assert points(read_answers(tmp_path / "visit.xlsx")) == CLEAN

    sheet.append([1, 1, datetime.date(2027, 2, 1)])  # what a spreadsheet makes of "1/2"
    book.save(tmp_path / "visit.xlsx")
    with pytest.raises(PhantomMapError, match=r"Line 7 .*2027-02-01"):
        read_answers(tmp_path / "visit.xlsx")


def test_answers_that_name_no_finger_are_told_apart(read):
    records = read(HEADER + "".join(f"1,1,{a}\n" for a in ("Palm", "stump", "0", "?", "PAIN")))
    assert [record.kind for record in records] == ["other", "stump", "nothing", "unsure", "pain"]


@pytest.mark.parametrize(
    "finger", ["6", "12", "2-4", "1.2", "-", "I", "thumb?", "ring pain", "0+1"]
)
def test_an_ambiguous_answer_is_refused_by_line_and_value(read, finger):
    with pytest.raises(PhantomMapError) as error:
        read(f"{HEADER}1,1,thumb\n\n2,2,{finger}\n")
    assert str(error.value).startswith("Line 4 ")
    assert f"'{finger}'. Type thumb" in str(error.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "1,1,\n", "Line 2 .* finger is empty"),
        (HEADER + "1,1,1\n,,ring\n", "Line 3 .* x_mm is empty"),
        (HEADER + "about 3,1,1\n", "Line 2 .* x_mm is 'about 3'"),
        (HEADER + "1,12000,1\n", "Line 2 .* y_mm is '12000'.* unit"),
        (HEADER + "12,5,3,thumb\n", "Line 2 .* 'thumb' is under no heading"),
        (HEADER + "1,1,1\n2,2,2\n3;3;3\n", "Line 4 .* '3;3;3'"),
        (HEADER, "nothing under its headings"),
        ("x_mm,y_mm,felt as\n1,1,1\n", "no column headed finger"),
        ("1,1,1\n2,2,2\n", "no column headed x_mm"),
        ("x,y,finger,digit\n1,1,1,2\n", "could both be finger"),
        ("x,y,finger,width_mm\n1,1,1,0\n", "width_mm is '0'"),
        ("x,y,finger,question_id\n1,1,1,7\n50,50,2,7\n", "Line 3 .* Line 2 has the same"),
        (HEADER + "1,1,1\n" * (MAX_ANSWERS + 1), "more than 5,000 answers"),
        (HEADER + "1,1,1\n" * 20_000, "more than the 20,000 rows"),
        ("x,y,finger\n1,3,1\n2,3,1\n6,7,2\n7,8,2\n9,1,0\n", "names no unit.* x_cm"),
    ],
    ids=range(15),
)
def test_refusals_name_the_cause(read, text, message):
    with pytest.raises(PhantomMapError, match=message):
        read(text)
