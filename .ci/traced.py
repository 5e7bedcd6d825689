#!/usr/bin/env python3
"""Runs the random cases that `traced-case` makes of a range of seeds, each on two targets, with the verifiers on."""

import argparse
import runpy
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import chain
from pathlib import Path

import rotation
from beside_llvm import finish

# Loaded once: starting Python for each seed would take longer than the compiler does.
write_case = runpy.run_path("../shared/tools/traced-case")["main"]


def check(cases: Path, seed: int) -> list[str | None]:
    folder = cases / str(seed)
    if not (folder / "case.json").exists():
        write_case([str(seed), str(folder)])
    return rotation.check(folder, seed)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int)
    parser.add_argument("last", type=int)
    rotation.add_options(parser)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as spare, ProcessPoolExecutor(options.jobs) as pool:
        seeds = range(options.first, options.last + 1)
        finish(chain.from_iterable(pool.map(partial(check, options.cases or Path(spare)), seeds)))
