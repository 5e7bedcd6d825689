#!/usr/bin/env python3
"""Says whether an HSA code object looks the same to a runtime as LLVM's for the same module.

Compared: the ELF header, the target, the set of kernels, their arguments, launch limits, float mode and preloading.
Checked in OURS alone: that each descriptor agrees with its metadata and suits the processor.
Free to differ: register counts, enabled inputs, LDS and scratch sizes, and which hidden arguments are listed, except
that OURS may not ask the runtime for a service, such as host calls, that LLVM's does without.

Exits 0 if they agree, 1 with a line for each difference, 2 if a file cannot be read. docs/abi.md has the rules.
"""

import argparse
import struct
import sys
from collections.abc import Iterator
from pathlib import Path

from common.code_object import ET_DYN, CodeObject, Descriptor, Metadata, round_up

ABI_VERSION_V4 = 2
FEATURES: dict[int, frozenset[str]] = {  # by the low byte of e_flags
    **dict.fromkeys(
        [0x2C, 0x2D, 0x2E, 0x2F, 0x31, 0x32, 0x51], frozenset({"gfx9"})
    ),  # gfx900 to gfx906, 909, 90c, gfx9-generic
    0x3F: frozenset({"gfx9", "agprs", "preload"}),  # gfx90a
    0x4C: frozenset({"gfx9", "agprs", "preload", "architected"}),  # gfx942
    0x4F: frozenset({"gfx9", "agprs", "preload", "architected", "large-lds"}),  # gfx950
    0x5F: frozenset({"gfx9", "agprs", "preload", "architected"}),  # gfx9-4-generic
    **dict.fromkeys([0x36, 0x37, 0x38, 0x39, 0x3D, 0x3E, 0x45, 0x53], frozenset()),  # gfx103x, gfx10-3-generic
    **dict.fromkeys([0x41, 0x47, 0x54], frozenset({"architected", "sixteen-sgprs"})),  # gfx1100, gfx1102, gfx11-generic
    **dict.fromkeys([0x46, 0x44, 0x43, 0x4A, 0x55, 0x58], frozenset({"architected"})),  # gfx1101, gfx1103, gfx115x
    **dict.fromkeys([0x48, 0x4E, 0x59], frozenset({"architected"})),  # gfx1200, gfx1201, gfx12-generic
}
USER_SGPRS = [4, 2, 2, 2, 2, 2, 1]  # by bit of the properties word
FLOAT_MODE = {
    "f32 rounding": (12, 2),
    "f16/f64 rounding": (14, 2),
    "f32 denormals": (16, 2),
    "f16/f64 denormals": (18, 2),
    "DX10 clamp": (21, 1),
    "IEEE": (23, 1),
    "f16 overflow": (26, 1),
}
MUST_BE_ZERO = {"rsrc1": 0x1B50_0C00, "rsrc2": 0x80FF_E040, "properties": 0xF380}
SAME_IN_KERNEL = {
    ".symbol": None,
    ".kind": "normal",
    ".wavefront_size": None,
    ".max_flat_workgroup_size": None,
    ".reqd_workgroup_size": [0, 0, 0],
    ".uniform_work_group_size": 0,
}  # with the value if left out
SERVICES = {f"hidden_{kind}" for kind in ("hostcall_buffer", "heap_v1", "default_queue", "completion_action")}
SAME_IN_ARGUMENT = [".offset", ".size", ".value_kind", ".address_space"]
REQUIRED = [
    ".symbol",
    ".kernarg_segment_size",
    ".kernarg_segment_align",
    ".group_segment_fixed_size",
    ".private_segment_fixed_size",
    ".wavefront_size",
    ".sgpr_count",
    ".vgpr_count",
    ".max_flat_workgroup_size",
]


def xyz(name: str, offset: int, size: int) -> dict[str, tuple[int, int]]:
    return {f"{name}_{axis}": (offset + size * index, size) for index, axis in enumerate("xyz")}


HIDDEN_V4 = {
    **xyz("global_offset", 0, 8),
    "printf_buffer": (24, 8),
    "hostcall_buffer": (24, 8),
    "default_queue": (32, 8),
    "completion_action": (40, 8),
    "multigrid_sync_arg": (48, 8),
}  # offset and size
HIDDEN_V5 = {
    **xyz("block_count", 0, 4),
    **xyz("group_size", 12, 2),
    **xyz("remainder", 18, 2),
    **xyz("global_offset", 40, 8),
    "grid_dims": (64, 2),
    "printf_buffer": (72, 8),
    "hostcall_buffer": (80, 8),
    "multigrid_sync_arg": (88, 8),
    "heap_v1": (96, 8),
    "default_queue": (104, 8),
    "completion_action": (112, 8),
    "dynamic_lds_size": (120, 4),
    "private_base": (192, 4),
    "shared_base": (196, 4),
    "queue_ptr": (200, 8),
}


def bits(word: int, low: int, count: int = 1) -> int:
    return word >> low & (1 << count) - 1


