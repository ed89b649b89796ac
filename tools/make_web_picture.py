"""Photographs the browser demo for docs/web.png, late in a session."""

from io import BytesIO
from pathlib import Path

from PIL import Image
from web_session import operator_page, settled

from phantommap.maps.fingers import FINGERS, NAMES

ANSWERS = 90


def main() -> None:
    with operator_page("demo", 1366, 745) as page:
        for _ in range(ANSWERS):
            settled(page, "question")
            said, turn = page.inner_text("#says"), page.get_attribute("body", "data-turn")
            page.keyboard.press(next((str(f) for f in FINGERS if NAMES[f] in said), "s"))
            page.wait_for_selector(f"body:not([data-turn='{turn}'])")
        settled(page, "question")
        page.get_by_text(f"paper's method, {ANSWERS} answers").wait_for()
        picture = Image.open(BytesIO(page.screenshot())).convert("RGB")
    picture.save(Path(__file__).parents[1] / "docs" / "web.png", optimize=True)


if __name__ == "__main__":
    main()
