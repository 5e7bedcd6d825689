#!/usr/bin/env python3
"""Compares wavec with llc on a folder of .ll files: compile time, and the code that each makes.

Time is processor time, less what each takes for an empty kernel. Where the folder's launches.json has an entry for a
module, both builds also run on the emulator. Code figures are wavec's over LLVM's, so less is better.
"""

import argparse
import json
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean, mean

from measure import Failed, Measurement, Tools, measure, start_up_seconds

HERE = Path(__file__).resolve().parent
FIGURES = ("size", "vgprs", "executed", "cycles")


def row(name: str, times: str, speedup: float, ratios: dict[str, float]) -> str:
    cells = "".join(f"{ratios[figure]:10.2f}" if figure in ratios else f"{'-':>10}" for figure in FIGURES)
    return f"{name:32}{times:20}{speedup:9.1f}{cells}"


def print_summary(results: list[Measurement]) -> None:
    columns = {figure: [each.ratios[figure] for each in results if figure in each.ratios] for figure in FIGURES}
    columns = {figure: ratios for figure, ratios in columns.items() if ratios}
    speedups = [each.speedup for each in results]
    print(row("geometric mean", "", geometric_mean(speedups), {f: geometric_mean(r) for f, r in columns.items()}))
    print(row("worst", "", min(speedups), {figure: max(ratios) for figure, ratios in columns.items()}))

    shares: dict[str, list[float]] = defaultdict(list)
    for each in results:
        for name, time in each.pass_ms.items():
            shares[name].append(time / sum(each.pass_ms.values()))
    print("\nshare of wavec's time, averaged over the modules")
    for name, values in shares.items():
        print(f"{name:16}{mean(values) * len(values) / len(results):7.1%}")


def compare(tools: Tools, folder: Path) -> tuple[list[Measurement], int]:
    """Returns the measurements, and how many modules failed."""
    launch_file = folder / "launches.json"
    launches = json.loads(launch_file.read_bytes()) if launch_file.exists() else {}
    start_up = start_up_seconds(tools)
    print(f"start-up: wavec {start_up[0] * 1e3:.2f} ms, LLVM {start_up[1] * 1e3:.1f} ms")
    print(f"{'module':32}{'LLVM ms':>10}{'wavec ms':>10}{'faster':>9}" + "".join(f"{name:>10}" for name in FIGURES))
    results, failures = [], 0
    for module in sorted(folder.glob("*.ll")):
        try:
            result = measure(tools, module, launches.get(module.stem))
        except Failed as failure:
            print(f"FAILED {module.name}: {failure}")
            failures += 1
            continue
        results.append(result)
        times = f"{result.llvm_s * 1e3:10.1f}{result.wavec_s * 1e3:10.2f}"
        print(row(result.name, times, result.speedup, result.ratios), flush=True)
    return results, failures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path, default=HERE / "kernels", help="default: bench/kernels")
    parser.add_argument("--mcpu", default="gfx1100", help="default: %(default)s")
    parser.add_argument("--llc", default="llc-22", help="default: %(default)s")
    parser.add_argument("--opt", help="run this opt before llc, for IR that its front end has not optimized")
    parser.add_argument("--wavec", default=str(HERE.parent / "target/release/wavec"), help="default: the release build")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="draw the results; needs matplotlib")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as work:
        tools = Tools(options.wavec, options.llc, options.opt, options.mcpu, Path(work))
        try:
            results, failures = compare(tools, options.folder)
        except (Failed, OSError, json.JSONDecodeError) as error:
            sys.exit(f"error: {error}")
    if not results:
        sys.exit(f"error: no .ll file in {options.folder} was compiled")
    print_summary(results)
    if options.plot:
        from plot import draw

        draw(results, f"{len(results)} modules on {options.mcpu}", options.plot)
    sys.exit(1 if failures else 0)


if __name__ == "__main__":
    main()
