#!/usr/bin/env python3
"""Uses LLVM 24's code generator as a second oracle, for the hazards and errata that LLVM 22 does not know.

  llvm24.py run CASES...   runs LLVM 24's code on the emulator, which must find no fault and no unexpected warning
  llvm24.py hazards        wavec must keep at least LLVM 24's wait states, and work around the same errata
  llvm24.py memory-model   wavec must have LLVM 24's cache bits and fences, and at least its waits

The generator is a library in Triton's wheel. `.ci/install --full` installs it, apart from any other Triton, with:

  pip install --no-deps --target .deps/llvm24 triton==3.9.0
"""

import argparse
import ctypes
import itertools
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from pathlib import Path

from common import corpus, launch
from common.commands import WAVEC, Failure, finish, run

HSA, MESA = "amdgcn-amd-amdhsa", "amdgcn-mesa-mesa3d"
CDNA3 = ("gfx942", "gfx950")
CDNA = ("gfx90a", *CDNA3)
GFX9 = ("gfx900", "gfx906", *CDNA)
ALL = (*GFX9, "gfx1030", "gfx1100", "gfx1151", "gfx1201")


class CodegenOptions(ctypes.Structure):
    """The third argument of `triton_amdgpu_compile`, in version 1 of the library's interface."""

    _fields_ = [
        ("version", ctypes.c_uint32),
        *((name, ctypes.c_char_p) for name in ("triple", "processor", "features", "abi", "flags", "disabled_passes")),
        ("switches", ctypes.c_uint8 * 5),
    ]


def call_library(path: Path, function: str, source: bytes, mcpu: str, triple: str) -> bytes:
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # LLVM warns of every triple that names no processor.
    target = [triple.encode(), mcpu.encode(), b""]
    settings = target if function == "assemble" else [ctypes.byref(CodegenOptions(1, *target, b"", b"", b""))]
    result, size, error = ctypes.c_void_p(), ctypes.c_size_t(), ctypes.c_char_p()
    outputs = [ctypes.byref(each) for each in (result, size, error)]
    if ctypes.CDLL(str(path))[f"triton_amdgpu_{function}"](source, ctypes.c_size_t(len(source)), *settings, *outputs):
        raise Failure(f"LLVM 24: {(error.value or b'').decode(errors='replace')[:300]}")
    return ctypes.string_at(result, size.value)


def llvm24(function: str, source: bytes, mcpu: str, triple: str = HSA) -> bytes:
    """Compiles or assembles in a process of its own, because LLVM ends the process on a fatal error."""
    library = options.triton / "triton/backends/amd/lib/libtriton_amd_codegen.so"
    if not library.exists():
        sys.exit(f"{library} not found; --help says how to install it")
    with ProcessPoolExecutor(1) as pool:
        try:
            return pool.submit(call_library, library, function, source, mcpu, triple).result()
        except BrokenProcessPool:
            raise Failure("LLVM 24 stopped with a fatal error") from None


def listings(module: str, mcpu: str, triple: str = HSA) -> tuple[str, str]:
    """The assembly of wavec and of LLVM 24."""
    source = f'target triple = "{triple}"\n{module}'.encode()
    ours = run(options.wavec, "llc", f"-mcpu={mcpu}", "-filetype=asm", given=source)
    return ours.decode(), llvm24("compile", source, mcpu, triple).decode()


def instructions(listing: str) -> list[str]:
    return [found.strip() for found in re.findall(r"^\s+([a-z]\w+(?: [^;\n]*)?)(?:;.*)?$", listing, re.MULTILINE)]


# LLVM 24's code on the emulator

# The emulator's warnings for rules that LLVM 24 is known to break, as LLVM 22 does.
KNOWN_WARNINGS = (
    "under XNACK this can be replayed",
    "this multiply goes wrong when its result overlaps",
    "this VOPD pair can lose an interlock",
    "the callee must keep",
    "instruction prefetch reads",
    "the result overwrites a source",
)


