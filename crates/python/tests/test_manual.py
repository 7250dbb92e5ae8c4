"""The manual's examples, in order."""

import pathlib
import re

PAGE = pathlib.Path(__file__).parents[3] / "docs/python.md"


def test_the_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples, names = re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL), {}
    assert len(examples) > 3
    for example in examples:
        exec(example, names)
