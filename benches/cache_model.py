"""Holds the cache model to the cache reads that a provider recorded.

Usage: cache_model.py CTXCHECK SESSION.jsonl...

It imports each session and plays it on the built-in engine, in a window so large that only the
session's own compactions happen. The model says what share of the previous request the cache serves.
The provider counts tokens in its own way, so that share is applied to the provider's count.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

TOLERANCE = 0.02


def recorded_turns(session: Path) -> list[list[dict[str, int]]]:
    """Returns the provider's usage for each request of each turn."""
    turns: list[list[dict[str, int]]] = []
    is_open = False
    for line in session.read_text(encoding="utf-8").splitlines():
        message = json.loads(line).get("message", {})
        role = message.get("role")
        if role == "user" or (role == "assistant" and not is_open):
            turns.append([])
            is_open = True
        if role == "assistant":
            turns[-1].append(message["usage"])
            is_open = message["stopReason"] in ("toolUse", "error")
    return turns


def modelled_requests(ctxcheck: str, session: Path) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as folder:
        scenario = f"{folder}/session.yaml"
        subprocess.run([ctxcheck, "import", session, "--window=1000000", f"--output={scenario}"], check=True)
        targets = ["builtin:legacy", "builtin:legacy"]
        command = [ctxcheck, "compare", *targets, f"--suite={scenario}", "--format=json"]
        report = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    return list(report["engines"][0]["workloads"][0]["requests"])


def agreement(ctxcheck: str, session: Path) -> tuple[int, int]:
    """Returns how many requests are within the tolerance, and how many have a recorded usage."""
    requests = modelled_requests(ctxcheck, session)
    close = total = 0
    # The size of the previous request, for the model and for the provider.
    modelled_before, recorded_before = 1, 0
    for number, usages in enumerate(recorded_turns(session), start=1):
        played = [request for request in requests if request["turn"] == number]
        for index, usage in enumerate(usages):
            size = usage["input"] + usage["cacheRead"] + usage["cacheWrite"]
            if size == 0:
                continue
            total += 1
            if index >= len(played):
                continue
            request = played[index]
            is_whole = request["cache_break"] is None
            predicted = recorded_before * (1 if is_whole else min(1, request["cached"] / modelled_before))
            close += abs(predicted - usage["cacheRead"]) <= TOLERANCE * usage["cacheRead"]
            modelled_before, recorded_before = request["tokens"], size
    return close, total


if __name__ == "__main__":
    for name in sys.argv[2:]:
        within, count = agreement(sys.argv[1], Path(name))
        print(f"{name}: {within} of {count} requests within {TOLERANCE:.0%} ({within / count:.1%})")