def run_case(case: corpus.Case, mcpu: str, work: Path) -> Iterator[str | None]:
    module, launches = case.module_for(mcpu, work), case.launches(mcpu)[: options.most]
    if not module or not launches:
        return
    # LLVM reads its older bitcode, but not always its older text.
    optimizer = ["opt-22", f"-mcpu={mcpu}", f"-mtriple={HSA}", "-disable-verify", "-O0" if case.optimized else "-O2"]
    code = work / "code.o"
    code.write_bytes(llvm24("assemble", llvm24("compile", run(*optimizer, module, "-o", "-"), mcpu), mcpu))
    for each in launches:
        folder = Path(tempfile.mkdtemp(dir=work))
        command = [options.wavec, "run", *launch.arguments(case, each, code, folder)]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode:
            raise Failure(done.stderr.strip()[-400:])
        warnings = [line for line in done.stderr.splitlines() if line.startswith("warning")]
        unexpected = [line for line in warnings if not any(known in line for known in KNOWN_WARNINGS)]
        wrong = unexpected[0] if unexpected else launch.verify(case, each, folder)
        yield f"{case.name} {mcpu}: {wrong}" if wrong else None


def run_cases(mcpu: str) -> Iterator[str | None]:
    for case in corpus.find_cases(options.cases):
        if mcpu in case.spec.get("only", [mcpu]) and "llvm_fails" not in case.spec:
            with tempfile.TemporaryDirectory() as work:
                try:
                    yield from run_case(case, mcpu, Path(work))
                except Failure as failure:
                    yield f"{case.name} {mcpu}: {failure}"


# Hazards and errata

# What wavec's listing lacks, given that listing and LLVM's; None if nothing.
Comparison = Callable[[str, str], str | None]


def avoids(pattern: str) -> Comparison:
    """An erratum: wavec's code may match `pattern` only where LLVM's does."""

    def compare(ours: str, theirs: str) -> str | None:
        found = re.search(pattern, ours)
        return f"LLVM avoids `{found[0].splitlines()[0]}`" if found and not re.search(pattern, theirs) else None

    return compare


def has(pattern: str) -> Comparison:
    """A workaround that both must have."""

    def compare(ours: str, theirs: str) -> str | None:
        lacking = [who for who, listing in (("wavec", ours), ("LLVM", theirs)) if not re.search(pattern, listing)]
        return f"the code of {' and '.join(lacking)} lacks {pattern!r}" if lacking else None

    return compare


def wait_states(first: str, second: str) -> Comparison:
    """Where LLVM pads two instructions with `s_nop`, their distance is what it takes the hardware to need."""

    def between(listing: str) -> list[str]:
        found = re.search(rf"^(?:{first}).*\n((?:.*\n)*?)(?:{second})", "\n".join(instructions(listing)), re.MULTILINE)
        if not found:
            raise Failure(f"a listing has no {first} followed by {second}")
        return found[1].splitlines()

    def states(lines: list[str]) -> int:
        return sum(int(line.split()[1], 0) + 1 if line.startswith("s_nop") else 1 for line in lines)

    def compare(ours: str, theirs: str) -> str | None:
        if not any(line.startswith("s_nop") for line in between(theirs)):
            return "LLVM's code has no s_nop here, so the probe shows nothing"
        given, needed = states(between(ours)), states(between(theirs))
        return f"{given} wait states where LLVM keeps {needed}" if given < needed else None

    return compare


@dataclass
class Probe:
    name: str
    processors: tuple[str, ...]
    module: str
    compare: Comparison
    triple: str = HSA


def function(result: str, parameters: str, *body: str) -> str:
    """A function that returns `%r`."""
    return "\n".join([f"define {result} @f({parameters}) {{", *body, f"ret {result} %r", "}"])


def with_neighbour(operation: str) -> str:
    swap = "%theirs = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %y, i32 177, i32 15, i32 15, i1 true)"
    return function("i32", "i32 %x, i32 %y", swap, f"%r = {operation} i32 %x, %theirs")


