"""Measures each ratio of docs/performance.md. `benches/run` prepares what this needs."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parent.parent
CTXCHECK = str(ROOT / "target/release/ctxcheck")
INSPECTOR = str(ROOT / "target/peers/node_modules/.bin/plugin-inspector")
# Every rule runs. Findings of other families are dropped, so that none is replayed.
CHECK_IDLE = [CTXCHECK, "run", str(ROOT / "benches/engine"), "--rule", "messages"]
ROUNDS = int(os.environ.get("ROUNDS", "3"))
# Rounds of PBKDF2 in each assembly: a few milliseconds.
WORK = 5_000
# Node reads these certificates at every start, and ctxcheck would not pass them on.
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "NODE_EXTRA_CA_CERTS"}

# What is measured, beside what, and the ratio.
Row = tuple[str, str, float]


def start(command: list[str], folder: Path) -> "subprocess.Popen[bytes]":
    return subprocess.Popen(command, cwd=folder, env=ENVIRONMENT, stdout=subprocess.DEVNULL)


def finish(process: "subprocess.Popen[bytes]") -> None:
    if process.wait() != 0:
        sys.exit(f"{process.args!r} ended with {process.returncode}")


def seconds(commands: list[list[str]], folder: Path) -> list[float]:
    """The median wall time of each. They take turns, so that a change of load meets all."""
    times: list[list[float]] = [[] for _ in commands]
    for _ in range(ROUNDS):
        for command, taken in zip(commands, times):
            began = time.perf_counter()
            finish(start(command, folder))
            taken.append(time.perf_counter() - began)
    return [median(taken) for taken in times]


def megabytes_of(pid: int | str, field: str) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split(f"{field}:")[1].split()[0]) * 1024 / 1e6


def peak_megabytes(command: list[str], folder: Path) -> tuple[float, float]:
    """The highest resident memory of the process itself, and of its largest child."""

    def peak(pid: int | str) -> float:
        return megabytes_of(pid, "VmHWM")

    process, own, child = start(command, folder), 0.0, 0.0
    while process.poll() is None:
        # A process may end at any point of this.
        with suppress(OSError, IndexError):
            own = max(own, peak(process.pid))
            for children in Path(f"/proc/{process.pid}/task").glob("*/children"):
                child = max([child, *map(peak, children.read_text().split())])
        time.sleep(0.002)
    finish(process)
    return own, child


def bench(name: str, *arguments: str) -> None:
    command = ["cargo", "bench", "--quiet", "--offline", "--bench", name, "--", *arguments]
    subprocess.run(command, cwd=ROOT, env=ENVIRONMENT, check=True)


def criterion(group: str, *names: str) -> list[float]:
    """Runs a group of benches/host.rs, and gives the median milliseconds of each name."""
    bench("host", group)
    files = [ROOT / "target/criterion" / group / name / "new/estimates.json" for name in names]
    return [json.loads(file.read_text())["median"]["point_estimate"] / 1e6 for file in files]


def run(folder: Path) -> Iterator[Row]:
    shutil.copytree(ROOT / "harness/engines/owning", folder, dirs_exist_ok=True)
    check = [CTXCHECK, "run", "."]
    own, _ = peak_megabytes(check, folder)
    inspect = [INSPECTOR, "inspect", "--no-openclaw", "--runtime", "--mock-sdk", "--allow-execute"]
    finish(start(inspect, folder))
    ours, theirs = seconds([check, inspect], folder)
    yield f"A default run: {ours:.2f} s", f"plugin-inspector: {theirs:.2f} s", ours / theirs
    yield f"ctxcheck's own memory in it: {own:.0f} MB", "200 MB", own / 200


def turn(_: Path) -> Iterator[Row]:
    modelled, real = (millis / 10 for millis in criterion("ten-turns", "modelled", "real"))
    yield f"A real turn: {real:.0f} ms", f"a modelled turn: {modelled:.2f} ms", real / modelled


def fuzz(_: Path) -> Iterator[Row]:
    bench("guidance", "cost", "model-test")
    yield from ()


def history(folder: Path) -> Iterator[Row]:
    def megabytes(messages: int) -> float:
        scenario = (ROOT / "benches/history.yaml").read_text()
        (folder / "history.yaml").write_text(scenario.replace("1000 }", f"{messages // 2} }}"))
        command = [*CHECK_IDLE, "--host", "2026.9", "--suite", "history.yaml"]
        return median(sum(peak_megabytes(command, folder)) for _ in range(ROUNDS))

    # criterion times one after the other, so a change of load can meet only one.
    pairs = [criterion("history", "2000", "20000") for _ in range(ROUNDS)]
    short, long = sorted(pairs, key=lambda pair: pair[1] / pair[0])[ROUNDS // 2]
    yield f"20,000 messages: {long:.0f} ms", f"2,000: {short:.0f} ms", long / short
    least, short, long = map(megabytes, [2, 2_000, 20_000])
    yield f"20,000 messages: {long:.0f} MB", f"2,000: {short:.0f} MB", long / short
    short, long = short - least, long - least
    yield f"Of that, for the history: {long:.0f} MB", f"2,000: {short:.0f} MB", long / short


def jobs(folder: Path) -> Iterator[Row]:
    (folder / "busy.toml").write_text(f"version = 1\n[options]\nwork = {WORK}\n")
    command = [*CHECK_IDLE, "--config", "busy.toml", "--jobs"]
    one, two = seconds([[*command, "1"], [*command, "2"]], folder)
    yield f"`--jobs 1`: {one:.1f} s", f"`--jobs 2`: {two:.1f} s", one / two


def campaign(folder: Path) -> Iterator[Row]:
    shutil.copytree(ROOT / "harness/engines/owning", folder, dirs_exist_ok=True)
    process, samples = start([CTXCHECK, "fuzz", ".", "--time", "10m", "--seed", "1"], folder), []
    for _ in range(590):
        time.sleep(1)
        samples.append(megabytes_of(process.pid, "VmRSS"))
    finish(process)
    early, late = median(samples[120:180]), median(samples[-60:])
    yield f"A campaign's tenth minute: {late:.0f} MB", f"its third: {early:.0f} MB", late / early


PARTS: dict[str, Callable[[Path], Iterator[Row]]] = {
    part.__name__: part for part in [run, turn, fuzz, history, jobs, campaign]
}


def main(names: list[str]) -> None:
    if unknown := set(names) - set(PARTS):
        sys.exit(f"there is no part {unknown.pop()!r}; the parts are {', '.join(PARTS)}")
    table = ["", "| Work | Beside | Ratio | Load |", "|---|---|---|---|"]
    for name in names or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            for work, beside, ratio in PARTS[name](Path(folder)):
                table.append(f"| {work} | {beside} | {ratio:.2f} | {os.getloadavg()[0]:.1f} |")
    print("\n".join(table))


if __name__ == "__main__":
    main(sys.argv[1:])
