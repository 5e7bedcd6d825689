#!/usr/bin/env python3
"""Makes Csmith programs into kernels, and runs each in three forms, on two targets each, with the verifiers on.

The answer is the checksum that the program computes on the host. The cases are in the format of tools/README.md, in
CASES/SEED/FORM. Needs Debian's csmith, libcsmith-dev and clang-22.
"""

import argparse
import json
import signal
import subprocess
import tempfile
from collections import Counter
from concurrent.futures import Executor, ProcessPoolExecutor
from functools import partial
from itertools import chain
from pathlib import Path

from common import rotation
from common.commands import finish, run

FORMS = {"O0": ["-O0"], "O2": ["-O2"], "raw": ["-O2", "-Xclang", "-disable-llvm-passes"]}
SHAPE = ["--no-argc", "--concise", "--max-funcs", "5", "--max-block-depth", "4"]
SHAPE += ["--max-array-dim", "2", "--max-array-len-per-dim", "6"]
# clang's alignment sanitizer does not check the operand of `++` and `--`.
SHAPE += [f"--no-{when}-{step}-operator" for when in ("pre", "post") for step in ("incr", "decr")]
CLANG = ["clang-22", "-w", "-Wno-error=incompatible-pointer-types", "-nostdinc", "-I/usr/include/csmith", "-xc"]
DEVICE = ["--target=amdgcn-amd-amdhsa", "-nogpulib", "-S", "-emit-llvm"]
# Csmith takes the addresses of packed members. The host forgives a misaligned access, but C and the GPU do not.
HOST = ["-fsanitize=alignment", "-fsanitize-trap=alignment", "-fno-sanitize-link-runtime", "-fuse-ld=lld"]
# Running time is counted in basic blocks, so that every machine passes over the same seeds.
HOST += ["-fsanitize-coverage=bb,trace-pc"]
MAX_BLOCKS = 100_000
MIN_BLOCKS = 100
KEPT = "kept"

# Stands in for csmith.h, which needs a C library.
PRELUDE = """
typedef signed char int8_t; typedef short int16_t; typedef int int32_t; typedef long int64_t;
typedef unsigned char uint8_t; typedef unsigned short uint16_t; typedef unsigned uint32_t;
typedef unsigned long uint64_t;
#define INT_MAX __INT_MAX__
#define CHAR_BIT 8
#define STATIC static
#define UNDEFINED(value) (value)
#define LOG_INDEX
#define LOG_EXEC
#define FUNC_NAME(name) (safe_##name)
#define UNSAFE_FLOAT
"""
PRELUDE += "".join(
    f"#define INT{bits}_MAX __INT{bits}_MAX__\n#define INT{bits}_MIN (-__INT{bits}_MAX__ - 1)\n"
    f"#define UINT{bits}_MAX __UINT{bits}_MAX__\n"
    for bits in (8, 16, 32, 64)
)
PRELUDE += """
#include "safe_math.h"
static uint64_t checksum;
#define transparent_crc(value, name, flag) (checksum = (checksum ^ (uint64_t)(value)) * 0x100000001b3)
#define platform_main_begin()
#define crc32_gentab()
#define platform_main_end(crc, flag)
#define printf(...)
#define main program
"""
ENTRY = f"""
#undef main
#undef printf
#ifdef __AMDGCN__
__attribute__((amdgpu_kernel, visibility("default"))) void csmith(__attribute__((address_space(1))) uint64_t *out) {{
    program();
    *out = checksum;
}}
#else
int printf(const char *, ...);
void exit(int);
static long blocks;
__attribute__((no_sanitize("coverage"))) void __sanitizer_cov_trace_pc(void) {{
    if (++blocks > {MAX_BLOCKS}) {{
        printf("0 %ld", blocks);
        exit(0);
    }}
}}
int main(void) {{
    program();
    printf("%lu %ld", checksum, blocks);
}}
#endif
"""


def write_cases(folder: Path, seed: int) -> str:
    """Returns KEPT, or why the seed is passed over."""
    with tempfile.TemporaryDirectory() as work:
        # Csmith leaves a file in its working directory.
        made = subprocess.run(["csmith", "--seed", str(seed), *SHAPE], cwd=work, capture_output=True, check=True)
        source = (made.stdout.decode().replace('#include "csmith.h"', PRELUDE) + ENTRY).encode()
        run(*CLANG, *HOST, "-", "-o", f"{work}/host", given=source)
        host = subprocess.run(f"{work}/host", capture_output=True, check=False)
    if host.returncode in (-signal.SIGILL, -signal.SIGTRAP):
        return "misaligned"
    host.check_returncode()
    checksum, blocks = map(int, host.stdout.split())
    if not MIN_BLOCKS <= blocks <= MAX_BLOCKS:
        return "too short" if blocks < MIN_BLOCKS else "too long"

    (folder / "program.c").write_bytes(source)
    out = {"buffer": {"dtype": "uint64", "count": 1}, "expect": {"dtype": "uint64", "values": [checksum]}}
    launch = {"kernel": "csmith", "groups": [1, 1, 1], "block": [1, 1, 1], "args": [out]}
    for form, flags in FORMS.items():
        (folder / form).mkdir(exist_ok=True)
        run(*CLANG, *DEVICE, *flags, "-", "-o", folder / form / "module.ll", given=source)
        case = {"origin": f"csmith --seed {seed}, {' '.join(flags)}", "optimized": form != "raw", "launches": [launch]}
        (folder / form / "case.json").write_text(json.dumps(case) + "\n")
    return KEPT


def verdict_on(cases: Path, seed: int) -> str:
    """Makes a seed's cases, unless an earlier run has."""
    verdict = cases / str(seed) / "verdict"
    if not verdict.exists():
        verdict.parent.mkdir(parents=True, exist_ok=True)
        verdict.write_text(write_cases(verdict.parent, seed))
    return verdict.read_text()


def choose_seeds(pool: Executor, cases: Path, first: int, count: int) -> list[int]:
    kept: list[int] = []
    tally: Counter[str] = Counter()
    while len(kept) < count:
        seeds = range(first, first + count - len(kept))
        verdicts = list(pool.map(partial(verdict_on, cases), seeds))
        kept += [seed for seed, verdict in zip(seeds, verdicts, strict=True) if verdict == KEPT]
        tally.update(verdicts)
        first = seeds.stop
    print("programs:", ", ".join(f"{number} {verdict}" for verdict, number in tally.most_common()), flush=True)
    return kept


def check(cases: Path, seed: int) -> list[str | None]:
    numbered = enumerate(FORMS, start=seed * len(FORMS))
    return [outcome for number, form in numbered for outcome in rotation.check(cases / str(seed) / form, number)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("count", type=int, help="how many programs to keep")
    parser.add_argument("--first", type=int, default=1, help="the first seed to try")
    parser.add_argument("--make-only", action="store_true", help="do not run the cases")
    rotation.add_options(parser)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as spare, ProcessPoolExecutor(options.jobs) as pool:
        cases = options.cases or Path(spare)
        seeds = choose_seeds(pool, cases, options.first, options.count)
        if not options.make_only:
            finish(chain.from_iterable(pool.map(partial(check, cases), seeds)))
