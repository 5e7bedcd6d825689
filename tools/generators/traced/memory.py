"""Builds pointers and accesses that stay inside their objects, though their indices may wrap on the way."""

import math
from collections.abc import Callable
from typing import NamedTuple

from .arithmetic import Arithmetic
from .builder import Value
from .semantics import (
    CONSTANT,
    FLAT,
    GLOBAL,
    I8,
    I16,
    I32,
    I64,
    PRIVATE,
    Lanes,
    Meaning,
    Type,
    integer,
    integer_calls,
    integer_op,
    pack,
    pointer,
    unpack,
)

# An object's bytes, and an offset into them.
Address = tuple[bytearray, int]
LONG_ROW = 5120  # Past what the offset of an instruction reaches.


class Object(NamedTuple):
    """Writable memory, with a row of `row` bytes for each work-item."""

    base: Value
    row: int


class Memory(Arithmetic):
    # The kernel's prologue sets these: the types to access, a zero that the compiler cannot see, the counters that all
    # work-items share, and this work-item's row of results.
    stored: list[Type]
    zero: Value
    shared: Value
    out: Value

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.objects: list[Object] = []
        self.rows: list[Value] = []
        self.out_bytes = self.counters = 0
        self.reading_only = False

    def place(self, name: str, space: int, contents: bytearray, room: int, writable: bool = True) -> Value:
        """A pointer to the start of an object, or of each work-item's own."""
        base = Value(name, pointer(space), self.items, space != PRIVATE)
        base.data = [(bytearray(contents) if space == PRIVATE else contents, 0) for _ in range(self.items)]
        base.room, base.align, base.writable, base.space = room, 16, writable, space
        return base

    def advance(self, base: Value, index: Value | int, scale: int = 1) -> Value:
        """A `getelementptr`. The caller says how much room the result has."""
        index = self.constant(integer(base.type.bits), index) if isinstance(index, int) else index
        t = base.type

        def step(i: Lanes) -> int:
            return t.signed(index.type.signed(i[0]) & t.mask) * scale

        def inside(p: Address, i: Lanes) -> bool:
            return 0 <= p[1] <= len(p[0]) and 0 <= p[1] + step(i) <= len(p[0]) and t.holds(index.type.signed(i[0]))

        promises = {"inbounds": inside, "nuw": lambda p, i: inside(p, i) and step(i) >= 0}

        def text() -> str:
            return f"getelementptr ~{f'[{scale} x i8]' if scale > 1 else 'i8'}, {base.typed}, {index.typed}"

        def meaning(p: Address, i: Lanes) -> Address:
            return (p[0], t.signed(p[1] + step(i) & t.mask))

        result = self.join(self.each(t, [base, index], meaning, text, promises), base)
        result.possible = set()
        return result

    def moved(self, base: Value, offset: int) -> Value:
        if not offset:
            return base
        result = self.advance(base, offset)
        result.room, result.align = base.room - offset, math.gcd(base.align, offset)
        return result

    def row(self, holder: Object, item: Value) -> Value:
        if holder.base.space == PRIVATE:
            return holder.base
        item = self.convert(self.rng.choice([I32, I32, I64]), item)
        scale = self.rng.choice([1, 4, holder.row])
        return self.advance(
            holder.base, self.op("mul", item, holder.row // scale) if scale < holder.row else item, scale
        )

    def small_index(self) -> Value:
        """An integer with few possible values, which may lie anywhere in its range."""
        rng = self.rng
        known = [
            value
            for value in self.values
            if value.possible and value.type.bits in (8, 16, 32, 64) and len(value.possible) > 1
        ]
        index = (
            self.recent(known)
            if known and self.chance(0.6)
            else self.op("and", self.pick(I32, self.chance(0.3)), rng.choice([1, 3, 7]))
        )
        if self.chance(0.3):  # Hides the range from the compiler.
            possible, index = index.possible, self.op("xor", index, self.convert(index.type, self.zero))
            index.possible = possible
        for _ in range(rng.randrange(4)):
            t, op = index.type, rng.choice(["add", "add", "add", "sub", "from", "mul", "shl", "or", "xor", "resize"])
            bits = rng.choice(
                [-2, -1, 2, 3] if op == "mul" else [1, 2] if op == "shl" else [self.odd_bits(t), rng.randint(-9, 9)]
            )
            operand = self.argument(t, bits) if self.chance(0.3) and len(self.params) < 40 else self.constant(t, bits)
            if op == "resize":
                index = self.convert(rng.choice([I16, I32, I32, I64]), index)
            else:
                index = self.op("sub", operand, index) if op == "from" else self.op(op, index, operand)
        return self.convert(I64, index) if self.chance(0.4) else index

    def indexed(self, base: Value) -> Value:
        """Adds an index, and before or after it whatever brings the sum back into the object."""
        index, scale, t = (
            self.small_index(),
            self.rng.choice([1, 2, 4, 4, 4, 8, 12, 16] + [256, 600] * (base.room > 1000)),
            base.type,
        )
        offsets = [t.signed(index.type.signed(bits) & t.mask) * scale for bits in index.possible]
        if not offsets or max(offsets) - min(offsets) > base.room - 8:
            return base
        bias: Value | int = -min(offsets)
        if bias and self.chance(0.3) and len(self.params) < 40:
            bias = self.argument(integer(t.bits), -min(offsets))
        if self.chance(0.5):
            result = self.advance(self.advance(base, bias), index, scale)
        else:
            result = self.advance(self.advance(base, index, scale), bias)
        result.room, result.align = base.room - (max(offsets) - min(offsets)), math.gcd(base.align, scale)
        return result

    def flat(self, base: Value) -> Value:
        t = pointer(FLAT)
        if base.space == FLAT:
            return base
        result = self.join(self.each(t, [base], lambda p: p, lambda: f"addrspacecast {base.typed} to {t}"), base)
        result.space = FLAT
        return result

    def pointer_statement(self) -> None:
        base, roll = self.rng.choice(self.pointers), self.rng.random()
        if roll < 0.7:
            self.pointers.append(self.indexed(base))
        elif roll < 0.8:
            self.pointers.append(self.flat(base))
        else:
            other = self.rng.choice([each for each in self.pointers if each.space == base.space or self.chance(0.2)])
            pair = (base, other) if base.space == other.space else (self.flat(base), self.flat(other))
            self.pointers.append(self.select(self.condition(), *pair))

    def address(self, size: int, writes: bool, aligned: bool = False) -> Value | None:
        """None if the pointer that was picked has no room."""
        base = self.recent([each for each in self.pointers if each.writable or not writes])
        step = min(size & -size, 16) if aligned or self.chance(0.8) else 1
        if base.room < size or (aligned and base.align < size):
            return None
        return self.moved(
            base, step * self.rng.randint(0, min(base.room - size, self.rng.choice([12, 24, 400, LONG_ROW])) // step)
        )

    def access(self, pointers: list[Value], effect: Callable[..., None], text: Callable[..., str]) -> None:
        """text gets the alignment of each pointer, which is at most what the trace showed."""
        seen = [16] * len(pointers)

        def run(items: list[int]) -> None:
            for item in items:
                places = [each.data[item] for each in pointers]
                seen[:] = [math.gcd(align, offset) for align, (_, offset) in zip(seen, places, strict=True)]
                effect(item, *places)

        self.steps.append(
            (run, lambda: self.line(text(*(align if self.chance(0.6) else min(align, 4) for align in seen))))
        )

    def manner(self) -> tuple[str, str]:
        """What goes before the type of a load or store, and after its alignment."""
        return "volatile " * self.chance(0.03), ", !nontemporal !{i32 1}" * self.chance(0.08)

    def load(self, t: Type, at: Value, plain: bool = False) -> Value:
        result, greatest = self.new(t, [at]), 0
        result.uniform &= at.space in (GLOBAL, CONSTANT)
        before, after = ("", "") if plain else self.manner()

        def effect(item: int, place: Address) -> None:
            nonlocal greatest
            memory, offset = place
            assert 0 <= offset <= len(memory) - t.size
            bits = int.from_bytes(memory[offset : offset + t.size], "little")
            result.data[item], greatest = unpack(t, bits), max(greatest, bits)

        def text(align: int) -> str:
            bounded = t.lanes == 1 and greatest < t.mask >> 1 and self.chance(0.5)
            return (
                f"{result} = load {before}{t}, {at.typed}, align {align}{after}"
                + f", !range !{{{t} 0, {t} {greatest + 1}}}" * bounded
            )

        self.access([at], effect, text)
        return result

    def store(self, value: Value, at: Value, plain: bool = False) -> None:
        t, (before, after) = value.type, ("", "") if plain else self.manner()
        value.used = True

        def effect(item: int, place: Address) -> None:
            memory, offset = place
            assert 0 <= offset <= len(memory) - t.size
            memory[offset : offset + t.size] = pack(t, value.data[item]).to_bytes(t.size, "little")

        self.access([at], effect, lambda align: f"store {before}{value.typed}, {at.typed}, align {align}{after}")

    def atomic(self, op: str, at: Value, value: Value) -> Value:
        t, old = value.type, self.new(value.type, [at, value])
        calls = integer_calls(t) | {"xchg": lambda a, b: b, "nand": lambda a, b: ~(a & b)}
        meaning: Meaning = calls.get("s" + op if op in ("min", "max") else op) or integer_op(t, op)[0]
        old.uniform = False

        def effect(item: int, place: Address) -> None:
            memory, offset = place
            bits = int.from_bytes(memory[offset : offset + t.size], "little")
            old.data[item] = (bits,)
            memory[offset : offset + t.size] = (meaning(bits, value.data[item][0]) & t.mask).to_bytes(t.size, "little")

        scope = self.rng.choice(["", 'syncscope("agent") ', 'syncscope("workgroup") '])
        self.access(
            [at], effect, lambda _: f"{old} = atomicrmw {op} {at.typed}, {value.typed} {scope}monotonic, align {t.size}"
        )
        return old

    def transfer(self, name: str, to: Value, source: Value, length: Value) -> None:
        def effect(item: int, place: Address, origin: Address | None = None) -> None:
            count = length.data[item][0]
            new = origin[0][origin[1] : origin[1] + count] if origin else bytes(source.data[item]) * count
            place[0][place[1] : place[1] + count] = new

        def text(align: int, source_align: int | None = None) -> str:
            types = f"p{to.space}" + (f".p{source.space}" if source_align else "")
            second = f"{source.type} align {source_align} {source}" if source_align else source.typed
            operands = f"{to.type} align {align} {to}, {second}, {length.typed}, i1 false"
            return f"call void @llvm.{name}.{types}.{length.type}({operands})"

        length.used = source.used = True
        self.access([to] if name == "memset" else [to, source], effect, text)

    def load_statement(self) -> None:
        t = self.rng.choice(self.stored)
        if at := self.address(t.size, False):
            self.values.append(self.load(t, at))

    def store_statement(self) -> None:
        t, roll = self.rng.choice(self.stored), self.rng.random()
        if self.reading_only or not self.rows:
            self.load_statement()
        elif roll < 0.8:
            if at := self.address(t.size, True):
                self.store(self.pick(t) if self.chance(0.85) else self.odd_constant(t), at)
        elif roll < 0.86:
            t = self.rng.choice([I8, I16, I32, I32, I64])
            at = self.address(t.size, True, aligned=True)
            if at and at.space not in (PRIVATE, FLAT):
                self.values.append(
                    self.atomic(
                        self.rng.choice("xchg add sub and nand or xor min max umin umax".split()), at, self.pick(t)
                    )
                )
        elif roll < 0.9 and self.has_calls:
            if at := self.address(4, True):
                self.values.append(self.exchange_by_call(at, self.pick(I32)))
        else:
            size = self.rng.choice([1, 3, 4, 8, 15, 16, 24, 31, 40, 300])
            to, source = self.address(size, True), self.address(size, False) if self.chance(0.7) else self.pick(I8)
            length = (
                self.op("and", self.pick(I32), size)
                if self.chance(0.3)
                else self.constant(self.rng.choice([I32, I64]), size)
            )
            if to and source:
                self.transfer("memset" if source.type == I8 else "memmove", to, source, length)

    def burst_statement(self) -> None:
        """Neighbouring accesses of one type, as in an unrolled loop, with a stray one among them."""
        t, writes = self.rng.choice([I16, I32, I32, I64] + self.stored), self.chance(0.4) and not self.reading_only
        bases = (
            self.rng.sample(self.rows, min(len(self.rows), 2))
            if self.rows and self.chance(0.5)
            else [self.recent(self.pointers)]
        )
        places = [(base, step * t.size) for step in range(self.rng.randint(1, 5)) for base in bases]
        if self.chance(0.3):
            self.rng.shuffle(places)
        for base, offset in places:
            if self.chance(0.15):
                self.store_statement()
            if offset + t.size <= base.room and writes and base.writable:
                self.store(self.pick(t), self.moved(base, offset))
            elif offset + t.size <= base.room:
                self.values.append(self.load(t, self.moved(base, offset)))

    def exchange_by_call(self, at: Value, value: Value) -> Value:
        name, old = f"@exchange{at.space}" + ".apart" * self.chance(0.5), self.new(I32, [at, value])
        self.helpers[name] = (
            f"define internal i32 {name}({at.type} %p, i32 %new) {'noinline ' * ('.' in name)}{{\n"
            f"  %old = load i32, {at.type} %p, align 1\n  store i32 %new, {at.type} %p, align 1\n  ret i32 %old\n}}"
        )
        old.uniform = False

        def effect(item: int, place: Address) -> None:
            memory, offset = place
            old.data[item] = (int.from_bytes(memory[offset : offset + 4], "little"),)
            memory[offset : offset + 4] = value.data[item][0].to_bytes(4, "little")

        self.access([at], effect, lambda _: f"{old} = call i32 {name}({at.typed}, {value.typed})")
        return old

    def counter_statement(self) -> None:
        """All work-items update one counter, in a way that no order changes."""
        if self.counters < 30:
            t, op = self.rng.choice([I32, I64]), self.rng.choice("add sub or xor and umax min tickets".split())
            first, second = (self.moved(self.shared, 8 * (self.counters + index)) for index in (0, 1))
            self.counters += 2
            if op == "tickets":
                self.atomic("add", second, self.atomic("add", first, self.odd_constant(t)))
            else:
                self.atomic(op, first, self.pick(t, self.chance(0.5)))

    def barrier(self) -> None:
        lines = [
            'fence syncscope("workgroup") release',
            "call void @llvm.amdgcn.s.barrier()",
            'fence syncscope("workgroup") acquire',
        ]
        self.steps.append((lambda items: None, lambda: self.line("\n  ".join(lines))))

    def observe(self, value: Value) -> None:
        t = value.type
        if t.is_float:
            value = self.bitcast(integer(t.bits, t.lanes), value)
        if t.bits % 8:
            value = self.convert(integer(t.bits + -t.bits % 8, t.lanes), value)
        self.store(value, self.advance(self.out, self.out_bytes), plain=True)
        self.out_bytes += value.type.size + -value.type.size % 4
