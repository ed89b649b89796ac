import pytest

from phantommap.errors import PhantomMapError
from phantommap.fitting.keep_out import parse_area, read_areas
from phantommap.maps.geometry import Patch

AREAS = [Patch(30, 60.5, 20, 10), Patch(-5, 10, 12, 12)]


@pytest.mark.parametrize(
    "text", ["30,60.5,20,10", "30, 60.5, 20x10 mm", "30;60,5;20;10", "(30 60.5 20×10)"]
)
def test_an_area_as_typed(text):
    assert parse_area(text) == AREAS[0]


def test_a_round_area_is_kept_out_whole():
    assert parse_area("-5,10,12") == AREAS[1]


@pytest.mark.parametrize("text", ["", "30,60", "1,2,3,4,5", "1,2,0", "1,2,nan", "1,2,1e9", "scar"])
def test_what_is_no_area_is_refused(text):
    with pytest.raises(PhantomMapError, match="X,Y,WIDTH,HEIGHT"):
        parse_area(text)


@pytest.mark.parametrize(
    "text",
    [
        "x_mm,y_mm,width_mm,height_mm\n30,60.5,20,10\n-5,10,12,12\n",
        "\ufeffScars of P01\r\n\r\nWhat;X (mm);Y (mm);Width;Height;Diameter\r\n"
        "graft;30;60,5;20 mm;10\r\n;;;\r\nneuroma;-5;10;;;12\r\n",
        "height cm\twidth cm\ty cm\tx cm\n1\t2\t6.05\t3\n1.2\t1.2\t1\t-0.5\n",
    ],
)
def test_a_file_as_typed(tmp_path, text):
    path = tmp_path / "scars.csv"
    path.write_text(text, encoding="utf-8")
    assert read_areas(path) == AREAS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("30,60,20,10\n", "no column headed"),
        ("x,y,width,height\n30,60,20,10\n30,60,20\n", "Line 3 .* height_mm is empty"),
        ("x,y,width,height\n30,sixty,20,10\n", "Line 2 .*sixty"),
        ("x,y,width,height\n30,60,5,20,10\n", "Line 2 .* under no heading"),
        ("x,y,diameter\n30,60,-4\n", "Line 2 .* above 0"),
    ],
)
def test_no_line_is_passed_over(tmp_path, text, message):
    path = tmp_path / "scars.csv"
    path.write_text(text)
    with pytest.raises(PhantomMapError, match=message):
        read_areas(path)


def test_a_totals_row_is_no_area(tmp_path):
    path = tmp_path / "areas.csv"
    path.write_text("what,x_mm,y_mm,diameter_mm\nscar,30,60,10\ngraft,20,10,8\nTotal:,50,70,18\n")
    assert [area.x_mm for area in read_areas(path)] == [30, 20]