def differ(what: str, ours: object, llvm: object) -> Iterator[str]:
    if ours != llvm:
        yield f"{what} is {ours}, LLVM has {llvm}"


def split_arguments(kernel: Metadata) -> tuple[list[Metadata], list[Metadata]]:
    """The explicit arguments and the hidden ones."""
    listed = kernel.get(".args", [])
    hidden = [each for each in listed if each[".value_kind"].startswith("hidden_")]
    return [each for each in listed if each not in hidden], hidden


def end_of(arguments: list[Metadata]) -> int:
    return max((each[".offset"] + each[".size"] for each in arguments), default=0)


def compare_arguments(ours: Metadata, llvm: Metadata, v4: bool) -> Iterator[str]:
    (explicit, hidden), (their_explicit, their_hidden) = split_arguments(ours), split_arguments(llvm)
    yield from differ("the number of explicit arguments", len(explicit), len(their_explicit))
    for index, (mine, theirs) in enumerate(zip(explicit, their_explicit, strict=False)):
        for key in SAME_IN_ARGUMENT:
            yield from differ(f"argument {index} {key}", mine.get(key), theirs.get(key))
        if mine.get(".pointee_align", 1) < theirs.get(".pointee_align", 1):
            yield from differ(f"argument {index} .pointee_align", mine.get(".pointee_align"), theirs[".pointee_align"])

    # A hidden argument has its place whether or not LLVM lists it.
    end = end_of(their_explicit)
    base = round_up(end, 8)
    places = {
        f"hidden_{kind}": (base + offset, size) for kind, (offset, size) in (HIDDEN_V4 if v4 else HIDDEN_V5).items()
    }
    places |= {each[".value_kind"]: (each[".offset"], each[".size"]) for each in their_hidden}
    asked, they_asked = ({each[".value_kind"] for each in listed} & SERVICES for listed in (hidden, their_hidden))
    if asked - they_asked:
        yield f"it asks for {', '.join(sorted(asked - they_asked))}, which LLVM's does without"
    for each in hidden:
        kind = each[".value_kind"]
        if kind != "hidden_none":
            yield from differ(f"{kind} (offset, size)", (each[".offset"], each[".size"]), places.get(kind))

    size, their_size = ours[".kernarg_segment_size"], llvm[".kernarg_segment_size"]
    least = round_up(max(end, end_of(hidden)), 4)
    most = max(their_size, base + (56 if v4 else 256) if hidden else 0)
    if size != their_size and not least <= size <= most:
        yield f".kernarg_segment_size is {size}, LLVM has {their_size}; these arguments allow {least} to {most}"

    align, their_align = ours[".kernarg_segment_align"], llvm[".kernarg_segment_align"]
    excused = (align, their_align) == ((8, 4) if hidden else (4, 8)) and bool(hidden) != bool(their_hidden)
    if not excused:  # the hidden block alone raises 4 to 8
        yield from differ(".kernarg_segment_align", align, their_align)


def check_against_metadata(kernel: Metadata, kd: Descriptor) -> Iterator[str]:
    described = {
        ".kernarg_segment_size": kd.kernarg,
        ".group_segment_fixed_size": kd.lds,
        ".private_segment_fixed_size": kd.scratch,
        ".wavefront_size": 32 if bits(kd.properties, 10) else 64,
        ".uses_dynamic_stack": bits(kd.properties, 11),
        ".workgroup_processor_mode": bits(kd.rsrc1, 29),
    }
    for key, value in described.items():
        if kernel.get(key, value) != value:
            yield f"{key} is {kernel[key]}, but {value} in the descriptor"


def check_inputs(kd: Descriptor, features: frozenset[str]) -> Iterator[str]:
    count, preloaded = bits(kd.rsrc2, 1, 5), bits(kd.preload, 0, 7)
    enabled = preloaded + sum(size for bit, size in enumerate(USER_SGPRS) if bits(kd.properties, bit))
    if not enabled <= count <= 16:
        yield f"the user SGPR count is {count}; the enabled inputs take {enabled}, and 16 is the limit"
    filled = count + bits(kd.rsrc2, 7, 4).bit_count()
    if "sixteen-sgprs" in features and bits(kd.properties, 10) and filled < 16:
        yield f"user and system SGPRs make {filled}; in wave32 this processor needs 16"
    if "architected" in features and (bits(kd.properties, 0) or bits(kd.properties, 5)):
        yield "the scratch resource or flat scratch init is enabled, but scratch is architected"
    if kd.preload and "preload" not in features:
        yield "arguments are preloaded, which this processor cannot do"
    if 4 * (bits(kd.preload, 7, 9) + preloaded) > kd.kernarg:
        yield "the preloaded arguments end past the kernarg segment"
    if (kd.scratch or bits(kd.properties, 11)) and not bits(kd.rsrc2, 0):
        yield "scratch is used but not enabled in rsrc2"
    if bits(kd.rsrc2, 11, 2) == 3:
        yield "the work-item id field of rsrc2 is 3"


