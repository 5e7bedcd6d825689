"""ROCm's code object manager, through which HIP reads code objects, reads ours."""

from ctypes import CDLL, CFUNCTYPE, byref, c_int, c_size_t, c_uint64, c_void_p, create_string_buffer
from pathlib import Path
from typing import Any

import pytest

import wavec

IR = """
@scale = addrspace(1) global [3 x i32] [i32 1, i32 2, i32 3]
@tile = internal addrspace(3) global [16 x i32] poison

define amdgpu_kernel void @"größe"(i8 %byte, ptr addrspace(1) %out) "amdgpu-flat-work-group-size"="1,128" {
  %x = load i32, ptr addrspace(1) @scale
  %old = atomicrmw add ptr addrspace(3) @tile, i32 %x monotonic
  store i32 %old, ptr addrspace(1) %out
  ret void
}
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdhsa_code_object_version", i32 VERSION}
"""

EXECUTABLE = 8
STRING, MAP, LIST = 1, 2, 3
SYMBOL_TYPE, SYMBOL_SIZE = 2, 3
OBJECT, FUNCTION = 1, 2


class CodeObject:
    """Every handle of comgr's is one 64-bit word."""

    def __init__(self, rocm: Path, code: bytes) -> None:
        self.library = CDLL(str(rocm / "lib" / "libamd_comgr.so"))
        self.data = self.get("create_data", EXECUTABLE)
        self.call("set_data", self.data, c_size_t(len(code)), code)

    def call(self, name: str, *arguments: Any) -> None:
        assert getattr(self.library, f"amd_comgr_{name}")(*arguments) == 0, name

    def get(self, name: str, *arguments: Any) -> c_uint64:
        result = c_uint64()
        self.call(name, *arguments, byref(result))
        return result

    def string(self, name: str, handle: c_uint64) -> str:
        size = c_size_t()
        self.call(name, handle, byref(size), None)
        text = create_string_buffer(size.value)
        self.call(name, handle, byref(size), text)
        return text.value.decode()

    def metadata(self, node: c_uint64) -> Any:
        kind = self.get("get_metadata_kind", node).value
        if kind == STRING:
            return self.string("get_metadata_string", node)
        if kind == LIST:
            count = self.get("get_metadata_list_size", node).value
            return [self.metadata(self.get("index_list_metadata", node, c_size_t(index))) for index in range(count)]
        assert kind == MAP
        entries = {}

        def add(key: int, value: int, _: None) -> int:
            entries[self.metadata(c_uint64(key))] = self.metadata(c_uint64(value))
            return 0

        self.call("iterate_map_metadata", node, CFUNCTYPE(c_int, c_uint64, c_uint64, c_void_p)(add), None)
        return entries

    def symbol(self, name: str) -> list[int]:
        symbol = self.get("symbol_lookup", self.data, name.encode())
        return [self.get("symbol_get_info", symbol, attribute).value for attribute in (SYMBOL_TYPE, SYMBOL_SIZE)]


@pytest.mark.parametrize("version", [400, 500, 600])
@pytest.mark.parametrize("mcpu", ["gfx900", "gfx90a:xnack+", "gfx942:sramecc+:xnack-", "gfx1030", "gfx1100", "gfx1201"])
def test_comgr_reads_the_isa_name_metadata_and_symbols(rocm: Path, mcpu: str, version: int) -> None:
    code = wavec.compile(IR.replace("VERSION", str(version)), mcpu)
    read, resources = CodeObject(rocm, code), wavec.abi(code)["kernels"][0]["resources"]
    assert read.string("get_data_isa_name", read.data) == f"amdgcn-amd-amdhsa--{mcpu}"

    (kernel,) = read.metadata(read.get("get_data_metadata", read.data))["amdhsa.kernels"]
    assert (kernel[".name"], kernel[".symbol"]) == ("größe", "größe.kd")
    assert (kernel[".group_segment_fixed_size"], kernel[".max_flat_workgroup_size"]) == ("64", "128")
    arguments = [(each[".offset"], each[".size"], each[".value_kind"]) for each in kernel[".args"][:2]]
    assert arguments == [("0", "1", "by_value"), ("8", "8", "global_buffer")]

    assert read.symbol("größe") == [FUNCTION, resources["code_bytes"]]
    assert read.symbol("größe.kd") == [OBJECT, 64]
    assert read.symbol("scale") == [OBJECT, 12]
