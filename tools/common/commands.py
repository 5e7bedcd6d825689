"""Runs compilers and other programs, and tallies the outcomes of checks."""

import os
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import NoReturn

WAVEC = os.environ.get("WAVEC", "target/release/wavec")
# One processor of each family.
PROCESSORS = "gfx900,gfx906,gfx90a,gfx942,gfx950,gfx1030,gfx1100,gfx1151,gfx1201"
# The processors that run each generic target's code in checks: one for each way in which its members behave.
MEMBERS = {
    "gfx9-generic": ["gfx900", "gfx906"],
    "gfx9-4-generic": ["gfx942", "gfx950"],
    "gfx10-3-generic": ["gfx1030"],
    "gfx11-generic": ["gfx1100", "gfx1103", "gfx1153"],
    "gfx12-generic": ["gfx1201"],
}
TIME_LIMIT_S = 600


class Failure(Exception):
    """A program that failed, or a check that does not hold."""


class Refusal(Failure):
    """A program that stopped with an ordinary error, and did not crash. `output` is all that it said."""

    def __init__(self, program: str, output: str) -> None:
        super().__init__(program, output)
        self.program, self.output = program, output

    def __str__(self) -> str:
        lines = self.output.strip().splitlines() or ["no message"]
        return f"{self.program}: {next((line for line in lines if 'error' in line.lower()), lines[-1])}"


def run(*command: object, given: bytes = b"", environment: dict[str, str] | None = None) -> bytes:
    """Returns what the command prints. `given` is its input, and `environment` adds to this process's."""
    words = [str(word) for word in command]
    program, variables = Path(words[0]).name, os.environ | (environment or {})
    try:
        done = subprocess.run(words, input=given, env=variables, capture_output=True, timeout=TIME_LIMIT_S, check=False)
    except subprocess.TimeoutExpired:
        raise Failure(f"{program}: no answer in {TIME_LIMIT_S} s") from None
    except FileNotFoundError:
        sys.exit(f"{words[0]} not found")
    if done.returncode in (1, 2):
        raise Refusal(program, (done.stderr + done.stdout).decode(errors="replace"))
    if done.returncode:
        raise Failure(f"{program} crashed ({done.returncode}): {done.stderr.decode(errors='replace').strip()[:400]}")
    return done.stdout


def run_text(*command: object) -> str:
    return run(*command).decode(errors="replace")


def both_objects(module: bytes, mcpu: str) -> tuple[bytes, bytes]:
    """The relocatable objects of wavec and of LLVM."""
    flags = [f"-mcpu={mcpu}", "-filetype=obj"]
    return run(WAVEC, "llc", *flags, given=module), run("llc-22", *flags, given=module)


def finish(outcomes: Iterable[str | None]) -> NoReturn:
    """Prints each complaint and the tally, and exits. An outcome of None has passed."""
    passed = failed = 0
    for complaint in outcomes:
        if complaint:
            print(f"FAILED {complaint}", flush=True)
            failed += 1
        else:
            passed += 1
    print(f"{passed} passed, {failed} failed")
    sys.exit(1 if failed or not passed else 0)
