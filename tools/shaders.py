#!/usr/bin/env python3
"""Runs wavec's and LLVM's builds of the corpus's shaders on the emulator.

Each build must show the facts that the case states, and the two must have the same config keys and header.
"""

import argparse
import json
import re
import struct
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from common.commands import PROCESSORS, WAVEC, Failure, both_objects, finish, run
from common.corpus import folder_named

TABLE = 0x12_0000_0000
# What the implicit buffer pointer points at: a scratch address, and 0x50 in the sixth dword.
WITH_TABLE = f"s0=u64:{TABLE} {TABLE:#x}=u32[]:0,52,0,0,0,80"
LOADED = 52 << 32
RESOURCE_TAILS = {"gfx900": 0xE00000, "gfx906": 0xE00000, "gfx90a": 0xE00000, "gfx1030": 0x31C16000}
COMPUTE_KEYS = [0xB848, 0xB84C, 0xB860, 4, 8]
PIXEL_KEYS = [0xB028, 0x286E8, 0xB02C, 0x286CC, 0x286D0, 4, 8]
# The part of a config value that does not depend on how registers and scratch were allocated.
FIXED_BITS = {0xB848: 0xFFFF_F000, 0xB84C: 0x00FF_8001, 0xB02C: 0xFFFF_FFFF, 0x286CC: 0xFFFF_FFFF, 0x286D0: 0xFFFF_FFFF}
# The function that a case leaves to another object.
SHADE = b"""target triple = "amdgcn-mesa-mesa3d"
define hidden amdgpu_gfx float @shade(float inreg %a, float %b, i32 inreg %c, float %d) noinline {
  %number = uitofp i32 %c to float
  %sum = fadd float %number, %b
  ret float %sum
}
"""


@dataclass
class Run:
    case: str
    arguments: str
    # Lines of the output, by what stands before their colon.
    shows: dict[str, float | str] = field(default_factory=dict)
    keys: list[int] | None = None
    # Where scratch lies, on the processors that reach it through a resource.
    scratch: int | None = None
    entry: str = "main"
    # Patterns that the listing and the ELF tables must match, or with a leading ! must not.
    patterns: list[str] = field(default_factory=list)


def pixel(entry: str, vgprs: str, enabled: int, allocated: int) -> Run:
    shows: dict[str, float | str] = {"v0": 3.0, "config 0x286cc": enabled, "config 0x286d0": allocated}
    return Run("ps-input-enables", vgprs, shows, PIXEL_KEYS, entry=entry, patterns=["!s_endpgm"])


def buffer_pointer(case: str, more: str, scratch: int | None, shows: dict[str, float | str]) -> Run:
    return Run(case, f"{WITH_TABLE} s2=u32:5 {more}", {"s0": 0x55, **shows}, scratch=scratch)


