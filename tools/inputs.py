#!/usr/bin/env python3
"""Checks that wavec enables no special input that LLVM leaves off, once `opt` has inferred a module's attributes."""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path

from common.commands import PROCESSORS, WAVEC, Failure, both_objects, finish, run
from common.corpus import folder_named


def inputs(code: bytes) -> dict[str, set[str]]:
    """The inputs of each kernel. Preloaded arguments are no special input."""
    kernels = json.loads(run(WAVEC, "abi", "--json", "-", given=code))["kernels"]
    return {
        kernel["name"]: {each["name"] for each in kernel["inputs"] if not each["name"].startswith("kernarg bytes")}
        for kernel in kernels
    }


def check(module: Path, mcpu: str) -> Iterator[str | None]:
    try:
        inferred = run("opt-22", f"-mcpu={mcpu}", "-passes=amdgpu-attributor", "-S", module)
        ours, theirs = (inputs(code) for code in both_objects(inferred, mcpu))
    except Failure as failure:
        yield f"{module} {mcpu}: {failure}"
        return
    for kernel, enabled in ours.items():
        extra = enabled - theirs[kernel]
        yield f"{module} {mcpu}: {kernel} enables {', '.join(sorted(extra))}" if extra else None


def modules(names: list[str], mcpu: str) -> Iterator[Path]:
    for spec in sorted(path for name in names for path in folder_named(name).rglob("case.json")):
        case = json.loads(spec.read_text())
        if mcpu in case.get("only", [mcpu]) and "llvm_fails" not in case and case.get("optimized", True):
            yield from (path for stem in (mcpu, "module", "caller") for path in spec.parent.glob(f"{stem}.ll"))


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--mcpu", default=PROCESSORS)
parser.add_argument("suites", nargs="+", help="suites or cases of the corpus")
options = parser.parse_args()
processors = options.mcpu.split(",")
finish(outcome for mcpu in processors for module in modules(options.suites, mcpu) for outcome in check(module, mcpu))
