"""The API reference is current and complete, and its examples run."""

import doctest
import re
import runpy
import shutil

import pytest
from support import ROOT

import hopwire as hw

PAGE = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")


def test_the_page_is_what_the_docstrings_give():
    """If not, run `make api`."""
    assert runpy.run_path(str(ROOT / "docs" / "generate_api.py"))["page"]() == PAGE


def test_every_public_name_has_an_entry():
    assert set(hw.__all__) <= set(re.findall(r"(?m)^### (\w+)$", PAGE))


@pytest.mark.slow
def test_the_examples_run(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "circuits", tmp_path / "circuits")
    monkeypatch.chdir(tmp_path)
    start = {}
    exec(re.search(r"(?s)```python\n(.*?)```", PAGE)[1], start)
    runner = doctest.DocTestRunner()
    for example in re.finditer(r"(?s)```pycon\n(.*?) *```", PAGE):
        line = PAGE.count("\n", 0, example.start(1))
        runner.run(doctest.DocTestParser().get_doctest(example[1], start, "", "api.md", line))
    assert (runner.failures, runner.tries > 30) == (0, True)
