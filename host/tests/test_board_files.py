import copy
import random

import pytest

from phantommap.maps.board import (
    BUILT_IN,
    Board,
    BoardError,
    board_text,
    built_in_names,
    load_board,
    socket_board,
)

HYBRID = (BUILT_IN / "hybrid-3x5.toml").read_text()


def load_text(tmp_path, text, encoding="utf-8"):
    (tmp_path / "lab.toml").write_text(text, encoding)
    return load_board(tmp_path / "lab.toml")


@pytest.mark.parametrize("name", built_in_names())
def test_a_built_in_board_survives_being_saved(name, tmp_path):
    board = load_board(name)
    assert load_text(tmp_path, board_text(board)) == board
    assert "NOT clinically validated" in (BUILT_IN / f"{name}.toml").read_text()


def test_the_hash_follows_geometry_and_wiring_alone(tmp_path):
    def hash_with(old, new):
        assert old in HYBRID
        return load_text(tmp_path, HYBRID.replace(old, new), "utf-8-sig").hash

    same = load_board("hybrid-3x5").hash
    assert hash_with("default_level = 200", "default_level = 150") == same
    assert hash_with('source = "fsr"', 'source = "ability-hand"') == same
    assert hash_with("[100, 100]", "[100.0, 100.0]") == same
    assert hash_with('"pressure"', '"Pressure"') == same
    assert hash_with("[20, 30]", "[20, 31]") != same
    assert hash_with("[0, 1, 2,", "[1, 0, 2,") != same


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("watchdog_ms = 250", "watchdog = 250", "limits: unknown key `watchdog`"),
        (
            "watchdog_ms = 250",
            "watchdog_ms = 5000",
            "limits.watchdog_ms: expected a whole number <=",
        ),
        ("led = 25", 'led = "25"', "pins.led: expected a whole number, got text"),
        ("led = 25", "led = 14", "pins.arm_button and pins.led are both GP14"),
        ("led = 25", "", "pins: missing key `led`"),
        ("led = 25", "led 25", "line 17"),
        ("scl_pin = 5", "scl_pin = 3", "not such a pair"),
        ("0x41", "0x40", "same address"),
        ("[0, 1, 2,", "[0, 0, 2,", "actuator 0 needs one pressure channel, and has 2"),
        ("13, 14]", "13, 15]", "count from 0"),
        ("[20, 30]", "[8, 30]", "overlap"),
        ("[20, 30]", "[nan, 30]", "array.pitch_mm"),
        ("[3, 5]", "[5, 3]", "does not fit"),
        ("budget_ma = 8000", "budget_ma = 1000", "at least 1550"),
        ("divider_ohms = 3300", "divider_ohms = 100_000", "short circuit"),
        ('kind = "socket"', 'kind = "matrix"', "a matrix cannot have"),
        ("format = 1", "format = 2", "format"),
    ],
)
def test_a_mistake_is_named_with_its_file(tmp_path, old, new, message):
    with pytest.raises(BoardError, match=r"lab\.toml") as error:
        load_text(tmp_path, HYBRID.replace(old, new))
    assert message in str(error.value)


def test_files_that_are_no_board_file_are_refused(tmp_path):
    with pytest.raises(BoardError, match="servo-4x6"):
        load_board("servo")
    for text, encoding, message in (
        (HYBRID, "utf-16", "UTF-8"),
        ("a = " + "[" * 50_000, "utf-8", "too deeply"),
        ("#" * 200_000, "utf-8", "100 kB"),
    ):
        with pytest.raises(BoardError, match=message):
            load_text(tmp_path, text, encoding)


@pytest.mark.parametrize("name", ["hybrid-3x5", "dense"])
def test_any_changed_value_gives_a_board_or_a_board_error(name):
    chance, original, refused = random.Random(0), load_board(name).document, 0
    for _ in range(1000):
        table = document = copy.deepcopy(original)
        while isinstance(table[key := chance.choice(list(table))], dict) and chance.random() < 0.9:
            table = table[key]
        table[key] = chance.choice(
            [None, -1, 0, 3, 10**30, 1.5, "x", [], [1, 1], [[1, 1]], {}, True]
        )
        try:
            Board(document)
        except BoardError:
            refused += 1
    assert 800 < refused < 1000


def test_a_laid_out_socket_gets_enough_chips():
    centres_mm = [(10 + 14 * (n % 8), 10 + 14 * (n // 8)) for n in range(32)]
    board = socket_board("ada", centres_mm, (10, 10), (120, 70), ["pressure", "vibration"])
    assert [chip["address"] for chip in board.document["chips"]] == [0x40, 0x41, 0x42, 0x43]
    assert (board.shape, board.contact(9)) == ((1, 32), (24, 24, 10, 10))
    with pytest.raises(BoardError, match="actuators 0 and 1 overlap"):
        socket_board("ada", [(10, 10), (15, 10)], (10, 10), (50, 50), ["pressure"])