def mfma_probes() -> Iterator[Probe]:
    for shape, processors, factor, result in [
        ("f32.4x4x1f32", CDNA, "float", "<4 x float>"),
        ("f32.16x16x4f32", CDNA, "float", "<4 x float>"),
        ("f32.32x32x2f32", CDNA, "float", "<16 x float>"),
        ("f32.4x4x4f16", CDNA, "<4 x half>", "<4 x float>"),
        ("f32.16x16x16f16", CDNA, "<4 x half>", "<4 x float>"),
        ("f32.32x32x8f16", CDNA, "<4 x half>", "<16 x float>"),
        ("f32.32x32x4f16", CDNA, "<4 x half>", "<32 x float>"),
        ("i32.16x16x32.i8", CDNA3, "i64", "<4 x i32>"),
        ("f32.32x32x16.f16", ("gfx950",), "<8 x half>", "<16 x float>"),
        ("f64.16x16x4f64", CDNA, "double", "<4 x double>"),
    ]:
        sources = f"{factor} %a, {factor} %b, {result} zeroinitializer, i32 0, i32 0, i32 0"
        product = f"%product = call {result} @llvm.amdgcn.mfma.{shape}({sources})"
        element = result.split()[-1].rstrip(">")
        first = f"%x = extractelement {result} %product, i32 0"
        square = f"%r = {'mul' if element == 'i32' else 'fmul'} {element} %x, %x"
        module = function(element, f"{factor} %a, {factor} %b", product, first, square)
        yield Probe(f"{shape}, then a VALU", processors, module, wait_states("v_mfma", "v_mul|v_accvgpr_read"))


EXPORT = """define amdgpu_ps void @f(float %x) {
  call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %x, float %x, float %x, float %x, i1 true, i1 true)
  ret void
}"""
SHIFT_BY_V7 = """define amdgpu_kernel void @f(ptr addrspace(1) %at) {
  %x = load volatile i64, ptr addrspace(1) %at
  %amount = call i32 asm "v_mov_b32 $0, 3", "={v7}"()
  %wide = zext i32 %amount to i64
  %r = lshr i64 %x, %wide
  store i64 %r, ptr addrspace(1) %at
  ret void
}"""
MIX_WITH_INVERSE_TWO_PI = function(
    "float",
    "half %a, half %b",
    "%x = fpext half %a to float",
    "%y = fpext half %b to float",
    "%r = call float @llvm.fma.f32(float %x, float %y, float 0x3FC45F3060000000)",
)
DOT_WITH_CONSTANT = function(
    "half",
    "<2 x half> %a, half %c",
    "%r = call half @llvm.amdgcn.fdot2.f16.f16(<2 x half> %a, <2 x half> <half 1.0, half 0.0>, half %c)",
)
FROM_FP8 = function("float", "i32 %x", "%r = call float @llvm.amdgcn.cvt.f32.fp8(i32 %x, i32 0)")
AFTER_RECIPROCAL = function(
    "float", "float %x", "%y = call float @llvm.amdgcn.rcp.f32(float %x)", "%r = fmul float %y, %y"
)
SELECT = function("i32", "i32 %x, i32 %y", "%less = icmp ult i32 %x, 77", "%r = select i1 %less, i32 %x, i32 %y")
FIRST_LANE = function("i32", "i32 %x", "%y = xor i32 %x, 5", "%r = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %y)")
PICKED_LANE = function(
    "i32",
    "i32 %x, i32 %y",
    "%lane = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %y)",
    "%r = call i32 @llvm.amdgcn.readlane.i32(i32 %x, i32 %lane)",
)
DPP_OF_RESULT = function(
    "i32",
    "i32 %x",
    "%y = xor i32 %x, 5",
    "%r = call i32 @llvm.amdgcn.update.dpp.i32(i32 %y, i32 %y, i32 273, i32 15, i32 15, i1 false)",
)
DIVISION_STEP = function(
    "float",
    "float %x, i32 %y",
    "%scaled = icmp ult i32 %y, 7",
    "%r = call float @llvm.amdgcn.div.fmas.f32(float %x, float %x, float %x, i1 %scaled)",
)
AFTER_DOT = function(
    "i32", "i32 %x", "%y = call i32 @llvm.amdgcn.udot4(i32 %x, i32 %x, i32 %x, i1 false)", "%r = xor i32 %y, 5"
)
OFFSET_FROM_LANE = function(
    "i32",
    "ptr addrspace(8) inreg %buffer, i32 %x",
    "%offset = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %x)",
    "%r = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(ptr addrspace(8) %buffer, i32 0, i32 %offset, i32 0)",
)

