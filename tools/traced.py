#!/usr/bin/env python3
"""Runs the traced random cases of a range of seeds, each on two targets, with the verifiers on."""

import argparse
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import chain
from pathlib import Path

from common import rotation
from common.commands import finish
from generators.traced import write_case


def make(cases: Path, seed: int) -> Path:
    """Writes a seed's case, unless an earlier run has."""
    folder = cases / str(seed)
    if not (folder / "case.json").exists():
        write_case(seed, folder)
    return folder


def check(cases: Path, seed: int) -> list[str | None]:
    return rotation.check(make(cases, seed), seed)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int)
    parser.add_argument("last", type=int)
    rotation.add_options(parser)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as spare, ProcessPoolExecutor(options.jobs) as pool:
        seeds = range(options.first, options.last + 1)
        finish(chain.from_iterable(pool.map(partial(check, options.cases or Path(spare)), seeds)))
