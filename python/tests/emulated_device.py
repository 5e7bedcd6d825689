"""A tinygrad device, EMULATED, that renders and loads as the AMD device does but launches on wavec's emulator.

Name it with its processor, as in `DEV=EMULATED:LLVM:gfx1100`.
"""

import sys
from typing import Any
from unittest.mock import MagicMock

import numpy as np
from tinygrad.device import Compiled, Program, TinyELF
from tinygrad.renderer.llvmir import AMDLLVMRenderer
from tinygrad.runtime.autogen import amdgpu_kd
from tinygrad.runtime.ops_amd import AMDProgram
from tinygrad.runtime.ops_python import PythonAllocator
from tinygrad.runtime.support.elf import elf_loader

import wavec
import wavec.tinygrad

# The queue pointer, the dispatch id, flat scratch init and the private segment size.
UNFILLED_USER_SGPRS = 0b111_0100

launched: list[bytes] = []


def check_with_tinygrads_loader(obj: TinyELF) -> None:
    gpu = MagicMock(sqtt_enabled=False, target=(11, 0, 0))
    gpu.iface.props = {"lds_size_in_kb": 64}
    gpu.allocator.alloc.return_value.va_addr = 0
    loaded = AMDProgram(gpu, obj)
    (kernel,) = wavec.abi(obj.lib)["kernels"]
    resources = kernel["resources"]
    sections = elf_loader(obj.lib)[1]
    (text,) = (section.header for section in sections if section.name == ".text")
    assert text.sh_addr <= loaded.prog_addr < text.sh_addr + text.sh_size and loaded.prog_addr % 256 == 0
    assert (loaded.group_segment_size, loaded.wave32) == (resources["lds_bytes"], resources["wave_size"] == 32)
    # Its launch fills no other user SGPRs, and writes no hidden argument.
    (rodata,) = (section.content for section in sections if section.name == ".rodata")
    descriptor = amdgpu_kd.llvm_amdhsa_kernel_descriptor_t.from_buffer_copy(rodata)
    assert descriptor.kernel_code_properties & UNFILLED_USER_SGPRS == 0 and descriptor.kernarg_preload == 0
    assert not any(argument["kind"].startswith("hidden") for argument in kernel["arguments"])


class EmulatedProgram(Program[Any]):
    def __init__(self, dev: Compiled, obj: TinyELF) -> None:
        check_with_tinygrads_loader(obj)
        self.obj = obj

    def __call__(
        self,
        *bufs: memoryview,
        global_size: tuple[int, int, int] = (1, 1, 1),
        local_size: tuple[int, int, int] = (1, 1, 1),
        vals: tuple[int, ...] = (),
        wait: bool = False,
        timeout: int | None = None,
    ) -> None:
        buffers = [np.frombuffer(buffer, np.uint8) for buffer in bufs]
        # The emulator takes no buffers that overlap, so a later view of the same memory is read-only.
        for index, buffer in enumerate(buffers):
            buffer.flags.writeable = not any(np.shares_memory(buffer, earlier) for earlier in buffers[:index])
        types = [dtype for _, _, dtype, _ in self.obj.signature[len(bufs) :]]
        scalars = [np.dtype(dtype.fmt).type(value) for dtype, value in zip(types, vals, strict=True)]
        wavec.run(self.obj.lib, *buffers, *scalars, groups=global_size, block=local_size, strict=True)
        launched.append(self.obj.lib)


class EmulatedDevice(Compiled):
    def __init__(self, device: str) -> None:
        super().__init__(device, PythonAllocator(self), [AMDLLVMRenderer], EmulatedProgram)  # type: ignore[arg-type]

    def _renderer_name(self, r: type[Any]) -> str:
        return "LLVM"


sys.modules["tinygrad.runtime.ops_emulated"] = sys.modules[__name__]
