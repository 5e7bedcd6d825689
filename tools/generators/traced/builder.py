"""Builds single instructions, each of which can be run on the model and then written as text."""

import math
import random
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from typing import Any, TypeVar

from .semantics import (
    FLOAT_TESTS,
    FLOATS,
    Lanes,
    Meaning,
    Promises,
    Type,
    compare,
    decode,
    encode,
    in_every_lane,
    integer,
    integer_op,
    literal,
    pack,
    unpack,
)

T = TypeVar("T")
Run = Callable[[list[int]], None]
Write = Callable[[], object]
MAX_POSSIBLE = 64  # The most values that an index is followed through.


class Value:
    """data has a tuple of lanes for each work-item; for a pointer, an object and an offset.

    possible is the set of all that an integer can be, or empty if that is large. room is how many
    bytes from a pointer on may be accessed, and align what all its addresses are multiples of.
    """

    def __init__(self, name: str, t: Type, items: int, uniform: bool = False) -> None:
        self.name, self.type, self.uniform = name, t, uniform
        self.data: list[Any] = [None] * items
        self.used = False
        self.possible: set[int] = set()
        self.replacement: Value | None = None
        self.room, self.align, self.writable = 0, 1, True
        self.space: int | None = None

    def __str__(self) -> str:
        return str(self.replacement) if self.replacement else self.name

    @property
    def typed(self) -> str:
        return f"{self.type} {self}"


