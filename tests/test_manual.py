"""The manual's examples, run as a reader would run them."""

import re
import shlex
import shutil

import pytest
from support import ROOT

import hopwire as hw
from hopwire.design.schema import DesignFile

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MARKS = {"first-board.md": pytest.mark.slow}
RELEASED = sorted((ROOT / "tests" / "released" / "manual-0.1.0").glob("*.md"))


def examples(page):
    return re.findall(r"(?ms)^```(python|console|toml)\n(.*?)^```", page.read_text())


@pytest.mark.parametrize(
    "page",
    [
        *(
            pytest.param(page, id=page.name, marks=MARKS.get(page.name, ()))
            for page in PAGES
            if examples(page)
        ),
        *(pytest.param(page, id=f"0.1.0 {page.name}", marks=pytest.mark.slow) for page in RELEASED),
    ],
)
def test_examples(page, hopwire, write, tmp_path):
    for folder in ("circuits", "spice_models"):
        if (ROOT / folder).exists():
            shutil.copytree(ROOT / folder, tmp_path / folder)
    names = {}
    for language, text in examples(page):
        if language == "python":
            exec(text, names)
        elif language == "toml":
            hw.load(write("example.toml", text))
        else:
            for command in text.split("$ hopwire ")[1:]:
                line, *expected = command.splitlines()
                outcome = hopwire(*shlex.split(line))
                assert outcome.code == 0, outcome.err
                assert set(expected) <= set(outcome.out.splitlines()), outcome.out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target in re.findall(r"\]\(([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target


def test_every_key_is_in_the_reference():
    page = (ROOT / "docs" / "design-file.md").read_text()
    sections = DesignFile.model_json_schema(mode="serialization")["$defs"].values()
    keys = {key for section in sections for key in section.get("properties", ())}
    assert {
        key for key in keys | set(hw.Processors.model_fields) if f"`{key}`" not in page
    } == set()
