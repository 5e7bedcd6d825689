#!/usr/bin/env python3
"""Compares the code that wavec makes with LLVM 22's at -O2. Every figure is wavec's over LLVM's: less is better.

executed  instructions executed, summed over a case's launches on `wavec run` (results are checked too)
cycles    the emulator's estimate for the same launches
size      bytes of machine code
vgprs     vector registers per kernel, accumulators included, in blocks of 8 and counted as 32 at least
waves     occupancy, as LLVM's waves a SIMD over wavec's, so that less is better here too
stack     scratch bytes a lane, with 64 added to both sides
scratch   kernels that need scratch memory where LLVM's need none

These stand in for run time, which only a GPU can measure. `s_delay_alu` and `s_clause` count in neither
`executed` nor `size`: leaving them out would look like a gain, and cost time on the chip.
"""

import argparse
import json
import math
import re
import sys
import tempfile
from argparse import Namespace
from collections import Counter, defaultdict
from pathlib import Path
from statistics import geometric_mean

from common.commands import Failure, run_text
from common.corpus import Case, add_common_options, comparable, link, llvm_object
from common.launch import arguments, verify


def kernels(code: Path) -> dict[str, dict[str, str]]:
    """The scalar metadata fields of each kernel, by its symbol."""
    entries = re.split(r"^  - ", run_text("llvm-readelf-22", "--notes", code), flags=re.MULTILINE)[1:]
    fields = (dict(re.findall(r"^(?: {4})?\.(\w+): +(\S+)", entry, re.MULTILINE)) for entry in entries)
    return {each["symbol"]: each for each in fields if "symbol" in each}


def text_bytes(code: Path) -> int:
    """The sizes of all functions, which leaves out alignment and padding, less the scheduling hints."""
    symbols = (line.split() for line in run_text("llvm-readelf-22", "--syms", "--wide", code).splitlines())
    functions = sum({row[1]: int(row[2], 0) for row in symbols if len(row) > 7 and row[3] == "FUNC"}.values())
    return functions - 4 * len(
        re.findall(r"^\s+(?:s_delay_alu|s_clause) ", run_text("llvm-objdump-22", "-d", code), re.MULTILINE)
    )


def occupancy(options: Namespace, code: Path) -> dict[str, int]:
    described = json.loads(run_text(options.wavec, "abi", code, "--json"))
    return {f"{kernel['name']}.kd": kernel["resources"]["occupancy"] for kernel in described["kernels"]}


def executed(options: Namespace, case: Case, code: Path, mcpu: str, work: Path) -> Counter[str]:
    total: Counter[str] = Counter()
    for launch in case.launches(mcpu):
        folder = Path(tempfile.mkdtemp(dir=work))
        run_text(options.wavec, "run", *arguments(case, launch, code, folder))
        if wrong := verify(case, launch, folder):
            raise Failure(f"{code.name}: {wrong}")
        stats = json.loads((folder / "stats.json").read_text())
        if not stats.get("cycles"):
            raise Failure("the statistics give no cycles")
        total += Counter(executed=stats["instructions"], cycles=stats["cycles"])
    return total


def blocks(kernel: dict[str, str]) -> int:
    return max(4, math.ceil(int(kernel["vgpr_count"]) / 8))


def scratch(kernel: dict[str, str]) -> int:
    return int(kernel["private_segment_fixed_size"])


def compare(options: Namespace, case: Case, module: Path, mcpu: str, work: Path) -> tuple[dict[str, float], int]:
    """The ratios, and how many kernels need scratch where LLVM's need none."""
    ours = work / "wavec.hsaco"
    run_text(options.wavec, "compile", module, "--mcpu", mcpu, "-o", ours)
    theirs = link([llvm_object(module, mcpu, case.optimized)], work / "llvm.hsaco")
    mine, llvm = kernels(ours), kernels(theirs)
    if mine.keys() != llvm.keys() or text_bytes(ours) <= 0:
        raise Failure("kernels or function symbols are missing")
    waves, llvm_waves = occupancy(options, ours), occupancy(options, theirs)
    ratios = {
        "size": text_bytes(ours) / text_bytes(theirs),
        "vgprs": geometric_mean([blocks(mine[name]) / blocks(llvm[name]) for name in llvm] or [1]),
        "waves": geometric_mean([llvm_waves[name] / waves[name] for name in llvm_waves] or [1]),
        "stack": geometric_mean([(scratch(mine[name]) + 64) / (scratch(llvm[name]) + 64) for name in llvm] or [1]),
    }
    counts, llvm_counts = (executed(options, case, code, mcpu, work) for code in (ours, theirs))
    ratios |= {name: counts[name] / llvm_counts[name] for name in llvm_counts}
    return ratios, sum(scratch(mine[name]) > 0 and scratch(llvm[name]) == 0 for name in llvm)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_common_options(parser)
    parser.add_argument(
        "--at-most",
        type=float,
        default=float("inf"),
        help="exit 1 if any suite has a geometric mean above this, or new scratch",
    )
    parser.add_argument(
        "--worst", type=float, default=float("inf"), help="exit 1 if any case's executed or cycles is above this"
    )
    options = parser.parse_args()

    suites: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    worst, new_scratch, failed = 0.0, 0, 0
    for mcpu in options.mcpu.split(","):
        for case in comparable(options.suites, mcpu):
            with tempfile.TemporaryDirectory() as folder:
                if not (module := case.module_for(mcpu, Path(folder))):
                    continue
                try:
                    ratios, spilled = compare(options, case, module, mcpu, Path(folder))
                except Failure as failure:
                    print(f"FAILED {case.name} {mcpu}: {failure}")
                    failed += 1
                    continue
            new_scratch += spilled
            for name, ratio in ratios.items():
                suites[case.suite][name].append(ratio)
            worst = max(worst, ratios.get("executed", 0), ratios.get("cycles", 0))
            figures = "  ".join(f"{name} {ratio:5.2f}" for name, ratio in ratios.items())
            print(f"{case.name + ' ' + mcpu:52} {figures}{'  scratch' if spilled else ''}", flush=True)

    if not suites:
        sys.exit("no module compiled")
    means = {
        (suite, name): geometric_mean(values) for suite, columns in suites.items() for name, values in columns.items()
    }
    for suite, columns in suites.items():
        print(f"{suite:12}", "  ".join(f"{name} {means[suite, name]:5.2f}" for name in columns))
    highest = max(means, key=lambda column: means[column])
    print(
        f"highest mean {means[highest]:.2f} ({' '.join(highest)}), worst case {worst:.2f}, "
        f"scratch {new_scratch}, {failed} failed"
    )
    over = means[highest] > options.at_most or worst > options.worst or (new_scratch and options.at_most < float("inf"))
    sys.exit(1 if failed or over else 0)


if __name__ == "__main__":
    main()
