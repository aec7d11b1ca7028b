"""Measures each ratio of docs/performance.md. `benches/run` prepares what this needs."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from statistics import median
from typing import Any

from measure import ENVIRONMENT, Usage, measure, side_by_side

ROOT = Path(__file__).resolve().parent.parent
TODAY = str(ROOT / "target/bench/today")
EARLIER = str(ROOT / "target/bench/earlier")
INSPECTOR = str(ROOT / "target/bench/node_modules/.bin/plugin-inspector")
CARGO_OPTIONS = ["--quiet", "--offline", "--profile", "dev", "--config", "benches/optimised.toml"]
ROUNDS = int(os.environ.get("ROUNDS", "3"))
# More than there are groups, so that each shard has at most one.
SHARDS = 100
FUZZ_SECONDS = 100
MEMORY_LIMIT_MEGABYTES = 200

# What is measured, beside what, and the ratio.
Row = tuple[str, str, float]


def read_json(file: Path) -> Any:
    return json.loads(file.read_text(encoding="utf-8"))


def default_run(program: str, target: str, *more: str) -> list[str]:
    return [program, "run", target, "--jobs", "1", *more]


def processor_row(work: str, ours: Usage, beside: str, theirs: Usage) -> Row:
    first, second = ours.processor_seconds, theirs.processor_seconds
    return f"{work}: {first:.1f} s", f"{beside}: {second:.1f} s", first / second


def engine_share(usage: Usage) -> Row:
    whole = usage.processor_seconds
    theirs = whole - usage.own_processor_seconds
    return f"Of that, in the plugin's processes: {theirs:.1f} s", f"All: {whole:.1f} s", theirs / whole


def median_pair(first: list[str], second: list[str], folder: Path) -> list[Usage]:
    pairs = [side_by_side((first, folder), (second, folder)) for _ in range(ROUNDS)]
    return sorted(pairs, key=lambda it: it[0].processor_seconds / it[1].processor_seconds)[ROUNDS // 2]


def owning(folder: Path) -> Iterator[Row]:
    ours = default_run(TODAY, "builtin:owning", "--report", "json=report.json")
    today, earlier = median_pair(ours, default_run(EARLIER, "builtin:owning"), folder)
    yield processor_row("A default run of `owning`", today, "Commit 918cad5", earlier)
    yield engine_share(today)
    quick = measure(default_run(TODAY, "builtin:owning", "--quick"), folder)
    yield processor_row("`run --quick` on `owning`", quick, "A default run", today)
    yield longest_group("`owning`", read_json(folder / "report.json"))

    shutil.copytree(ROOT / "harness/engines/owning", folder / "owning")
    inspect = [INSPECTOR, "inspect", "--no-openclaw", "--runtime", "--mock-sdk", "--allow-execute"]
    yield processor_row("`run --quick` on `owning`", quick, "plugin-inspector", measure(inspect, folder / "owning"))


@cache
def groups() -> list[set[str]]:
    """Returns the names in each group of built-in scenarios. A report shows them only for a shard."""
    found: list[set[str]] = []
    with tempfile.TemporaryDirectory() as folder:
        while not found or found[-1]:
            more = ["--host", "2026.9", "--shard", f"{len(found) + 1}/{SHARDS}", "--report", "json=group.json"]
            measure(default_run(TODAY, "builtin:legacy", *more), Path(folder))
            found.append({it["name"] for it in read_json(Path(folder) / "group.json")["scenarios"]})
    return found


def longest_group(name: str, report: Any) -> Row:
    seconds = {it["name"]: it["seconds"] for it in report["scenarios"] if it["host"] == "2026.9"}
    longest, whole = max(sum(seconds.get(it, 0) for it in names) for names in groups()), report["seconds"]
    return f"The longest group on {name}: {longest:.1f} s", f"The whole run: {whole:.1f} s", longest / whole


def memory(folder: Path) -> Iterator[Row]:
    suites = [f"--suite={it}" for it in [*os.listdir(ROOT / "suites"), "generated"]]
    traced = ["--trace", "--format", "json", *suites]
    for name, more in [("a default run of `owning`", []), ("`--trace --format json` on every suite", traced)]:
        used = measure([TODAY, "run", "builtin:owning", *more], folder).megabytes
        work = f"ctxcheck's own memory in {name}: {used:.0f} MB"
        yield work, f"{MEMORY_LIMIT_MEGABYTES} MB", used / MEMORY_LIMIT_MEGABYTES


def plugin(folder: Path) -> Iterator[Row]:
    if "PLUGIN" not in os.environ:
        return
    target, ours, theirs = os.environ["PLUGIN"], folder / "today", folder / "earlier"
    name, baseline = Path(target).name, ["--baseline", "baseline.toml"]
    # The earlier release writes a baseline only by a whole run of its own.
    today, earlier = side_by_side(
        (default_run(TODAY, target, "--report", "json=report.json"), ours),
        ([EARLIER, "baseline", target, "--jobs", "1", *baseline], theirs),
    )
    report = read_json(ours / "report.json")
    yield processor_row(f"A default run of {name}", today, "Commit 918cad5", earlier)

    errors = tuple(f"found {it['rule']}:" for it in report["findings"] if it["level"] == "error")
    first, whole = next(at for at, line in today.lines if line.startswith(errors)), earlier.wall_seconds
    yield f"Its first confirmed error: {first:.1f} s", f"The whole run at 918cad5: {whole:.0f} s", first / whole
    yield longest_group(name, report)

    measure([TODAY, "baseline", target, "--from", "report.json", *baseline], ours)
    known, earlier = side_by_side(
        (default_run(TODAY, target, *baseline), ours), (default_run(EARLIER, target, *baseline), theirs)
    )
    yield processor_row("The same run with a baseline", known, "Commit 918cad5", earlier)
    yield engine_share(known)
    quick, known_quick = side_by_side(*((default_run(TODAY, target, "--quick", *it), ours) for it in [[], baseline]))
    yield processor_row(f"`run --quick` on {name}", quick, "A default run", today)
    yield processor_row("The same with a baseline", known_quick, "A default run with it", known)
    yield from fuzzed_turns(target, baseline, ours, theirs)


def fuzzed_turns(target: str, baseline: list[str], ours: Path, theirs: Path) -> Iterator[Row]:
    fuzz = ["fuzz", target, "--time", f"{FUZZ_SECONDS}s", "--seed", "1", "--jobs", "1", "--host", "2026.9"]
    fuzz += [*baseline, "--report", "json=fuzz.json"]
    usages = side_by_side(([TODAY, *fuzz], ours), ([EARLIER, *fuzz], theirs))
    today, earlier = (
        read_json(folder / "fuzz.json")["campaign"]["turns"] * FUZZ_SECONDS / usage.wall_seconds
        for usage, folder in zip(usages, [ours, theirs])
    )
    work = f"Turns fuzzed in {FUZZ_SECONDS} s, with a baseline: {today:.0f}"
    yield work, f"Commit 918cad5: {earlier:.0f}", today / earlier
    yield engine_share(usages[0])


def criterion(group: str, *names: str) -> list[float]:
    """Runs a group of benches/host.rs, and gives the median milliseconds of each name."""
    command = ["cargo", "bench", *CARGO_OPTIONS, "--bench", "host", "--", group]
    subprocess.run(command, cwd=ROOT, env=ENVIRONMENT, check=True)
    files = [ROOT / "target/criterion" / group / name / "new/estimates.json" for name in names]
    return [read_json(file)["median"]["point_estimate"] / 1e6 for file in files]


def turn(_: Path) -> Iterator[Row]:
    modelled, real = (millis / 10 for millis in criterion("ten-turns", "modelled", "real"))
    yield f"A real turn: {real:.0f} ms", f"A modelled turn: {modelled:.2f} ms", real / modelled


def history(_: Path) -> Iterator[Row]:
    # criterion times one after the other, so a change of load can meet only one.
    pairs = [criterion("history", "2000", "20000") for _round in range(ROUNDS)]
    short, long = (median(times) for times in zip(*pairs))
    yield f"A history of 20,000 messages: {long:.0f} ms", f"2,000: {short:.0f} ms", long / short


PARTS: dict[str, Callable[[Path], Iterator[Row]]] = {
    part.__name__: part for part in [owning, memory, plugin, turn, history]
}


def main(names: list[str]) -> None:
    if unknown := set(names) - set(PARTS):
        sys.exit(f"there is no part {unknown.pop()!r}; the parts are {', '.join(PARTS)}")
    for name in names or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            for work, beside, ratio in PARTS[name](Path(folder)):
                print(f"| {work} | {beside} | {ratio:.3g} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