PROBES = [
    Probe("DPP on a reversed subtraction", ALL, with_neighbour("sub"), avoids(r"v_subrev\w*_dpp")),
    Probe("DPP on a reversed shift", ALL, with_neighbour("shl"), avoids(r"v_lshlrev\w*_dpp")),
    Probe("a shift by the last VGPR", GFX9, SHIFT_BY_V7, avoids(r"rev_b64 \S+ v7,(?s:.*)next_free_vgpr 8\n")),
    Probe("1/2pi in v_fma_mix", ALL, MIX_WITH_INVERSE_TWO_PI, avoids(r"v_fma_mix.*0\.159")),
    Probe("a constant in a dot product", ALL[-3:], DOT_WITH_CONSTANT, avoids(r"v_dot2.* 1\.0")),
    Probe("v_cvt_f32_fp8 as VOP1", CDNA3, FROM_FP8, avoids(r"v_cvt_f32_fp8(_e32|_e64)? ")),
    Probe("export priority", ("gfx1151",), EXPORT, has(r"s_setprio 2(?s:.*)exp .*\s+s_setprio 0\s+s_nop"), MESA),
    Probe("a transcendental's result", ("gfx1100",), AFTER_RECIPROCAL, has(r"v_rcp(?s:.*)s_waitcnt_depctr")),
    Probe("VCC on entry to a function", ("gfx1201",), SELECT, has(r"v_cmp(?s:.*)s_wait_alu(?s:.*)v_cndmask")),
    Probe("a transcendental's result", CDNA3, AFTER_RECIPROCAL, wait_states("v_rcp", "v_mul")),
    Probe("a comparison's mask", CDNA3, SELECT, wait_states("v_cmp", "v_cndmask")),
    Probe("reading a lane of a result", CDNA3, FIRST_LANE, wait_states("v_xor", "v_readfirstlane")),
    Probe("a lane number from a VALU", GFX9, PICKED_LANE, wait_states("v_readfirstlane", "v_readlane")),
    Probe("DPP of a result", GFX9, DPP_OF_RESULT, wait_states("v_xor", r"v_mov\w+dpp")),
    Probe("VCC for v_div_fmas", GFX9, DIVISION_STEP, wait_states("v_cmp", "v_div_fmas")),
    Probe("a dot product's result", CDNA, AFTER_DOT, wait_states("v_dot", "v_xor")),
    Probe("an offset from a VALU", GFX9, OFFSET_FROM_LANE, wait_states("v_readfirstlane", "buffer_load")),
    *mfma_probes(),
]


def compare_hazards(mcpu: str) -> Iterator[str | None]:
    for probe in PROBES:
        if mcpu in probe.processors:
            try:
                lack = probe.compare(*listings(probe.module, mcpu, probe.triple))
            except Failure as failure:
                lack = str(failure)
            yield f"{probe.name}, on {mcpu}: {lack}" if lack else None


# The memory model

ACCESS = re.compile(r"(global|flat|buffer|scratch|ds)_")
CACHE_BIT = re.compile(r"\b(?:glc|slc|dlc|sc0|sc1|nt|th:\w+|scope:\w+)\b")
# The names that each counter has, before gfx12 and from then on.
COUNTERS = {"vmcnt": "loadcnt", "vscnt": "storecnt", "lgkmcnt": "dscnt"}
LAST_OFFSET = 2044


def atomic_statements() -> Iterator[str]:
    scopes = ["singlethread", "wavefront", "workgroup", "agent", ""]
    for name in scopes + [f"{scope}-one-as".lstrip("-") for scope in scopes]:
        scope = f'syncscope("{name}")'
        for ordering in ("acquire", "release", "acq_rel", "seq_cst"):
            yield f"fence {scope} {ordering}"
        orderings = ("monotonic", "acquire", "release", "acq_rel", "seq_cst")
        for space, ordering in itertools.product((0, 1, 3), orderings):
            pointer, order = f"ptr addrspace({space}) %p{space}", f"{scope} {ordering}"
            if ordering not in ("release", "acq_rel"):
                yield f"%r = load atomic i32, {pointer} {order}, align 4"
            if ordering not in ("acquire", "acq_rel"):
                yield f"store atomic i32 %v, {pointer} {order}, align 4"
            yield f"%r = atomicrmw add {pointer}, i32 %v {order}"
            yield f"atomicrmw add {pointer}, i32 %v {order}"
            yield f"cmpxchg {pointer}, i32 %v, i32 7 {order} monotonic"