RUNS = [
    Run("cs-arguments", "s3=u32[2] s2=u32:0 s5=u32:9 s6=u32:4294901767 v0=u32:1 v1=u32:5 v2=u32:30",
        {"arg0": "u32[2] 0 37", "config 0xb860": 0}, COMPUTE_KEYS, patterns=["s_endpgm"]),
    buffer_pointer("cs-buffer-ptr", "", None, {"config 0xb860": 0}),
    buffer_pointer("cs-buffer-ptr-stack", "s3=u32:39 s4=u32:1024", TABLE + 1024, {}),
    buffer_pointer("ps-buffer-ptr", "", None, {"config 0x286e8": 0, "config 0x286cc": 1, "config 0x286d0": 1}),
    buffer_pointer("ps-buffer-ptr-stack", "s3=u32:39 s4=u32:1024", LOADED + 1024, {}),
    Run("gfx-callee", f"{WITH_TABLE} s2=f32:0.5 s3=u32:1024 v0=f32:24 v1=f32:1028", {"v0": 0x4000_0000 ^ 2000},
        patterns=["R_AMDGPU_ABS32_LO .* shade", "R_AMDGPU_ABS32_HI .* shade", r"s_mov(k_i32|_b32) s32,"]),
    Run("gs-scratch", f"{WITH_TABLE} s5=u32:1024 s7=u32:1 s8=u32:2048 v0=u32:39", {}, [0xB228, 0x286E8, 4, 8],
        LOADED + 1024),
    Run("hs-lds", "s2=u32:6 v0=u32:0 v1=f32:1.5", {"s0": 6, "v0": 1.5}, [0xB428, 0x286E8, 4, 8],
        patterns=[r"0+10 +256 OBJECT +GLOBAL +DEFAULT +PRC\[0xff00\] +patch", "R_AMDGPU_ABS32_LO .* patch"]),
    Run("kernel-mesa-small-arguments", "+16=i32[2] +0=hex:ff80feff0180 +8=i64:-5 +24=u8:200 +28=i32:77",
        {"arg0": "i32[2] 77 -1"}, COMPUTE_KEYS, patterns=["AMDGPU_HSA_KERNEL .* main", r"!main\.kd"]),
    Run("kernel-no-os-header", "+36=i32[4] +4=i32:2 +24=i32:3 +44=i8:-1 +52=i32:5,6,7,8 +68=i32:9 +72=i32:77",
        {"arg0": "i32[4] 77 6 7 8"}, COMPUTE_KEYS, patterns=["FUNC .* main", r"!main\.kd"]),
    Run("ls-es-arguments", "s6=u32:5 v1=u32:30", {"v0": 35}, [0xB528, 0x286E8, 4, 8], entry="before_hull"),
    Run("ls-es-arguments", "s2=u32:5 s6=u32:30", {"s0": 25}, [0xB328, 0x286E8, 4, 8], entry="before_geometry"),
    Run("ps-color-export", "s2=f32:2 v2=f32:3 v3=f32:4",
        {"export mrt0.x": 6.0, "export mrt0.y": 8.0, "export mrt0.z": 0.0, "export mrt0.w": 1.0,
         "config 0x286cc": 0x301, "config 0x286d0": 0x301}, PIXEL_KEYS, patterns=["mrt0.* done", "s_endpgm"]),
    pixel("skips_unused", "v1=f32:5 v2=f32:2", 0x402, 0x402),
    pixel("w_needs_perspective", "v2=f32:5 v4=f32:2", 0x821, 0x821),
    pixel("initial_address", "v4=f32:5 v9=f32:2", 0x204, 0x20F),
    Run("ps-no-os-scratch", "s0=u32:1 s1=u32:39 s2=u32:1024", {}, PIXEL_KEYS),
    Run("vs-position-export", "s2=u32:4096 0x123400001000=f32[]:0,0,0,2.5 v0=u32:4",
        {"export pos0.x": 10.0, "export pos0.y": 4.0, "export pos0.w": 1.0}, patterns=["pos0.* done", "s_endpgm"]),
    Run("vs-returns", "s2=u32:5 s3=u32:6,7 v0=u32:30 v1=f32:1.5 v2=u32:99",
        {"s0": 5, "s1": 6, "s2": 7, "v0": 3.0, "v1": 99, "v2": 35}, [0xB128, 0x286E8, 4, 8],
        patterns=["!s_endpgm", "!s_setpc"]),
]  # fmt: skip


def spelled(value: float | str) -> str:
    if isinstance(value, float):
        return hex(struct.unpack("<I", struct.pack("<f", value))[0])
    return value if isinstance(value, str) else hex(value)


def expect(holds: bool, complaint: str) -> None:
    if not holds:
        raise Failure(complaint)


def launch(each: Run, code: Path) -> dict[str, str]:
    arguments = each.arguments.split()
    if each.case == "kernel-no-os-header":
        # The descriptor's bits are not in the config, and LLVM puts more inputs before this one than wavec does.
        listing = run(WAVEC, "dis", code).decode()
        pointer = re.search(r"s_load\w+ \S+ s\[(\d+):", listing)
        arguments.append(f"s{pointer[1] if pointer else 0}=kernarg")
    flags = [f"--arg={word}" for word in arguments] + (["--strict"] if code.name == "wavec" else [])
    output = run(WAVEC, "run", code, "--kernel", each.entry, *flags).decode()
    return {name: value.strip() for name, _, value in (line.partition(":") for line in output.splitlines())}


