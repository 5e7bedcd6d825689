#!/usr/bin/env python3
"""Compiles each shape at a size and at ten times that size; time and memory should grow about tenfold."""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
from argparse import Namespace
from pathlib import Path

from common.commands import WAVEC
from generators import more_shapes, shapes

MEMORY_CAP = 4 << 30
TIME_CAP_S = 30
SHRINK = {"nesting": 10}  # 1,250 levels are already far beyond any real kernel


def cap() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
    resource.setrlimit(resource.RLIMIT_CPU, (TIME_CAP_S, TIME_CAP_S))


def measure(options: Namespace, shape: str, size: int, work: Path) -> tuple[float, float] | None:
    """The least processor seconds of three runs, and peak megabytes; None if it does not compile."""
    module, peak = work / "module.ll", work / "peak"
    text = shapes.text if shape in shapes.SHAPES else more_shapes.text
    module.write_text(text(shape, size))
    command = [options.wavec, "compile", module, "--mcpu", options.mcpu, "-o", work / "out.hsaco"]
    # GNU time reads the peak, since a direct child would inherit this process's.
    if subprocess.run(["/usr/bin/time", "-f", "%M", "-o", peak, *command], preexec_fn=cap, check=False).returncode:
        return None
    usages = [os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)[2] for _ in range(3)]
    return min(usage.ru_utime + usage.ru_stime for usage in usages), int(peak.read_text()) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", help="default: all; `make_cases.py shape --help` lists them")
    parser.add_argument("--more", action="store_true", help="the further shapes, each from its usual size")
    parser.add_argument("--size", type=int, default=10_000)
    parser.add_argument(
        "--at-most",
        type=float,
        default=20,
        help="exit 1 above this growth (default: 20, since large inputs miss the cache)",
    )
    parser.add_argument("--megabytes", type=float, default=300, help="exit 1 above this peak (default: 300)")
    parser.add_argument("--mcpu", default="gfx1100")
    parser.add_argument("--wavec", default=WAVEC)
    options = parser.parse_args()

    sizes = {name: options.size // SHRINK.get(name, 1) for name in shapes.SHAPES} | more_shapes.USUAL_SIZES
    if unknown := set(options.shapes) - set(sizes):
        parser.error(f"no shape is named {', '.join(sorted(unknown))}")
    failed, worst, peak = 0, 0.0, 0.0
    with tempfile.TemporaryDirectory() as folder:
        for name in options.shapes or (more_shapes.SHAPES if options.more else shapes.SHAPES):
            size = sizes[name]
            small = measure(options, name, size, Path(folder))
            large = measure(options, name, size * 10, Path(folder)) if small else None
            if not small or not large:
                print(f"FAILED {name}")
                failed += 1
                continue
            time, memory = large[0] / small[0], large[1] / small[1]
            worst, peak = max(worst, time, memory), max(peak, large[1])
            print(f"{name:20} {large[0] * 1e3:9.1f} ms ({time:4.1f}x) {large[1]:7.0f} MB ({memory:4.1f}x)", flush=True)
    print(f"worst growth {worst:.1f}x for ten times the size, peak {peak:.0f} MB, {failed} failed")
    sys.exit(1 if failed or worst > options.at_most or peak > options.megabytes else 0)


if __name__ == "__main__":
    main()
