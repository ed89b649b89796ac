"""Writes the tables of docs/protocol.md and docs/safety.md, from the protocol and the guards."""

import ast
import inspect
import itertools
import sys
from collections.abc import Iterable, Iterator, Sequence
from types import ModuleType

import click
from remove_guards import ROOT, read_guards

from phantommap_protocol import codes, messages, profile
from phantommap_protocol.fields import Fields

MARK = "<!-- The rest is written by tools/make_firmware_docs.py. -->\n"
TYPES = {"B": "u8", "H": "u16", "I": "u32", "s": "bytes"}


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def described(body: list[ast.stmt]) -> Iterator[tuple[str, str]]:
    """Each name that is assigned and then described by a string, which costs the Pico no memory."""
    for statement, after in itertools.pairwise(body):
        match statement, after:
            case ast.Assign([ast.Name(name)]), ast.Expr(ast.Constant(str(text))):
                yield name, " ".join(text.split())


def parse(module: ModuleType) -> list[ast.stmt]:
    return ast.parse(inspect.getsource(module)).body


def show(fields: Fields | None) -> str:
    if fields is None:
        return "never sent"
    parts = []
    for name, code in zip(fields.names, fields.codes, strict=True):
        count = f"{code[:-1]} " if code[:-1] else ""
        parts.append(f"`{name}` " + ("the rest" if code == "*" else count + TYPES[code[-1]]))
    return ", ".join(parts) or "empty"


def protocol_sections() -> Iterator[str]:
    yield f"## Messages\n\nThis is version {messages.VERSION} of the protocol."
    for name, text in described(parse(messages)):
        if isinstance(message := getattr(messages, name), messages.Message):
            yield f"### {message.kind}: {name}\n\n{text}"
            yield f"- Request: {show(message.request)}\n- Reply: {show(message.reply)}"
    yield "## Records"
    rows = [
        (f"`{name}`", show(fields), text)
        for module in (messages, profile)
        for name, text in described(parse(module))
        if isinstance(fields := getattr(module, name), Fields)
    ]
    yield table(("Record", "Fields", "Use"), rows)
    yield "## Codes"
    for node in parse(codes):
        if isinstance(node, ast.ClassDef):
            yield f"### {node.name}\n\n{ast.get_docstring(node)}"
            numbers = getattr(codes, node.name)
            meanings = [(getattr(numbers, n), f"`{n}`", text) for n, text in described(node.body)]
            yield table(("Code", "Name", "Meaning"), meanings)


def safety_sections() -> Iterator[str]:
    for rule, guards in itertools.groupby(read_guards(), lambda guard: guard.rule):
        yield f"### {rule}"
        rows = [
            (g.hazard, f"{g.guard} ([code](../{g.path}))", f"[`{g.test}`](../{g.test_path})")
            for g in guards
        ]
        yield table(("Hazard", "Guard", "Test"), rows)


@click.command(help=__doc__)
@click.option("--check", is_flag=True, help="Change nothing, and fail if a page is out of date.")
def main(check: bool) -> None:
    for name, sections in ("protocol.md", protocol_sections()), ("safety.md", safety_sections()):
        page = ROOT / "docs" / name
        present = page.read_text(encoding="utf-8")
        wanted = present[: present.index(MARK)] + MARK + "\n" + "\n\n".join(sections) + "\n"
        if not check:
            page.write_text(wanted, encoding="utf-8")
        elif present != wanted:
            sys.exit(f"docs/{name} is out of date. Run `python tools/make_firmware_docs.py`.")


if __name__ == "__main__":
    main()