def check_build(each: Run, code: Path, mcpu: str) -> dict[int, int]:
    """Checks the facts, and returns what both builds must have alike."""
    shown = launch(each, code)
    for name, value in each.shows.items():
        expect(shown.get(name) == spelled(value), f"{name} is {shown.get(name)}, not {spelled(value)}")
    config = {int(name.split()[1], 0): int(value, 0) for name, value in shown.items() if name.startswith("config")}
    expect(each.keys in (None, list(config)), f"the config has the keys {list(config)}")

    if each.case.startswith("cs-"):
        expect(config[0xB848] >> 23 & 1 == 0, "the IEEE bit is set")
        expect(config[0xB84C] & 0x3F == 2 << 1 | ("stack" in each.case), f"0xb84c is {config[0xB84C]:#x}")

    patterns = list(each.patterns)
    if "scratch" in each.case or "stack" in each.case:
        unit, lanes = (
            (256, 32) if mcpu in ("gfx1100", "gfx1151", "gfx1201") else (1024, 32 if mcpu == "gfx1030" else 64)
        )
        expect((config.get(0xB860, config.get(0x286E8, 0)) >> 12) * unit >= 160 * lanes, "the scratch is too small")
        tail = RESOURCE_TAILS.get(mcpu)
        patterns += [rf"s\d+, {tail:#x}", r"s\d+, -1"] if tail else ["scratch_store", "!s_addc"]
        if "no-os" in each.case:
            patterns += [f"R_AMDGPU_ABS32_LO .* SCRATCH_RSRC_DWORD{n}" for n in (0, 1)] if tail else ["!R_AMDGPU"]
        if tail and each.scratch:
            expect(shown.get("scratch") == hex(each.scratch), f"the scratch is at {shown.get('scratch')}")
    text = (run("llvm-objdump-22", "-d", code) + run("llvm-readelf-22", "-rs", code)).decode()
    for pattern in patterns:
        expect(bool(re.search(pattern.lstrip("!"), text)) != pattern.startswith("!"), f"it fails {pattern}")

    data = code.read_bytes()
    header = {-1: data[7], -2: struct.unpack_from("<I", data, 48)[0]}
    if each.case == "kernel-mesa-small-arguments":
        size = json.loads(run(WAVEC, "abi", "--json", code))["kernels"][0]["kernarg_size"]
        expect(size == 44, f"the kernarg segment has {size} bytes")
    # Without inferred attributes, LLVM enables more of a kernel's inputs.
    fixed = FIXED_BITS if each.case.startswith("kernel") else FIXED_BITS | {0xB84C: 0xFFFF_FFFF}
    return header | {key: value & fixed.get(key, 0) for key, value in config.items()}


def check(each: Run, mcpu: str, work: Path) -> Iterator[str | None]:
    folder = folder_named("shaders") / each.case
    if mcpu not in json.loads((folder / "case.json").read_text()).get("only", [mcpu]):
        return
    module = (folder / "module.ll").read_bytes()
    maker = "a compiler"
    try:
        alike = []
        for maker, code in zip(("wavec", "LLVM"), both_objects(module, mcpu), strict=True):
            (work / maker).write_bytes(code)
            if b"@shade(" in module:
                (work / "shade").write_bytes(both_objects(SHADE, mcpu)[1])
                (work / maker).write_bytes(run("ld.lld-22", "-r", work / "shade", work / maker, "-o", "-"))
            alike.append(list(check_build(each, work / maker, mcpu).items()))
        maker = "both"
        expect(alike[0] == alike[1], f"the header and config are {alike[0]}, but LLVM has {alike[1]}")
        yield None
    except Failure as failure:
        yield f"{each.case} {each.entry} {mcpu} ({maker}): {failure}"


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--mcpu", default=PROCESSORS)
processors = parser.parse_args().mcpu.split(",")
unrun = {path.parent.name for path in folder_named("shaders").glob("*/case.json")} - {each.case for each in RUNS}
with tempfile.TemporaryDirectory() as temporary:
    outcomes = (outcome for mcpu in processors for each in RUNS for outcome in check(each, mcpu, Path(temporary)))
    finish([*(f"{case} has no run" for case in unrun), *outcomes])
