"""What the checks that hold wavec's objects against LLVM's have in common."""

import os
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

CORPUS = Path("../shared/corpus")
PROCESSORS = "gfx900,gfx90a,gfx942,gfx950,gfx1030,gfx1100,gfx1201"
WAVEC = os.environ.get("WAVEC", "target/release/wavec")


class Failure(Exception):
    """A tool that failed, or a check that does not hold."""


def run(*command: object, given: bytes = b"") -> bytes:
    done = subprocess.run([str(word) for word in command], input=given, capture_output=True, check=False)
    if done.returncode:
        raise Failure(f"{command[0]}: {done.stderr.decode(errors='replace').strip()[:400]}")
    return done.stdout


def both_objects(module: bytes, mcpu: str) -> tuple[bytes, bytes]:
    """The relocatable objects of wavec and of LLVM."""
    flags = [f"-mcpu={mcpu}", "-filetype=obj"]
    return run(WAVEC, "llc", *flags, given=module), run("llc-22", *flags, given=module)


def finish(outcomes: Iterable[str | None]) -> None:
    """Prints each complaint and the tally, and exits. An outcome of None has passed."""
    passed = failed = 0
    for complaint in outcomes:
        if complaint:
            print(f"FAILED {complaint}", flush=True)
        passed, failed = passed + (not complaint), failed + bool(complaint)
    print(f"{passed} passed, {failed} failed")
    sys.exit(1 if failed or not passed else 0)