def check_resources(kernel: Metadata, kd: Descriptor, features: frozenset[str]) -> Iterator[str]:
    vgprs, agprs, sgprs = kernel[".vgpr_count"], kernel.get(".agpr_count", 0), kernel[".sgpr_count"]
    allotted = (bits(kd.rsrc1, 0, 6) + 1) * (8 if "agprs" in features or bits(kd.properties, 10) else 4)
    if vgprs > allotted:
        yield f".vgpr_count is {vgprs}, but the descriptor allots {allotted}"
    first_agpr = (bits(kd.rsrc3, 0, 6) + 1) * 4
    if "agprs" in features and not vgprs - agprs <= first_agpr <= allotted - agprs:
        yield f"AGPRs start at {first_agpr} of {allotted} registers, but .vgpr_count is {vgprs} and .agpr_count {agprs}"
    blocks = bits(kd.rsrc1, 6, 4)
    allotted = round_up((blocks + 1) * 8, 16)  # counted in eights, handed out in sixteens
    if "gfx9" in features and sgprs > allotted:
        yield f".sgpr_count is {sgprs}, but the descriptor allots {allotted}"
    if "gfx9" not in features and blocks:
        yield "the SGPR field of rsrc1 is not 0"
    if kd.lds > (160 if "large-lds" in features else 64) << 10:
        yield f"{kd.lds} bytes of LDS are more than the processor has"


def check_form(code: CodeObject, name: str, kd: Descriptor) -> Iterator[str]:
    for word, mask in MUST_BE_ZERO.items():
        if wrong := getattr(kd, word) & mask:
            yield f"bits {wrong:#x} of {word} must be 0"
    if any(kd.reserved):
        yield "reserved bytes of the descriptor are not 0"
    if kd.address % 64:
        yield "the descriptor is not 64-aligned"
    entry = kd.address + kd.entry
    if code.header["type"] == ET_DYN and (entry % 256 or entry != code.symbols.get(name, (0, entry))[1]):
        yield f"the entry point {entry:#x} is not the 256-aligned start of the kernel"


def compare_kernel(name: str, ours: CodeObject, llvm: CodeObject, features: frozenset[str]) -> Iterator[str]:
    mine, theirs = ours.kernels[name], llvm.kernels[name]
    if missing := [key for key in REQUIRED if key not in mine]:
        yield f"the metadata lacks {', '.join(missing)}"
        return
    for key, default in SAME_IN_KERNEL.items():
        yield from differ(key, mine.get(key, default), theirs.get(key, default))
    yield from compare_arguments(mine, theirs, llvm.header["ABI version"] == ABI_VERSION_V4)
    kd = ours.descriptor(mine[".symbol"])
    if kd is None:
        yield f"no descriptor is exported as {mine['.symbol']}"
        return
    if their_kd := llvm.descriptor(theirs[".symbol"]):
        for field, place in FLOAT_MODE.items():
            yield from differ(f"the {field} mode", bits(kd.rsrc1, *place), bits(their_kd.rsrc1, *place))
        if their_kd.preload and not kd.preload:
            yield "no arguments are preloaded, though the module asks for it"
    if bits(kd.properties, 11) and ".uses_dynamic_stack" not in mine and ours.header["ABI version"] > ABI_VERSION_V4:
        yield "the descriptor has a dynamic stack, but the metadata lacks .uses_dynamic_stack"
    yield from check_against_metadata(mine, kd)
    yield from check_inputs(kd, features)
    yield from check_resources(mine, kd, features)
    yield from check_form(ours, name, kd)


def compare(ours: CodeObject, llvm: CodeObject) -> Iterator[str]:
    for key, value in ours.header.items():
        yield from differ(f"ELF {key}", hex(value), hex(llvm.header[key]))
    for key in ("amdhsa.version", "amdhsa.target"):
        yield from differ(key, ours.metadata.get(key), llvm.metadata.get(key))
    features = FEATURES.get(llvm.header["flags"] & 0xFF)
    if features is None:
        raise ValueError(f"processor {llvm.header['flags'] & 0xFF:#x} is not in this tool's table")
    for name in sorted(ours.kernels.keys() | llvm.kernels.keys()):
        if name not in ours.kernels or name not in llvm.kernels:
            yield f"kernel {name}: {'LLVM has no such kernel' if name in ours.kernels else 'missing'}"
        else:
            yield from (f"kernel {name}: {problem}" for problem in compare_kernel(name, ours, llvm, features))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("ours", metavar="OURS.hsaco", type=Path)
    parser.add_argument("llvm", metavar="LLVM.hsaco", type=Path)
    options = parser.parse_args()
    try:
        objects = []
        for where in (options.ours, options.llvm):
            objects.append(CodeObject(where.read_bytes()))
        where = f"{options.ours} against {options.llvm}"
        problems = list(compare(*objects))
    except (OSError, ValueError, LookupError, TypeError, AttributeError, struct.error) as cause:
        reason = f"no {cause} in the metadata" if isinstance(cause, KeyError) else cause
        print(f"error: cannot read {where}: {reason}", file=sys.stderr)
        return 2
    for problem in problems:
        print(f"error: {problem}", file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
