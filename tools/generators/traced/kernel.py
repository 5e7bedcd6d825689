"""Builds control flow and the whole kernel, runs it on the model, and writes the case."""

import json
import struct
from collections.abc import Callable
from itertools import product
from pathlib import Path
from typing import Any

from .builder import Run, T, Value, Write
from .memory import LONG_ROW, Memory, Object
from .semantics import (
    CONSTANT,
    GLOBAL,
    I8,
    I16,
    I32,
    I64,
    INT_TESTS,
    LDS,
    PRIVATE,
    compare,
    floating,
    integer,
    pointer,
)

INPUT_BYTES = 512
MAX_TRIPS = 6
STORED = [
    I8,
    I16,
    I32,
    I32,
    I32,
    I32,
    I64,
    integer(24),
    integer(128),
    integer(8, 4),
    integer(8, 3),
    integer(16, 2),
    integer(16, 3),
    integer(32, 2),
    integer(32, 3),
    integer(32, 4),
    integer(32, 8),
    integer(1, 8),
]


class Kernel(Memory):
    item: Value

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.depth = 0

    def scope(self, build: Callable[[], T]) -> tuple[Run, Write, T]:
        """As collect. What it defines is not seen afterwards, so its unused values are observed."""
        saved = self.values, self.pointers, self.repeatable
        self.values, self.pointers, self.repeatable = self.values[:], self.pointers[:], self.repeatable[:]
        self.depth += 1

        def whole() -> T:
            result = build()
            for value in self.values[len(saved[0]) :]:
                if not value.used:
                    self.observe(value)
            return result

        collected = self.collect(whole)
        self.depth -= 1
        self.values, self.pointers, self.repeatable = saved
        return collected

    def branch_statement(self) -> None:
        rng, test = self.rng, self.condition()
        guards_load = self.kind >= 2 and self.chance(0.4)
        types = (
            [rng.choice(self.stored)]
            if guards_load
            else [self.any_type(self.chance(self.kind % 2 / 2)) for _ in range(rng.randint(1, 3))]
        )
        moves_pointer = rng.choice(self.pointers) if self.kind >= 2 and not guards_load and self.chance(0.3) else None

        def arm(is_empty: bool) -> list[Value]:
            if guards_load and not is_empty and (at := self.address(types[0].size, False)):
                results = [self.load(types[0], at)]
            else:
                self.statements(0 if is_empty else rng.choice([1, 1, 2, 5]))
                results = [
                    self.odd_constant(t) if is_empty and guards_load or self.chance(0.15) else self.pick(t)
                    for t in types
                ]
            results += (
                [rng.choice([each for each in self.pointers if each.space == moves_pointer.space])]
                if moves_pointer
                else []
            )
            for result in results:
                result.used = True
            return results

        arms = [self.scope(lambda: arm(False)), self.scope(lambda: arm(guards_load or self.chance(0.5)))]
        phis = [self.join(self.new(a.type, [test, a, b]), a, b) for a, b in zip(arms[0][2], arms[1][2], strict=True)]
        labels, done = [self.fresh("then"), self.fresh("else")], self.fresh("join")

        def run(items: list[int]) -> None:
            for (run_arm, _, results), wanted in zip(arms, (1, 0), strict=True):
                taken = [item for item in items if test.data[item][0] == wanted]
                run_arm(taken)
                for (phi, result), item in product(zip(phis, results, strict=True), taken):
                    phi.data[item] = result.data[item]

        def write() -> None:
            is_triangle = guards_load and self.chance(0.9)
            self.line(f"br {test.typed}, label %{labels[0]}, label %{done if is_triangle else labels[1]}")
            ends = [self.block] * 2
            for side in range(2 - is_triangle):
                self.label(labels[side])
                arms[side][1]()
                self.line(f"br label %{done}")
                ends[side] = self.block
            self.label(done)
            for phi, a, b in zip(phis, arms[0][2], arms[1][2], strict=True):
                self.line(f"{phi} = phi {phi.type} [{a}, %{ends[0]}], [{b}, %{ends[1]}]")

        self.steps.append((run, write))
        self.values += phis[: len(types)]
        self.pointers += phis[len(types) :]
        if guards_load and self.chance(0.6):
            self.integer_statement()
            self.branch_statement()

    def loop_statement(self) -> None:
        """A counted loop that may start anywhere in its counter's range, and whose values are used after it."""
        rng, t = self.rng, self.rng.choice([I8, I16, I32, I32, I32, I64])
        step = rng.choice([1, 1, 1, 2, 3, 4, -1, -2, 16])
        first = rng.choice(
            [0, 0, 1, -step * rng.randint(1, 4), (t.mask >> 1) - step * rng.randrange(4), self.odd_bits(t)]
        )
        start = self.constant(t, first) if self.chance(0.7) else self.op("add", self.op("and", self.pick(t), 3), first)
        is_counted = self.chance(0.5)
        trips = (
            self.constant(t, rng.randint(1, MAX_TRIPS))
            if is_counted
            else self.op("add", self.op("and", self.pick(t, self.chance(0.4)), 3), 1)
        )
        end = (
            self.constant(t, first + step * trips.data[0][0])
            if is_counted and start.data[0]
            else self.op("add", start, self.op("mul", trips, step))
        )
        starts = [start] + [self.pick(self.any_type(self.chance(self.kind % 2 / 2))) for _ in range(rng.randint(1, 3))]
        phis = [self.new(value.type, [value, end]) for value in starts]
        phis[0].possible = {
            bits + step * trip & t.mask for bits in start.possible for trip in range(max(trips.possible))
        }

        def body() -> tuple[list[Value], list[Value]]:
            self.values += phis
            self.statements(rng.randint(1, 6))
            nexts = [self.op("add", phis[0], step)] + [
                self.other(phi) if self.chance(0.2) else self.pick(phi.type) for phi in phis[1:]
            ]
            kept = [self.recent(self.values) for _ in range(2)] + nexts[1:]
            for value in nexts + kept:
                value.used = True
            return nexts, kept

        run_body, write_body, (nexts, kept) = self.scope(body)
        tests = set(INT_TESTS)  # Those that always agreed with "ne".
        head, done, again = self.fresh("loop"), self.fresh("exit"), self.fresh("%again")

        def run(items: list[int]) -> None:
            sources = starts
            while items:
                for item in items:
                    for phi, data in zip(phis, [source.data[item] for source in sources], strict=True):
                        phi.data[item] = data
                run_body(items)
                for pair in {(nexts[0].data[item][0], end.data[item][0]) for item in items}:
                    tests.intersection_update(
                        [test for test in tests if compare(t, test, *pair) == (pair[0] != pair[1])]
                    )
                items, sources = [item for item in items if nexts[0].data[item] != end.data[item]], nexts

        def write() -> None:
            self.line(f"br label %{head}")
            before = self.block
            self.label(head)
            at = len(self.lines)
            write_body()
            self.lines[at:at] = [
                f"  {phi} = phi {phi.type} [{a}, %{before}], [{b}, %{self.block}]"
                for phi, a, b in zip(phis, starts, nexts, strict=True)
            ]
            self.line(f"{again} = icmp {rng.choice(sorted(tests))} {nexts[0].typed}, {end}")
            hint = f", !llvm.loop !{len(self.metadata)}" * self.chance(0.3)
            self.metadata.append(
                f'!{len(self.metadata)} = distinct !{{!{len(self.metadata)}, !{{!"llvm.loop.unroll.disable"}}}}'
            )
            self.line(f"br i1 {again}, label %{head}, label %{done}{hint}")
            self.label(done)

        self.steps.append((run, write))
        for value in kept:
            value.used = False
        self.values += kept

    def visit_neighbours(self) -> None:
        self.barrier()
        own, self.reading_only = self.pointers, True
        self.pointers = own[:]
        for holder in self.objects:
            if holder.base.space != PRIVATE:
                uniform = self.constant(I32, self.rng.randrange(self.items))
                self.pointers.append(
                    self.row(
                        holder,
                        uniform if self.chance(0.5) else self.op("urem", self.op("add", self.item, 3), self.items),
                    )
                )
        self.statements(self.rng.randint(2, 8))
        self.pointers, self.reading_only = own, False
        self.barrier()

    def statements(self, count: int) -> None:
        # For each kind of kernel.
        weights: dict[Callable[[], None], tuple[float, ...]] = {
            self.integer_statement: (30, 8, 6, 12),
            self.float_statement: (0, 26, 0, 4),
            self.vector_statement: (2, 4, 1, 2),
            self.load_statement: (1, 1, 14, 6),
            self.store_statement: (0, 0, 14, 6),
            self.pointer_statement: (0, 0, 7, 3),
            self.burst_statement: (0.5, 1, 6, 2),
            self.counter_statement: (0, 0, 0.3, 1),
            self.wave_statement: (0, 0, 0, 4),
            self.branch_statement: (2, 2, 3, 5) if self.depth < 3 else (0,) * 4,
            self.loop_statement: (1, 1, 2, 3) if self.depth < 2 else (0,) * 4,
            self.visit_neighbours: (0, 0, 1, 0.5) if not (self.depth or self.reading_only) else (0,) * 4,
            self.repeat_statement: (2, 1, 1, 1),
        }
        for statement in self.rng.choices(list(weights), [row[self.kind] for row in weights.values()], k=count):
            statement()

    def odd_bytes(self, count: int) -> bytearray:
        types = [I32, I32, I64, I16, I8] + [floating(name) for name in self.formats] * 3 * (self.kind == 1)
        data = bytearray()
        while len(data) < count:
            t = self.rng.choice(types)
            data += b"".join(self.odd_bits(t).to_bytes(t.size, "little") for _ in range(8 // t.size))
        return data[:count]

    def buffer(self, name: str, contents: bytearray, room: int, writable: bool = True) -> Value:
        attributes = (
            "noalias " * self.chance(0.5)
            + "readonly " * (not writable and self.chance(0.5))
            + "align 16 " * self.chance(0.3)
        )
        self.params.append((f"{pointer(GLOBAL)} {attributes}{name}", contents if writable else bytes(contents)))
        return self.place(name, GLOBAL, contents, room, writable)

    def make_objects(self, source: Value) -> None:
        rng, sizes = (
            self.rng,
            self.rng.sample([16, 32, 48, 64, 128, 320][: 6 if self.items < 34 else 4], self.rng.choice([1, 1, 3])),
        )
        if self.items == 4 and self.chance(0.6):
            sizes = [LONG_ROW]
        for space in rng.choice(
            [
                [GLOBAL] * 2,
                [LDS] * 3,
                [PRIVATE] * 2,
                [GLOBAL, LDS, LDS, PRIVATE],
                [GLOBAL, GLOBAL, LDS, PRIVATE, PRIVATE],
            ]
        ):
            row = rng.choice(sizes)
            size = row if space == PRIVATE else row * self.items
            name = self.fresh("@lds" if space == LDS else "%object")
            base = (
                self.buffer(name, self.odd_bytes(size), row)
                if space == GLOBAL
                else self.place(name, space, bytearray(size), row)
            )
            if space == LDS:
                self.globals.append(f"{name} = internal addrspace(3) global [{size} x i8] poison, align 16")
            elif space == PRIVATE:
                self.line(f"{name} = alloca [{size} x i8], align 16, addrspace(5)")
            self.objects.append(Object(base, row))
            self.pointers.append(self.row(self.objects[-1], self.item))
            for offset in range(0, row * (space != GLOBAL), 320):
                length = self.constant(I32, min(row, 320))
                self.transfer(
                    "memcpy",
                    self.moved(self.pointers[-1], offset),
                    self.advance(source, self.item, 2 + offset // 320),
                    length,
                )

    def build(self) -> None:
        rng, results = self.rng, bytearray()
        self.stored = rng.sample(STORED, rng.choice([1, 2, 5])) + [I32]
        self.item = Value("%item", I32, self.items)
        self.item.data = [(item,) for item in range(self.items)]
        self.line("%item = call i32 @llvm.amdgcn.workitem.id.x()")
        row_bytes = self.fixed("", I32, (0,))  # Known once all values have their place.
        self.out = self.advance(
            self.buffer("%out", results, 0),
            self.lanewise(I32, [self.item, row_bytes], int.__mul__, lambda: f"mul i32 %item, {row_bytes}"),
        )
        source = self.buffer("%in", self.odd_bytes(INPUT_BYTES), INPUT_BYTES, writable=False)
        self.shared = self.buffer("%counters", self.odd_bytes(256), 256)
        table = self.odd_bytes(128)
        escaped = "".join(f"\\{byte:02X}" for byte in table)
        self.globals.append(f'@table = addrspace(4) constant [128 x i8] c"{escaped}", align 16')
        self.zero = self.argument(I32, 0)
        self.values = [self.item] + [self.argument(t, self.odd_bits(t)) for t in (I8, I16, I32, I32, I64)]
        own = self.advance(source, self.item, 4 if self.items > 16 else 16)
        own.room, own.align = 200, 4
        self.values += [
            self.load(t, self.moved(own, 8 * index), plain=True) for index, t in enumerate([I32, I64, I32, I16])
        ]
        self.pointers = [source, own, self.place("@table", CONSTANT, table, 128, writable=False)]
        if self.kind >= 2:
            self.make_objects(source)
        self.rows = self.pointers[3:]
        self.statements(rng.choice([8, 20, 20, 40, 40, 70, 70, 180]))
        for value in self.values[:]:
            if not value.used:
                self.observe(value)
        for holder, row in zip(self.objects, self.rows, strict=True):
            if holder.base.space != GLOBAL and holder.row == LONG_ROW:
                self.transfer("memcpy", self.advance(self.out, self.out_bytes), row, self.constant(I32, LONG_ROW))
                self.out_bytes += LONG_ROW
            elif holder.base.space != GLOBAL:
                for offset in range(0, holder.row, 16):
                    self.observe(self.load(integer(32, 4), self.moved(row, offset), plain=True))
        size = self.out_bytes + -self.out_bytes % 16
        row_bytes.name, row_bytes.data = str(size), [(size,)] * self.items
        results += bytes(size * self.items or 4)

    def case(self, seed: int) -> tuple[str, dict[str, object]]:
        """The module and its case.json."""
        self.build()

        def words(data: bytes | bytearray) -> dict[str, object]:
            return {"dtype": "uint32", "values": list(struct.unpack(f"<{len(data) // 4}I", data))}

        args: list[dict[str, Any]] = [
            arg if isinstance(arg, dict) else {"buffer": words(arg)} for _, arg in self.params
        ]
        for run, _ in self.steps:
            run(list(range(self.items)))
        for spec, (_, arg) in zip(args, self.params, strict=True):
            if isinstance(arg, bytearray):
                spec["expect"] = words(arg)
        for _, write in self.steps:
            write()
        head = f"define amdgpu_kernel void @traced({', '.join(text for text, _ in self.params)}) {{\nentry:"
        module = [
            'target triple = "amdgcn-amd-amdhsa"',
            *self.globals,
            head,
            *self.lines,
            "  ret void\n}",
            *self.helpers.values(),
            *self.metadata,
        ]
        launch = {"kernel": "traced", "groups": [1, 1, 1], "block": [self.items, 1, 1], "args": args}
        return "\n".join(module) + "\n", {"origin": f"traced-case {seed}", "launches": [launch]}


def write_case(seed: int, folder: Path) -> None:
    module, case = Kernel(seed).case(seed)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "module.ll").write_text(module)
    (folder / "case.json").write_text(json.dumps(case) + "\n")
