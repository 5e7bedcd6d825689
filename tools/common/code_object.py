"""Reads an HSA code object's header, symbols, metadata and descriptors, independently of wavec's own reader."""

import struct
from dataclasses import dataclass
from io import BytesIO
from typing import Any

ET_DYN, EM_AMDGPU, SHT_SYMTAB, SHT_NOTE, SHT_DYNSYM, NT_AMDGPU_METADATA = 3, 224, 2, 7, 11, 32

Metadata = dict[str, Any]


def round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple


def unpack(stream: BytesIO) -> Any:
    """One MessagePack value."""

    def number(code: str) -> Any:
        return struct.unpack(f">{code}", stream.read(struct.calcsize(f">{code}")))[0]

    tag = number("B")
    if tag < 0x80 or tag >= 0xE0:
        return tag if tag < 0x80 else tag - 256
    if tag in (0xC0, 0xC2, 0xC3):
        return None if tag == 0xC0 else tag == 0xC3
    if 0xCA <= tag <= 0xD3:
        return number("fdBHIQbhiq"[tag - 0xCA])
    if tag < 0x90 or tag in (0xDE, 0xDF):
        return {unpack(stream): unpack(stream) for _ in range(tag & 15 if tag < 0x90 else number("HI"[tag - 0xDE]))}
    if tag < 0xA0 or tag in (0xDC, 0xDD):
        return [unpack(stream) for _ in range(tag & 15 if tag < 0xA0 else number("HI"[tag - 0xDC]))]
    if tag < 0xC0 or 0xD9 <= tag <= 0xDB:
        return stream.read(tag & 31 if tag < 0xC0 else number("BHI"[tag - 0xD9])).decode()
    raise ValueError(f"MessagePack type {tag:#x} in the metadata")


@dataclass
class Descriptor:
    address: int
    reserved: bytes
    lds: int
    scratch: int
    kernarg: int
    entry: int
    rsrc3: int
    rsrc1: int
    rsrc2: int
    properties: int
    preload: int


class CodeObject:
    def __init__(self, data: bytes) -> None:
        if data[:6] != b"\x7fELF\x02\x01" or struct.unpack_from("<H", data, 18)[0] != EM_AMDGPU:
            raise ValueError("not an AMDGPU ELF file")
        kind, table, flags, count = struct.unpack_from("<H22xQI8xH", data, 16)
        self.header = {"OSABI": data[7], "ABI version": data[8], "type": kind, "flags": flags}
        sections = [struct.unpack_from("<4xI8xQQQI", data, table + 64 * index) for index in range(count)]
        self.contents = [(address, data[offset : offset + size]) for _, address, offset, size, _ in sections]
        # The section and value of each symbol.
        self.symbols: dict[str, tuple[int, int]] = {}
        self.metadata: Metadata = {}
        self.kernels: dict[str, Metadata] = {}
        for (section, *_, link), (_, body) in zip(sections, self.contents, strict=True):
            if section == (SHT_DYNSYM if kind == ET_DYN else SHT_SYMTAB):  # a loader sees only the dynamic ones
                names = self.contents[link][1]
                for name, home, value in struct.iter_unpack("<I2xHQ8x", body):
                    if 0 < home < count:
                        self.symbols[names[name : names.index(0, name)].decode()] = home, value
            elif section == SHT_NOTE:
                self.read_notes(BytesIO(body))

    def read_notes(self, stream: BytesIO) -> None:
        while head := stream.read(12):
            owner_size, size, kind = struct.unpack("<III", head)
            owner, body = stream.read(round_up(owner_size, 4)), stream.read(round_up(size, 4))
            if owner.rstrip(b"\0") == b"AMDGPU" and kind == NT_AMDGPU_METADATA:  # one for each linked object
                self.metadata = unpack(BytesIO(body))
                self.kernels |= {kernel[".name"]: kernel for kernel in self.metadata["amdhsa.kernels"]}

    def descriptor(self, symbol: str) -> Descriptor | None:
        if symbol not in self.symbols:
            return None
        home, address = self.symbols[symbol]
        start, body = self.contents[home]
        raw = body[address - start :][:64]
        if len(raw) < 64:
            return None
        return Descriptor(address, raw[12:16] + raw[24:44] + raw[60:], *struct.unpack("<III4xq20xIIIHH4x", raw))
