#!/usr/bin/env python3
"""Runs llc's build and wavec's of each case of the shaders suite, and compares results, exports and config keys."""

import argparse
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "shared" / "tools"))
from corpus import Case, Failure, find_cases, llvm_object, run  # noqa: E402

BLOCK = "3"
# The config values, or the bits of them, that do not depend on register allocation or on the frame's size.
COMPARED_BITS = {"config 0xb848": 0x20BFF000, "config 0x286cc": 0xFFFF, "config 0x286d0": 0xFFFF}
TABLE = "s0=u32[]:0x4000,0x80000012,0,0,0,0xf0f0"
FLOATS = " ".join(f"v{number}=f32:{number * number},{number}.5" for number in range(10))
# The function that the gfx-callee case only declares.
SHADE = """target triple = "amdgcn-mesa-mesa3d"
define hidden amdgpu_gfx float @shade(float inreg %weight, float %from, i32 inreg %step, float %to) {
  %real = sitofp i32 %step to float
  %sum = fadd float %from, %real
  %product = fmul float %sum, %weight
  ret float %product
}"""


@dataclass
class Launch:
    """Inputs where the case's facts put them, and the registers that hold its result."""

    inputs: str
    results: str = ""
    function: str = "main"


LAUNCHES = {
    "cs-arguments": [Launch("s2=i32:0 s3=i32[3] s6=hex:0700ffff v0=i32:0,1,2 v2=i32:10,20,30")],
    "cs-buffer-ptr": [Launch(f"{TABLE} s2=i32:255", "s0")],
    "cs-buffer-ptr-stack": [Launch(f"{TABLE} s2=i32:255 s3=i32:39 s4=i32:0x2000", "s0")],
    "gfx-callee": [Launch(f"{TABLE} s2=f32:0.5 s3=i32:0x2000 {FLOATS}", "v0")],
    "gs-scratch": [Launch(f"{TABLE} s2=i32:1,2,3,0x2000,5,6 v0=i32:0,1,39")],
    "hs-lds": [Launch("s2=i32:9 v0=i32:2,0,1 v1=f32:1,2,3", "s0 v0")],
    "kernel-mesa-small-arguments": [Launch("i8:-1 u8:254 i16:-3 u16:65532 i64:-5 i32[2] u8:250")],
    # llc alone infers no attributes, so it enables two more inputs before the kernarg pointer.
    "kernel-no-os-header": [Launch("s0=kernarg s4=kernarg i32[4] i8:-3 i32:1,2,3,4 i32:5")],
    "ls-es-arguments": [
        Launch("s2=i32:1,2,3,4,500 v0=i32:7 v1=i32:10,20,30", "v0", "before_hull"),
        Launch("s2=i32:1,2,3,4,500 v0=i32:7", "s0", "before_geometry"),
    ],
    "ps-buffer-ptr": [Launch(f"{TABLE} s2=i32:255", "s0")],
    "ps-buffer-ptr-stack": [Launch(f"{TABLE} s2=i32:255 s3=i32:39 s4=i32:0x2000", "s0")],
    "ps-color-export": [Launch(f"s2=f32:0.5 {FLOATS}")],
    "ps-input-enables": [Launch(FLOATS, "v0", name) for name in ("skips_unused", "w_needs_perspective", "initial_address")],
    "ps-no-os-scratch": [Launch("s0=i32:7,39,0x2000")],
    "vs-position-export": [Launch("s2=i32:0x100 v0=i32:1,2,3 0x123400000100=f32[]:0,0,0,2.5")],
    "vs-returns": [Launch("s2=i32:100,5,6 v0=i32:1,2,3 v1=f32:1.5 v2=f16:1,2", "s0 s1 s2 v0 v1 v2")],
}


def observe(code: Path, launch: Launch, flags: list[str]) -> list[tuple[str, str]]:
    """What a driver would see of a run, as names and values."""
    inputs = [f"--arg={value}" for value in launch.inputs.split()]
    printed = run(options.wavec, "run", code, "--kernel", launch.function, "--block", BLOCK, *inputs, *flags)
    seen = []
    for name, _, value in (line.partition(":") for line in printed.splitlines()):
        if name.startswith("config"):
            seen.append((name, hex(int(value, 16) & COMPARED_BITS.get(name, 0))))
        elif name.startswith(("arg", "export", "scratch")) or name in launch.results.split():
            seen.append((name, value.strip()))
    if missing := set(launch.results.split()) - {name for name, value in seen if "?" not in value}:
        raise Failure(f"{code.name} leaves {', '.join(sorted(missing))} undefined")
    return seen


def compare(case: Case, mcpu: str, work: Path) -> None:
    module, ours = case.folder / "module.ll", work / "wavec.o"
    features = [f"--mattr={options.mattr}"] if options.mattr else []
    run(options.wavec, "compile", "-c", module, "--mcpu", mcpu, *features, "-o", ours)
    builds = [llvm_object(module, mcpu, True, options.mattr), ours]
    if "@shade" in module.read_text():
        (work / "shade.ll").write_text(SHADE)
        shade = llvm_object(work / "shade.ll", mcpu, True, options.mattr)
        linked = [work / "llvm-linked.o", work / "wavec-linked.o"]
        for build, out in zip(builds, linked, strict=True):
            run("ld.lld-22", "-r", shade, build, "-o", out)
        builds = linked
    if case.folder.name not in LAUNCHES:
        raise Failure("this script has no inputs for it")
    for launch in LAUNCHES[case.folder.name]:
        expected, found = observe(builds[0], launch, features), observe(builds[1], launch, [*features, "--strict"])
        if found != expected:
            raise Failure(f"{launch.function} gives {found}, and llc's build {expected}")


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--mcpu", default="gfx1100", help="processors, separated by commas")
parser.add_argument("--mattr", default="", help="features for both compilers")
parser.add_argument("--wavec", default="target/release/wavec", help="the program under test")
options = parser.parse_args()

cases = find_cases(["shaders"])
jobs = [(case, mcpu) for mcpu in options.mcpu.split(",") for case in cases if mcpu in case.spec.get("only", [mcpu])]
failed = 0
for case, mcpu in jobs:
    with tempfile.TemporaryDirectory() as folder:
        try:
            compare(case, mcpu, Path(folder))
        except Failure as failure:
            print(f"FAILED {case.name} {mcpu}: {failure}")
            failed += 1
print(f"{len(jobs) - failed} passed, {failed} failed")
sys.exit(1 if failed or not jobs else 0)