class Builder:
    """A step is a pair of functions: one runs it for some work-items, the other writes it afterwards."""

    def __init__(self, seed: int) -> None:
        rng = self.rng = random.Random(seed)
        self.kind = seed % 4
        self.items = rng.choice(
            [6, 8, 13, 32] if self.kind == 3 else [4, 8, 8, 12] if self.kind < 2 else [4, 4, 8, 8, 34, 66]
        )
        self.steps: list[tuple[Run, Write]] = []
        self.lines: list[str] = []
        # Each parameter's declaration, and its scalar value or the contents of its buffer.
        self.params: list[tuple[str, dict[str, str] | bytes | bytearray]] = []
        self.globals: list[str] = []
        self.metadata: list[str] = []
        self.helpers: dict[str, str] = {}
        # What is in scope.
        self.values: list[Value] = []
        self.pointers: list[Value] = []
        self.repeatable: list[Callable[[], Value]] = []
        self.count = 0
        self.block, self.has_calls = "entry", self.chance(0.4)
        self.widths = rng.sample(
            [1, 8, 16, 32, 32, 64, 64, 128, rng.randint(2, 130), rng.choice([24, 48, 96, 256])], 3
        ) + [32]
        self.lengths = rng.choice([[1], [1], [1, 2], [1, 1, rng.choice([2, 3, 4, 5, 8, 17])]])
        self.formats = rng.sample(sorted(FLOATS) + ["half", "float"], 2)
        if self.chance(0.6 if self.kind == 1 else 0.2):  # What packed instructions take.
            self.widths, self.lengths = [16, 16, 16, rng.choice([8, 32])], rng.choice([[1, 2], [2], [2, 4], [1, 3]])

    # Plumbing

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def fresh(self, prefix: str) -> str:
        self.count += 1
        return f"{prefix}{self.count}"

    def new(self, t: Type, args: Sequence[Value] = ()) -> Value:
        for arg in args:
            arg.used = True
        return Value(self.fresh("%v"), t, self.items, bool(args) and all(arg.uniform for arg in args))

    def line(self, text: str) -> None:
        self.lines.append("  " + text)

    def label(self, block: str) -> None:
        self.lines.append(f"{block}:")
        self.block = block

    def fixed(self, name: str, t: Type, lanes: Lanes) -> Value:
        value = Value(name, t, self.items, True)
        value.data = [lanes] * self.items
        value.possible = set(lanes) if t.is_int and t.lanes == 1 else set()
        return value

    def constant(self, t: Type, *lanes: int) -> Value:
        lanes = tuple(lane & t.mask for lane in lanes * (t.lanes // len(lanes)))
        text = ", ".join(f"{t.lane} {literal(t, lane)}" for lane in lanes)
        return self.fixed(literal(t, lanes[0]) if t.lanes == 1 else f"<{text}>", t, lanes)

    def argument(self, t: Type, bits: int) -> Value:
        value = self.fixed(self.fresh("%a"), t, (bits & t.mask,))
        self.params.append((value.typed, {"value": f"u{t.bits}:{bits & t.mask}"}))
        return value

    def each(
        self,
        t: Type,
        args: Sequence[Value],
        meaning: Callable[..., object],
        text: Callable[[], str],
        promises: Promises | None = None,
    ) -> Value:
        """One instruction. text() has a ~ where those flags go whose tests always passed."""
        result, held = self.new(t, args), dict(promises or {})

        def run(items: list[int]) -> None:
            for item in items:
                operands = [arg.data[item] for arg in args]
                result.data[item] = meaning(*operands)
                for flag in [flag for flag, test in held.items() if not test(*operands)]:
                    del held[flag]

        def write() -> None:
            flags = "".join(flag + " " for flag in held if self.chance(0.75))
            self.line(f"{result} = " + text().replace("~", flags))

        self.steps.append((run, write))
        return result

    def lanewise(
        self,
        t: Type,
        args: Sequence[Value],
        meaning: Meaning,
        text: Callable[[], str],
        promises: Promises | None = None,
    ) -> Value:
        tests = {flag: in_every_lane(test) for flag, test in (promises or {}).items()}
        result = self.each(t, args, lambda *v: tuple(bits & t.mask for bits in map(meaning, *v)), text, tests)
        sets = [arg.possible for arg in args]
        if t.is_int and all(sets) and math.prod(map(len, sets)) <= MAX_POSSIBLE:
            try:
                result.possible = {meaning(*operands) & t.mask for operands in product(*sets)}
            except ZeroDivisionError:
                pass
        return result

    def call(
        self,
        name: str,
        t: Type,
        args: Sequence[Value],
        meaning: Meaning,
        tail: str = "",
        promises: Promises | None = None,
    ) -> Value:

        def text() -> str:
            return f"call ~{t} @llvm.{name}({', '.join(arg.typed for arg in args)}{tail})"

        return self.lanewise(t, args, meaning, text, promises)

    def collect(self, build: Callable[[], T]) -> tuple[Run, Write, T]:
        """The steps that build() adds, as one step, and its result."""
        outer, self.steps = self.steps, []
        result = build()
        steps, self.steps = self.steps, outer

        def run_all(items: list[int]) -> None:
            if items:
                for run, _ in steps:
                    run(items)

        def write_all() -> None:
            for _, write in steps:
                write()

        return run_all, write_all, result

    def guarded(self, value: Value, build: Callable[[], Value]) -> Value:
        """build() makes a safe copy of a value. It is mostly left out if it never changed anything."""
        run_inner, write_inner, safe = self.collect(build)
        safe.replacement = value if self.chance(0.7) else None

        def run(items: list[int]) -> None:
            run_inner(items)
            if any(safe.data[item] != value.data[item] for item in items):
                safe.replacement = None

        self.steps.append((run, lambda: safe.replacement or write_inner()))
        return safe

    # Instructions

    def op(self, op: str, a: Value, b: Value | int) -> Value:
        t = a.type
        b = self.constant(t, b) if isinstance(b, int) else b
        if op in ("shl", "lshr", "ashr") and not (b.possible and max(b.possible) < t.bits):
            limit = ("urem", t.bits) if t.bits & (t.bits - 1) else ("and", t.bits - 1)
            b = self.guarded(b, partial(self.op, limit[0], b, limit[1]))
        elif op[1:] in ("div", "rem") and not (b.possible and not b.possible & {0, t.mask}):
            b = self.guarded(b, partial(self.divisor, a, b))
        meaning, promises = integer_op(t, op)
        result = self.lanewise(t, [a, b], meaning, lambda: f"{op} ~{t} {a}, {b}", promises)
        if op == "and" and b.possible and max(b.possible) < 16:
            result.possible = {low & mask for low in range(16) for mask in b.possible}
        return result

    def divisor(self, a: Value, b: Value) -> Value:
        t = a.type

        def test(value: Value, bits: int) -> Value:
            return self.icmp("eq", value, self.constant(t, bits))

        overflows = self.op("and", test(a, 1 << (t.bits - 1)), test(b, -1))
        return self.select(self.op("or", test(b, 0), overflows), self.constant(t, 1), b)

    def icmp(self, test: str, a: Value, b: Value) -> Value:
        t = a.type
        same = {"samesign": lambda x, y: (x ^ y) >> (t.bits - 1) == 0}
        return self.lanewise(
            integer(1, t.lanes), [a, b], lambda x, y: compare(t, test, x, y), lambda: f"icmp ~{test} {t} {a}, {b}", same
        )

    def fcmp(self, test: str, a: Value, b: Value) -> Value:
        t = a.type

        def meaning(a_bits: int, b_bits: int) -> bool:
            x, y = decode(t, a_bits), decode(t, b_bits)
            return FLOAT_TESTS.index(test) + 1 & (1 if x == y else 2 if x > y else 4 if x < y else 8) != 0

        return self.lanewise(integer(1, t.lanes), [a, b], meaning, lambda: f"fcmp {test} {t} {a}, {b}")

    def select(self, test: Value, a: Value, b: Value) -> Value:

        def text() -> str:
            return f"select {test.typed}, {a.typed}, {b.typed}"

        if test.type.lanes > 1:
            return self.lanewise(a.type, [test, a, b], lambda c, x, y: x if c else y, text)
        return self.join(self.each(a.type, [test, a, b], lambda c, x, y: x if c[0] else y, text), a, b)

    def join(self, result: Value, *choices: Value) -> Value:
        """Notes what is known of a value that is one of several."""
        if all(choice.possible for choice in choices):
            result.possible = set().union(*(choice.possible for choice in choices))
        result.room, result.align = min(c.room for c in choices), min(c.align for c in choices)
        result.writable, result.space = all(c.writable for c in choices), choices[0].space
        return result

    def bitcast(self, t: Type, a: Value) -> Value:
        if a.type == t:
            return a
        a = self.without_nan(a) if a.type.is_float else a
        result = self.each(t, [a], lambda x: unpack(t, pack(a.type, x)), lambda: f"bitcast {a.typed} to {t}")
        return self.without_nan(result, math.nan) if t.is_float else result

    def without_nan(self, a: Value, number: float = 1.5) -> Value:
        """The bits of a NaN are not specified, and a signalling one has rules of its own."""
        return self.guarded(
            a, lambda: self.select(self.fcmp("uno", a, a), self.constant(a.type, encode(a.type, number)), a)
        )

    def convert(self, t: Type, a: Value, signed: bool | None = None) -> Value:
        """To a type with as many lanes."""
        u, signed = a.type, self.chance(0.5) if signed is None else signed

        def cast(op: str, meaning: Meaning, promises: Promises | None = None) -> Value:
            return self.lanewise(t, [a], meaning, lambda: f"{op} ~{a.typed} to {t}", promises)

        if u == t:
            return a
        if (
            u.bits == t.bits
            and u.is_float != t.is_float
            and self.chance(0.4)
            or u.is_float
            and t.is_float
            and u.bits == t.bits
        ):
            return self.bitcast(t, a)
        if t.is_float and u.is_float:
            return cast("fpext" if t.bits > u.bits else "fptrunc", lambda x: encode(t, decode(u, x)))
        if t.is_float:
            return cast("sitofp" if signed else "uitofp", lambda x: encode(t, u.signed(x) if signed else x))
        if u.is_float:
            return self.to_integer(t, a, signed)
        if t.bits < u.bits:
            return cast("trunc", lambda x: x, {"nuw": lambda x: x <= t.mask, "nsw": lambda x: t.holds(u.signed(x))})
        return cast("sext", u.signed) if signed else cast("zext", lambda x: x, {"nneg": lambda x: u.signed(x) >= 0})

    def to_integer(self, t: Type, a: Value, signed: bool) -> Value:
        op, always_fits = "fptosi" if signed else "fptoui", self.chance(0.8)

        def meaning(bits: int) -> int:
            nonlocal always_fits
            x = decode(a.type, bits)
            whole = int(x) if math.isfinite(x) else 0 if math.isnan(x) else (1 if x > 0 else -1) << 2000
            clamped = t.clamp(whole) if signed else max(0, min(whole, t.mask))
            always_fits &= not math.isnan(x) and clamped == whole
            return clamped

        def saturating() -> str:
            return f"call {t} @llvm.{op}.sat.{t.suffix}.{a.type.suffix}({a.typed})"

        return self.lanewise(t, [a], meaning, lambda: f"{op} {a.typed} to {t}" if always_fits else saturating())

    def extract(self, a: Value, index: Value) -> Value:
        return self.each(
            a.type.lane, [a, index], lambda v, i: (v[i[0]],), lambda: f"extractelement {a.typed}, {index.typed}"
        )

    def insert(self, a: Value, lane: Value, index: Value) -> Value:

        def meaning(v: Lanes, x: Lanes, i: Lanes) -> Lanes:
            return v[: i[0]] + x + v[i[0] + 1 :]

        return self.each(
            a.type, [a, lane, index], meaning, lambda: f"insertelement {a.typed}, {lane.typed}, {index.typed}"
        )

    def shuffle(self, a: Value, b: Value, lanes: int) -> Value:
        mask = self.constant(integer(32, lanes), *(self.rng.randrange(2 * a.type.lanes) for _ in range(lanes)))

        def meaning(x: Lanes, y: Lanes) -> Lanes:
            return tuple((x + y)[index] for index in mask.data[0])

        return self.each(
            a.type._replace(lanes=lanes), [a, b], meaning, lambda: f"shufflevector {a.typed}, {b.typed}, {mask.typed}"
        )
