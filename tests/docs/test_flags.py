"""The commands that the pages show exist, and take the flags shown."""

import re
from pathlib import Path

from tools import write_reference

ROOT = Path(__file__).parents[2]


def test_every_command_in_the_docs_takes_its_flags():
    commands = write_reference.commands()
    text = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md")).replace("\\\n", "")
    shown = re.findall(r"^ *(after-tf(?:-pipeline)? \w+)([^#\n]*)", text, flags=re.MULTILINE)
    unknown = [
        (name, flag)
        for name, rest in shown
        for flag in re.findall(r" --(\w+)", rest)
        if not {flag, flag.removeprefix("no")} & set(commands[name].options)
    ]
    assert shown and unknown == []
