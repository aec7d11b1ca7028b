"""Runs commands, and measures their time and memory."""

import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

# Node reads these certificates at every start, and ctxcheck would not pass them on.
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "NODE_EXTRA_CA_CERTS"}
USAGE_ERROR = 2


@dataclass
class Usage:
    wall_seconds: float = 0.0
    # Of the process and all its descendants.
    processor_seconds: float = 0.0
    # Of the process itself, as is the highest resident memory.
    own_processor_seconds: float = 0.0
    megabytes: float = 0.0
    # Each line of standard error, with the seconds after which it came.
    lines: list[tuple[float, str]] = field(default_factory=list)


def measure(command: list[str], folder: Path) -> Usage:
    folder.mkdir(exist_ok=True)
    usage, began = Usage(), time.perf_counter()
    with subprocess.Popen(
        command, cwd=folder, env=ENVIRONMENT, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        threading.Thread(target=watch_process, args=(process.pid, usage), daemon=True).start()
        usage.lines = [(time.perf_counter() - began, line) for line in process.stderr or []]
        _, status, resources = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode == USAGE_ERROR or process.returncode < 0:
        sys.exit(f"{command} ended with {process.returncode}:\n" + "".join(line for _, line in usage.lines))
    usage.wall_seconds = time.perf_counter() - began
    usage.processor_seconds = resources.ru_utime + resources.ru_stime
    return usage


def side_by_side(*runs: tuple[list[str], Path]) -> list[Usage]:
    """Starts all at once, so that they meet the same load."""
    with ThreadPoolExecutor() as pool:
        return list(pool.map(lambda run: measure(*run), runs))


def watch_process(pid: int, usage: Usage) -> None:
    # A process that has ended has no such file, or no such line in it.
    with suppress(OSError, IndexError):
        while True:
            kibibytes = Path(f"/proc/{pid}/status").read_text(encoding="utf-8").split("VmHWM:")[1].split()[0]
            usage.megabytes = int(kibibytes) * 1024 / 1e6
            ticks = Path(f"/proc/{pid}/stat").read_text(encoding="utf-8").split()[13:15]
            usage.own_processor_seconds = sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")
            time.sleep(0.05)