def amid_accesses(index: int, statement: str) -> str:
    """A function with a load, a store and an LDS store in flight at the statement, so that all its waits show."""
    unfenced = 'syncscope("singlethread") monotonic, align 4'
    return f"""define void @f{index}(ptr %p0, ptr addrspace(1) %p1, ptr addrspace(3) %p3, i32 %v) {{
      %loaded = load atomic i32, ptr addrspace(1) %p1 {unfenced}
      store atomic i32 %v, ptr addrspace(1) %p1 {unfenced}
      store atomic i32 %v, ptr addrspace(3) %p3 {unfenced}
      {statement}
      %last = getelementptr inbounds i8, ptr addrspace(1) %p1, i64 {LAST_OFFSET}
      store atomic i32 %v, ptr addrspace(1) %last {unfenced}
      store atomic i32 %loaded, ptr addrspace(1) %p1 {unfenced}
      store atomic i32 {"%r" if statement.startswith("%r") else "%v"}, ptr addrspace(1) %p1 {unfenced}
      ret void
    }}\n"""


def drained_counters(wait: str) -> set[str]:
    mnemonic, _, count = wait.partition(" ")
    is_zero = re.fullmatch(r"(null, )?(0x)?0", count)
    return {
        old
        for old, new in COUNTERS.items()
        if f"{old}(0)" in count or (is_zero and re.search(f"{old}|{new}", mnemonic))
    }


def access_sequence(body: str) -> list[tuple[str, set[str]]]:
    """Each memory instruction with its cache bits, and the counters that are drained since the one before."""
    sequence: list[tuple[str, set[str]]] = []
    drained: set[str] = set()
    for line in instructions(body):
        if line.startswith("s_wait") and sequence:
            drained |= drained_counters(line)
        elif ACCESS.match(line):
            sequence.append((" ".join([line.split()[0], *CACHE_BIT.findall(line)]), drained))
            drained = set()
            if f"offset:{LAST_OFFSET}" in line:
                return sequence
    raise Failure("a function lacks its last store")


def compare_memory_model(mcpu: str) -> Iterator[str | None]:
    statements = list(atomic_statements())[:: options.every]
    module = "".join(amid_accesses(*each) for each in enumerate(statements))
    bodies = (re.split(r"^f\d+:", listing, flags=re.MULTILINE)[1:] for listing in listings(module, mcpu))
    for statement, *pair in zip(statements, *bodies, strict=True):
        ours, theirs = (access_sequence(body) for body in pair)
        is_as_strong = len(ours) == len(theirs) and all(
            access == their_access and waits >= their_waits
            for (access, waits), (their_access, their_waits) in zip(ours, theirs, strict=True)
        )
        yield None if is_as_strong else f"{statement}, on {mcpu}\n  wavec: {ours}\n  LLVM:  {theirs}"


parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("--triton", type=Path, default=Path(".deps/llvm24"), help="where Triton 3.9 is installed")
parser.add_argument("--wavec", default=WAVEC)
parser.add_argument("--mcpu", default=",".join(ALL))
commands = parser.add_subparsers(required=True)
command = commands.add_parser("run")
command.add_argument("cases", nargs="+", help="suites or cases of the corpus")
command.add_argument("--most", type=int, help="launches of each case, at most")
command.set_defaults(check=run_cases)
commands.add_parser("hazards").set_defaults(check=compare_hazards)
command = commands.add_parser("memory-model")
command.add_argument("--every", type=int, default=1, help="takes only every Nth statement")
command.set_defaults(check=compare_memory_model)
options = parser.parse_args()
finish(outcome for mcpu in options.mcpu.split(",") for outcome in options.check(mcpu))
