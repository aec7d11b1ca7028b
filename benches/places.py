"""Measures how often a finding's first candidate is in the function that a mutant edits.

Usage: places.py CTXCHECK MUTANT.toml...

It counts the mutants that are a wrong answer or a wrong branch: each edit is inside a function, and
the rule judges what a call returned. It also counts those whose findings are all shown as one.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import Any

HARNESS = Path(__file__).resolve().parent.parent / "harness"
HOMES = ["engines", "tests/plugins"]
ABOUT_ANSWERS = re.compile(
    r"(budget|cache|commit|compaction|history|messages|subagent)/|isolation/\w+-leak|lifecycle/turn-lost"
)
HEADER = re.compile(
    r" *(?:export |async |static |get |function\*? )*(?!(?:if|for|while|switch|catch|return)\b)#?\w+\(.*\) \{$"
)

Function = tuple[str, int]


def function_at(folder: Path, file: str, line: int) -> Function | None:
    """Returns the file and first line of the named function around a line. It reads the indentation."""
    lines = (folder / file).read_text(encoding="utf-8").splitlines()
    for start in range(min(line, len(lines)), 0, -1):
        header = lines[start - 1]
        end = " " * (len(header) - len(header.lstrip())) + "}"
        if HEADER.match(header) and not any(text.startswith(end) for text in lines[start : line - 1]):
            return file, start
    return None


def build(mutant: dict[str, Any], folder: Path) -> set[Function | None]:
    """Writes the mutant, and returns the functions that it edits."""
    base = next(path for home in HOMES if (path := HARNESS / home / mutant["base"]).is_dir())
    shutil.copytree(base, folder, dirs_exist_ok=True)
    for edit in mutant["edits"]:
        path = folder / edit["file"]
        path.write_text(path.read_text(encoding="utf-8").replace(edit["find"], "\0" + edit["replace"]), encoding="utf-8")
    edited: set[Function | None] = set()
    for file in {edit["file"] for edit in mutant["edits"]}:
        marked = (folder / file).read_text(encoding="utf-8")
        (folder / file).write_text(marked.replace("\0", ""), encoding="utf-8")
        lines = [number for number, text in enumerate(marked.splitlines(), start=1) if "\0" in text]
        edited |= {function_at(folder, file, line) for line in lines}
    return edited


def measure(ctxcheck: Path, path: Path) -> tuple[bool, bool, bool] | None:
    """Says whether the first candidate is right, whether any is, and whether the findings are one."""
    mutant = tomllib.loads(path.read_text(encoding="utf-8"))
    is_special = mutant["origin"] != "rules" or {"config", "advice", "packed"} & mutant.keys()
    is_plain = "scenario" in mutant and not is_special
    if not is_plain or not ABOUT_ANSWERS.match(mutant["rule"]) or not all("find" in it for it in mutant["edits"]):
        return None
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        edited = build(mutant, folder)
        if None in edited:
            return None
        options = [f"--host={mutant.get('host', '2026.9')}", f"--scenario={mutant['scenario']}", "--jobs=1"]
        ran = subprocess.run([ctxcheck, "run", ".", *options, "--format=json"], cwd=folder, capture_output=True, check=False)
        findings = [it for it in json.loads(ran.stdout)["findings"] if it["level"] != "advice"]
        finding = next(it for it in findings if it["rule"] == mutant["rule"])
        places = [finding["place"], *finding.get("candidates", [])]
        hits = [function_at(folder, it["path"], it["line"]) in edited for it in places]
    return hits[0], any(hits), sum(not it["follows_from"] for it in findings) == 1


if __name__ == "__main__":
    results = []
    for argument in sys.argv[2:]:
        if result := measure(Path(sys.argv[1]).resolve(), Path(argument)):
            results.append(result)
            print(Path(argument).stem, *result)
    for label, column in zip(["first candidate", "any candidate", "one finding"], zip(*results)):
        print(f"{label}: {sum(column)} of {len(column)} ({sum(column) / len(column):.0%})")
