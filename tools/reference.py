#!/usr/bin/env python3
"""Rewrites docs/reference.md from the built program's help, which comes from the declarations."""

import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs" / "reference.md"
PROGRAM = os.environ.get("RANVIER_CLI", str(ROOT / "build" / "app" / "ranvier-cli"))
HEAD = """# Reference

The options of each command, and the parameters that it takes through `--set`. The window's controls
have the same names. `tools/reference.py` writes this page from their declarations.
"""

Row = tuple[str, str]


def read_help(*command: str) -> str:
    return subprocess.check_output([PROGRAM, *command, "--help"], text=True)


def rows_of(text: str) -> list[Row]:
    return re.findall(r"^  ((?:-\w, )?[-\w.=]+) {2,}(\S.*)$", text, re.MULTILINE)


def table(rows: list[Row]) -> str:
    lines = [f"| `{name}` | {meaning.replace('|', chr(92) + '|')} |\n" for name, meaning in rows]
    return "\n| Name | Meaning |\n|---|---|\n" + "".join(lines) if rows else ""


def page() -> str:
    summaries = dict(rows_of(read_help()))
    helps = {command: read_help(command) for command in summaries}
    takers: dict[Row, list[str]] = {}
    for command, text in helps.items():
        for row in dict.fromkeys(rows_of(text)):
            takers.setdefault(row, []).append(command)

    parts = [HEAD]
    for command, text in helps.items():
        usage = f"{command} {text.splitlines()[1].partition('] ')[2]}"
        own = [row for row, commands in takers.items() if commands == [command]]
        parts.append(f"\n## {command}\n\n`ranvier-cli {usage}`\n\n{summaries[command]}.\n")
        parts.append(table(own))
    for group in dict.fromkeys(tuple(commands) for commands in takers.values()):
        if len(group) > 1:
            title = "every command" if len(group) == len(helps) else ", ".join(group)
            shared = [row for row, commands in takers.items() if tuple(commands) == group]
            parts.append(f"\n## Shared by {title}\n{table(shared)}")
    return "".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page())
