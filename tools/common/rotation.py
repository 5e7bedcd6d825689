"""Runs many random cases, each on two of the targets, so that a long run covers all targets at the cost of two."""

import argparse
import json
import os
import tempfile
from pathlib import Path

from common.commands import WAVEC, Failure, run
from common.corpus import Case
from common.launch import arguments, verify

RDNA = ["gfx1030", "gfx1100", "gfx1151", "gfx1201"]
TARGETS = [[f"--mcpu={mcpu}"] for mcpu in ["gfx900", "gfx906", "gfx90a", "gfx942", "gfx950", *RDNA]]
TARGETS += [[f"--mcpu={mcpu}", "--mattr=+wavefrontsize64"] for mcpu in RDNA]


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--cases", type=Path, help="keep the cases in this folder, and reuse those that it has")
    parser.add_argument("-j", "--jobs", type=int, default=os.cpu_count())
    parser.epilog = "$WAVEC names the compiler. $WAVEC_STRESS adds switches to `verify`, which is always on."


def targets_of(number: int) -> tuple[list[str], list[str]]:
    """Consecutive numbers go through every pair of different targets."""
    turn, first = divmod(number, len(TARGETS))
    return TARGETS[first], TARGETS[(first + 1 + turn % (len(TARGETS) - 1)) % len(TARGETS)]


def complaint_of(command: list[str]) -> str:
    switches = ",".join(filter(None, ["verify", os.environ.get("WAVEC_STRESS")]))
    try:
        run(*command, environment={"WAVEC_STRESS": switches})
    except Failure as failure:
        return str(failure)
    return ""


def check(folder: Path, number: int) -> list[str | None]:
    """Compiles and runs a case of one launch on the targets of `number`. Returns what went wrong on each."""
    case = Case(folder, json.loads((folder / "case.json").read_text()))
    (launch,) = case.spec["launches"]
    outcomes: list[str | None] = []
    for target in targets_of(number):
        with tempfile.TemporaryDirectory() as work:
            words = arguments(case, launch, folder / "module.ll", Path(work))
            wrong = complaint_of([WAVEC, "run", "--strict", "-j1", *target, *words]) or verify(case, launch, Path(work))
        outcomes.append(f"{folder} {' '.join(target)}: {wrong}" if wrong else None)
    return outcomes
