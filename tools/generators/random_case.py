"""Random kernels with deep control flow, calls and private arrays, and their right answers.

The kernel always ends and has no undefined behaviour; a seed always gives the same case.
Work-items do not communicate, so the answer comes from running the same functions on the
host, one work-item after another, under lli-22. opt-22 turns variables into SSA values, and
for odd seeds also tidies the module as a front end would; the host runs it untidied.

Each work-item owns one row of `out`: 4 words of working space, a hash of the path it took
and the values it met, the number of the exit it left by, then its variables.
"""

import json
import random
import re
import struct
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from common.commands import run
from generators.shapes import HEADER

Operand = str | int

GLOBAL, PRIVATE = "ptr addrspace(1)", "ptr addrspace(5)"
INPUT_WORDS = 128
WORK_WORDS = 4
LENT_WORDS = 9  # Length of the private array that callers lend to callees.
MAX_TRIPS = 5
MAX_REPEATS = 150  # How often one statement may run in one work-item.


class Type(NamedTuple):
    """kind is "i" or "f"; bits is the width of one lane."""

    kind: str
    bits: int
    lanes: int = 1

    def __str__(self) -> str:
        lane = f"i{self.bits}" if self.kind == "i" else {32: "float", 64: "double"}[self.bits]
        return lane if self.lanes == 1 else f"<{self.lanes} x {lane}>"

    @property
    def suffix(self) -> str:
        return (f"v{self.lanes}" if self.lanes > 1 else "") + f"{self.kind}{self.bits}"

    @property
    def lane(self) -> "Type":
        return self._replace(lanes=1)

    @property
    def mask(self) -> "Type":
        return Type("i", 1, self.lanes)

    def splat(self, literal: Operand) -> str:
        return str(literal) if self.lanes == 1 else f"splat ({self.lane} {literal})"


I1, I8, I16, I32, I64 = (Type("i", bits) for bits in (1, 8, 16, 32, 64))
F32, F64 = Type("f", 32), Type("f", 64)
INTEGERS = [I8, I16, I32, I32, I32, I64]
VECTORS = [
    Type("i", 8, 4),
    Type("i", 16, 2),
    Type("i", 16, 3),
    Type("i", 32, 2),
    Type("i", 32, 3),
    Type("i", 32, 4),
    Type("f", 32, 2),
]


class Variable(NamedTuple):
    slot: str
    type: Type
    uniform: bool
    writable: bool


class Array(NamedTuple):
    pointer: str
    type: Type
    length: int


class Loop(NamedTuple):
    head: str
    exit: str


class Function:
    """One function being written: plumbing, then expressions, then statements.

    Variables live in allocas, so any control flow is valid SSA. An expression asked to be
    `uniform` reads only variables that are never given per-lane values (they may still come
    to differ between lanes by being set under a divergent branch).
    """

    def __init__(self, rng: random.Random, name: str, types: list[Type], callees: list["Callee"], budget: int) -> None:
        self.rng, self.name, self.types, self.callees, self.budget = rng, name, types, callees, budget
        self.allocas: list[str] = []
        self.lines: list[str] = []
        self.declarations: set[str] = set()
        self.variables: list[Variable] = []
        self.arrays: list[Array] = []
        self.loops: list[Loop] = []
        self.count = self.exits = 0
        self.repeats = self.most_repeats = 1
        self.trace = self.allocate(I32)
        self.store(I32, 1, self.trace)
        # Differs between work-items, and picks the few that take an early return.
        self.lot = ""

    def fresh(self, prefix: str) -> str:
        self.count += 1
        return f"{prefix}{self.count}"

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def emit(self, text: str) -> None:
        self.lines.append("  " + text)

    def value(self, text: str) -> str:
        name = self.fresh("%v")
        self.emit(f"{name} = {text}")
        return name

    def op(self, opcode: str, t: Type, a: Operand, b: Operand) -> str:
        return self.value(f"{opcode} {t} {a}, {b}")

    def select(self, mask: Type, condition: str, t: Type, a: str, b: str) -> str:
        return self.value(f"select {mask} {condition}, {t} {a}, {t} {b}")

    def intrinsic(self, name: str, t: Type, *args: str, tail: str = "") -> str:
        callee = f"{t} @llvm.{name}.{t.suffix}"
        self.declarations.add(f"declare {callee}({', '.join([str(t)] * len(args))}{tail and ', i1'})")
        return self.value(f"call {callee}({', '.join(f'{t} {a}' for a in args)}{tail})")

    def label(self, block: str) -> None:
        self.lines.append(f"{block}:")

    def jump(self, target: str) -> None:
        self.emit(f"br label %{target}")

    def branch(self, condition: str, yes: str, no: str) -> None:
        self.emit(f"br i1 {condition}, label %{yes}, label %{no}")

    def allocate(self, t: Type | str) -> str:
        slot = self.fresh("%s")
        self.allocas.append(f"  {slot} = alloca {t}, addrspace(5)")
        return slot

    def load(self, t: Type, pointer: str, space: str = PRIVATE) -> str:
        return self.value(f"load {t}, {space} {pointer}" + (", align 4" if space == GLOBAL else ""))

    def store(self, t: Type, value: Operand, pointer: str, space: str = PRIVATE) -> None:
        self.emit(f"store {t} {value}, {space} {pointer}")

    def element(self, t: Type, pointer: str, index: Operand, space: str = PRIVATE) -> str:
        return self.value(f"getelementptr inbounds {t}, {space} {pointer}, i32 {index}")

    def declare(self, t: Type, value: str, uniform: bool, writable: bool = True) -> None:
        variable = Variable(self.allocate(t), t, uniform, writable)
        self.store(t, value, variable.slot)
        self.variables.append(variable)

    def declare_array(self, t: Type, length: int) -> None:
        array = Array(self.allocate(f"[{length} x {t}]"), t, length)
        counter, head, done = self.counter(), self.fresh("fill"), self.fresh("filled")
        self.jump(head)
        self.label(head)
        index = self.load(I32, counter)
        word = self.op("xor", I32, self.op("mul", I32, index, self.constant(I32)), self.expression(I32, 1))
        self.store(t, self.convert(word, I32, t), self.element(t, array.pointer, index))
        self.branch(self.op("icmp ult", I32, self.increment(counter), length), head, done)
        self.label(done)
        self.arrays.append(array)

    def counter(self) -> str:
        """A slot that is zero here, and safe to read anywhere."""
        slot = self.allocate(I32)
        self.allocas.append(f"  store i32 0, {PRIVATE} {slot}")
        self.store(I32, 0, slot)
        return slot

    def increment(self, slot: str) -> str:
        value = self.op("add", I32, self.load(I32, slot), 1)
        self.store(I32, value, slot)
        return value

    def text(self, signature: str) -> str:
        return "\n".join([f"define {signature} {{", "entry:", *self.allocas, *self.lines, "}\n"])

    # Expressions.

    def constant(self, t: Type) -> str:
        rng = self.rng
        if t.lanes > 1:
            return "<" + ", ".join(f"{t.lane} {self.constant(t.lane)}" for _ in range(t.lanes)) + ">"
        if t.kind == "f":
            return repr(rng.choice([0.0, -0.0, 0.5, 1.0, -2.0, 4.0] + [rng.randrange(-999, 999) / 8] * 5))
        if t == I1:
            return rng.choice(["true", "false"])
        power = 1 << rng.randrange(t.bits)
        number = rng.choice([rng.randrange(-17, 66), power, power - 1, -power, rng.getrandbits(t.bits)])
        half = 1 << t.bits - 1
        return str((number + half) % (2 * half) - half)

    def tame(self, t: Type, value: str) -> str:
        """Replaces NaNs, whose bits differ between processors, and huge values."""
        small = self.op("fcmp olt", t, self.intrinsic("fabs", t, value), t.splat("1048576.0"))
        return self.select(t.mask, small, t, value, self.constant(t))

    def convert(self, value: str, old: Type, new: Type) -> str:
        if old == new:
            return value
        if old.kind == "f" and new.kind == "f" and old.lanes == new.lanes:
            return self.value(f"{'fpext' if old.bits < new.bits else 'fptrunc'} {old} {value} to {new}")
        if old.kind == "f":
            whole, tamed = old._replace(kind="i"), self.tame(old, value)
            value = self.value(f"{self.rng.choice(['bitcast', 'fptosi'])} {old} {tamed} to {whole}")
            return self.convert(value, whole, new)
        if old.lanes != new.lanes:
            return self.change_lanes(value, old, new)
        if new == I1:
            return self.op("icmp ne", old, self.op("and", old, value, 1 << self.rng.randrange(3)), 0)
        if new.kind == "f":
            opcode = self.rng.choice(["sitofp", "uitofp"])
        else:
            opcode = "trunc" if old.bits > new.bits else self.rng.choice(["sext", "zext"])
        return self.value(f"{opcode} {old} {value} to {new}")

    def change_lanes(self, value: str, old: Type, new: Type) -> str:
        if new.kind == "i" and old.bits * old.lanes == new.bits * new.lanes:
            return self.value(f"bitcast {old} {value} to {new}")
        if old.lanes > 1:
            lane = self.value(f"extractelement {old} {value}, i32 {self.rng.randrange(old.lanes)}")
            return self.convert(lane, old.lane, new)
        vector = self.constant(new)
        for i in range(new.lanes):
            lane = self.convert(self.op("add", old, value, self.constant(old)), old, new.lane)
            vector = self.value(f"insertelement {new} {vector}, {new.lane} {lane}, i32 {i}")
        return vector

    def index(self, length: int, uniform: bool, depth: int = 1) -> str:
        return self.op("urem", I32, self.expression(I32, depth, uniform), length)

    def leaf(self, t: Type, uniform: bool) -> str:
        pool = [v for v in self.variables if v.uniform or not uniform]
        alike = [v for v in pool if v.type == t]
        variable = self.rng.choice(alike if alike and self.chance(0.7) else pool)
        return self.convert(self.load(variable.type, variable.slot), variable.type, t)

    def expression(self, t: Type, depth: int, uniform: bool = False) -> str:
        if depth <= 0:
            return self.leaf(t, uniform)

        def operand(of: Type = t) -> str:
            if self.chance(0.25):
                return self.constant(of)
            return self.expression(of, depth - self.rng.choice([1, 2]), uniform or self.chance(0.15))

        def first(of: Type = t) -> str:
            return self.expression(of, depth - 1, uniform)

        def compare(of: Type) -> str:
            names = (
                "eq ne ult ule ugt uge slt sle sgt sge"
                if of.kind == "i"
                else "oeq one olt ole ogt oge ueq une ult ule ugt uge"
            )
            return self.op(f"{of.kind}cmp {self.rng.choice(names.split())}", of, first(of), operand(of))

        roll = self.rng.random()
        if t == I1:
            if roll < 0.2:
                return self.op(self.rng.choice(["and", "or", "xor"]), t, first(), first())
            if roll < 0.5:
                return self.convert(first(I32), I32, I1)
            return compare(self.rng.choice([s for s in self.types if s.lanes == 1 and s != I1]))
        if roll < 0.08:
            if t.lanes > 1 and self.chance(0.5):
                return self.select(t.mask, compare(t), t, first(), operand())
            return self.select(I1, first(I1), t, first(), operand())
        if roll < 0.16:
            other = self.rng.choice(self.types)
            return self.convert(first(other), other, t)
        if roll < 0.23:
            other = t if t.kind == "i" else I32
            pointer = self.element(I32, "%in", self.index(INPUT_WORDS - 4, uniform, depth - 1), GLOBAL)
            return self.convert(self.load(other, pointer, GLOBAL), other, t)
        if roll < 0.30 and self.arrays and not uniform:
            array = self.rng.choice(self.arrays)
            index = self.index(array.length, self.chance(0.3), depth - 1)
            return self.convert(self.load(array.type, self.element(array.type, array.pointer, index)), array.type, t)
        if roll < 0.50 and t.lanes > 1:
            if self.chance(0.5):
                order = ", ".join(f"i32 {self.rng.randrange(2 * t.lanes)}" for _ in range(t.lanes))
                return self.value(f"shufflevector {t} {first()}, {t} {operand()}, <{t.lanes} x i32> <{order}>")
            index = self.index(t.lanes, uniform, 0)
            lane = self.value(f"extractelement {t} {first()}, i32 {self.index(t.lanes, uniform, 0)}")
            return self.value(f"insertelement {t} {operand()}, {t.lane} {lane}, i32 {index}")
        return (self.integer_operation if t.kind == "i" else self.float_operation)(t, first(), operand)

    def integer_operation(self, t: Type, a: str, operand: Callable[[], str]) -> str:
        name = self.rng.choice(
            (
                "add sub mul xor " * 5
                + "and or shl lshr ashr " * 2
                + "udiv urem sdiv srem smin smax umin umax uadd.sat usub.sat "
                "sadd.sat ssub.sat fshl fshr ctpop bitreverse abs ctlz cttz"
            ).split()
        )
        if name in ("add", "sub", "mul", "xor", "and", "or"):
            return self.op(name, t, a, operand())
        if name in ("shl", "lshr", "ashr"):
            return self.op(name, t, a, self.op("and", t, operand(), t.splat(t.bits - 1)))
        if name in ("udiv", "urem", "sdiv", "srem"):  # Never by 0 or -1.
            b = operand()
            unsafe = self.op("icmp ult", t, self.op("add", t, b, t.splat(1)), t.splat(2))
            return self.op(name, t, a, self.select(t.mask, unsafe, t, t.splat(7), b))
        if name in ("fshl", "fshr"):
            return self.intrinsic(name, t, a, operand(), operand())
        if name in ("ctpop", "bitreverse"):
            return self.intrinsic(name, t, a)
        if name in ("abs", "ctlz", "cttz"):
            return self.intrinsic(name, t, a, tail=", i1 false")
        return self.intrinsic(name, t, a, operand())

    def float_operation(self, t: Type, a: str, operand: Callable[[], str]) -> str:
        """Only operations that IEEE 754 defines to the last bit."""
        name = self.rng.choice(("fadd fsub fmul " * 3 + "fdiv fma fma fneg fabs floor ceil trunc rint").split())
        if name in ("fadd", "fsub", "fmul", "fdiv"):
            return self.op(name, t, a, operand())
        if name == "fma":
            return self.intrinsic(name, t, a, operand(), operand())
        return self.value(f"fneg {t} {a}") if name == "fneg" else self.intrinsic(name, t, a)

    def digest(self, t: Type, value: str) -> str:
        """An i32 that depends on every bit of the value."""
        if t.kind == "f":
            whole = t._replace(kind="i")
            return self.digest(whole, self.value(f"bitcast {t} {self.tame(t, value)} to {whole}"))
        if t.lanes > 1:
            word = "0"
            for i in range(t.lanes):
                lane = self.digest(t.lane, self.value(f"extractelement {t} {value}, i32 {i}"))
                word = self.op("add", I32, self.op("mul", I32, word, 65599), lane)
            return word
        if t == I64:
            high = self.convert(self.op("lshr", t, value, 32), t, I32)
            return self.op("add", I32, self.op("mul", I32, high, 65599), self.convert(value, t, I32))
        return self.convert(value, t, I32)

    def observe(self, t: Type, value: str) -> None:
        scaled = self.op("mul", I32, self.load(I32, self.trace), 16777619)
        self.store(I32, self.op("add", I32, scaled, self.digest(t, value)), self.trace)

    def condition(self) -> str:
        return self.expression(I1, self.rng.choice([0, 1, 1, 2]), self.chance(0.35))

    # Statements. Each starts and ends inside an open block.

    def statements(self, depth: int) -> None:
        for _ in range(self.rng.randint(1, 3)):
            self.statement(depth)

    def statement(self, depth: int) -> None:
        self.budget -= 1
        choices: list[Callable[[int], None]] = [self.assign] * 6 + [self.write_memory] * 2 + [self.call]
        if self.budget > 0 and depth < 5:
            choices += [self.conditional] * 3 + [self.switch]
            if self.repeats * MAX_TRIPS <= MAX_REPEATS:
                choices += [self.loop] * 4 + [self.irreducible_cycle] * self.chance(0.2)
        if depth > 0:
            choices += [self.escape] * (3 if self.loops else 1)
        self.rng.choice(choices)(depth + 1)

    def assign(self, _: int) -> None:
        variable = self.rng.choice([v for v in self.variables if v.writable])
        value = self.expression(variable.type, self.rng.randint(1, 3), variable.uniform)
        if variable.type.kind == "f":
            value = self.tame(variable.type, value)
        self.store(variable.type, value, variable.slot)
        if self.chance(0.5):
            self.observe(variable.type, value)

    def write_memory(self, _: int) -> None:
        if self.arrays and self.chance(0.7):
            array = self.rng.choice(self.arrays)
            pointer = self.element(array.type, array.pointer, self.index(array.length, self.chance(0.3)))
            self.store(array.type, self.expression(array.type, 2), pointer)
        else:
            old = self.load(I32, self.element(I32, "%row", self.index(WORK_WORDS, False), GLOBAL), GLOBAL)
            pointer = self.element(I32, "%row", self.index(WORK_WORDS, self.chance(0.5)), GLOBAL)
            self.store(I32, self.op("add", I32, old, self.expression(I32, 1)), pointer, GLOBAL)

    def call(self, depth: int) -> None:
        affordable = [f for f in self.callees if self.repeats * f.most_repeats <= MAX_REPEATS]
        if not affordable:
            self.assign(depth)
            return
        callee = self.rng.choice(affordable)
        self.most_repeats = max(self.most_repeats, self.repeats * callee.most_repeats)
        args = "".join(f", {t} {self.leaf(t, self.chance(0.3))}" for t in callee.parameters)
        pair = self.value(
            f"call {callee.result} @{callee.name}({GLOBAL} %row, {GLOBAL} %in, "
            f"{PRIVATE} {self.arrays[0].pointer}{args})"
        )
        self.observe(I32, self.value(f"extractvalue {callee.result} {pair}, 0"))
        value = self.value(f"extractvalue {callee.result} {pair}, 1")
        self.observe(callee.returns, value)
        target = self.rng.choice([v for v in self.variables if v.writable and not v.uniform])
        self.store(target.type, self.convert(value, callee.returns, target.type), target.slot)

    def arm(self, block: str, depth: int, then: str) -> None:
        self.label(block)
        self.statements(depth)
        self.jump(then)

    def conditional(self, depth: int) -> None:
        yes, join = self.fresh("then"), self.fresh("join")
        no = self.fresh("else") if self.chance(0.6) else join
        self.branch(self.condition(), yes, no)
        self.arm(yes, depth, join)
        if no != join:
            self.arm(no, depth, join)
        self.label(join)

    def switch(self, depth: int) -> None:
        """Some keys share an arm, and some arms fall through to the next."""
        arms = [self.fresh("case") for _ in range(self.rng.randint(2, 4))] + [self.fresh("join")]
        t = self.rng.choice(INTEGERS)
        selector = self.op("and", t, self.expression(t, 1, self.chance(0.35)), 7)
        keys = self.rng.sample(range(8), len(arms) + 1)
        targets = arms[:-1] + self.rng.choices(arms, k=2)
        cases = " ".join(f"{t} {key}, label %{arm}" for key, arm in zip(keys, targets, strict=True))
        self.emit(f"switch {t} {selector}, label %{self.rng.choice(arms)} [ {cases} ]")
        for arm, following in pairwise(arms):
            self.arm(arm, depth + 1, following if self.chance(0.3) else arms[-1])
        self.label(arms[-1])

    def repeated(self, depth: int) -> None:
        self.repeats *= MAX_TRIPS
        self.most_repeats = max(self.most_repeats, self.repeats)
        self.statements(depth)
        self.repeats //= MAX_TRIPS

    def loop(self, depth: int) -> None:
        """Counts its trips, so it ends however it is left or continued."""
        loop = Loop(self.fresh("loop"), self.fresh("exit"))
        body, counter = self.fresh("body"), self.counter()
        limit = self.op("add", I32, self.index(MAX_TRIPS - 1, self.chance(0.5)), self.rng.randint(0, 2))
        self.variables.append(Variable(counter, I32, True, False))
        self.jump(loop.head)
        self.label(loop.head)
        trip = self.increment(counter)
        # Alike in all lanes still looping, but not once they have left at different times.
        kept = self.rng.choice(self.types)
        inside = self.expression(kept, 1, True)
        self.branch(self.op("icmp ule", I32, trip, limit), body, loop.exit)
        self.label(body)
        self.loops.append(loop)
        self.repeated(depth)
        self.loops.pop()
        if self.chance(0.3):
            self.branch(self.condition(), loop.head, loop.exit)
        else:
            self.jump(loop.head)
        self.label(loop.exit)
        self.observe(kept, inside)
        if self.chance(0.5):
            self.observe(I32, trip)

    def irreducible_cycle(self, depth: int) -> None:
        """An irreducible cycle: two halves, either of which may run first."""
        halves, done, counter = [self.fresh("tangle"), self.fresh("tangle")], self.fresh("exit"), self.counter()
        limit = self.index(MAX_TRIPS + 1, self.chance(0.5))
        self.branch(self.condition(), *halves)
        for half, other in (halves, halves[::-1]):
            self.label(half)
            self.repeated(depth + 1)
            self.branch(self.op("icmp ult", I32, self.increment(counter), limit), other, done)
        self.label(done)

    def escape(self, _: int) -> None:
        """A conditional break, continue (of any enclosing loop) or return."""
        away, stay = self.fresh("escape"), self.fresh("stay")
        returning = not self.loops or self.chance(0.15)
        condition = self.condition()
        if returning:  # Rarely, so that most lanes reach the rest of the function.
            condition = self.op(
                "and", I1, condition, self.op("icmp eq", I32, self.load(I32, self.lot), self.rng.randrange(7))
            )
        self.branch(condition, away, stay)
        self.label(away)
        if returning:
            self.leave(final=False)
        else:
            self.observe(I32, str(self.count))
            self.jump(self.rng.choice(self.rng.choice(self.loops)))
        self.label(stay)

    def leave(self, final: bool) -> None:
        """Returns from the function, at its end if `final`."""
        raise NotImplementedError

    def fill(self, variables: int, arrays: int) -> None:
        """Writes the body, once the parameters have been declared."""
        self.lot = self.allocate(I32)
        self.store(I32, self.op("urem", I32, self.load(I32, self.variables[0].slot), 7), self.lot)
        for i in range(variables):
            t, uniform = self.rng.choice(self.types), i > 0 and self.chance(0.3)
            self.declare(t, self.expression(t, 1, uniform), uniform)
        for _ in range(arrays):
            self.declare_array(self.rng.choice(INTEGERS + [F32]), self.rng.choice([3, 4, 8, 13, 32, 70]))
        while self.budget > 0:
            self.statement(0)
        self.leave(final=True)


class Callee(Function):
    """A noinline function that returns its trace and one value."""

    def write(self) -> str:
        count = self.rng.choice([1, 2, 3, 6, 36])  # 36 do not fit in argument registers.
        self.parameters = [I32, I32] + self.rng.choices(self.types, k=count)
        self.returns = self.rng.choice(self.types)
        self.result = f"{{ i32, {self.returns} }}"
        self.arrays.append(Array("%lent", I32, LENT_WORDS))
        for i, t in enumerate(self.parameters):
            self.declare(t, f"%p{i}", uniform=i == 1)
            self.observe(t, f"%p{i}")
        self.fill(self.rng.randint(1, 4), self.rng.randint(0, 1))
        parameters = "".join(f", {t} %p{i}" for i, t in enumerate(self.parameters))
        return self.text(
            f"internal {self.result} @{self.name}({GLOBAL} %row, {GLOBAL} %in, "
            f"{PRIVATE} %lent{parameters}) noinline norecurse nounwind"
        )

    def leave(self, final: bool) -> None:
        value = self.expression(self.returns, 1)
        pair = self.value(f"insertvalue {self.result} zeroinitializer, i32 {self.load(I32, self.trace)}, 0")
        pair = self.value(f"insertvalue {self.result} {pair}, {self.returns} {value}, 1")
        self.emit(f"ret {self.result} {pair}")


class Kernel(Function):
    def write(self, block: int) -> str:
        variables = self.rng.choice([4, 8, 12, 30])
        self.row_words = WORK_WORDS + 2 + variables
        self.parameters = self.rng.choices(INTEGERS, k=self.rng.randint(1, 5))
        item = self.value("call i32 @llvm.amdgcn.workitem.id.x()")
        group = self.value("call i32 @llvm.amdgcn.workgroup.id.x()")
        number = self.op("add", I32, self.op("mul", I32, group, block), item)
        offset = self.op("mul", I32, number, self.row_words)
        self.emit(f"%row = getelementptr inbounds i32, {GLOBAL} %out, i32 {offset}")
        own = self.load(I32, self.element(I32, "%in", self.op("urem", I32, number, INPUT_WORDS), GLOBAL), GLOBAL)
        for value, uniform in ((number, False), (own, False), (group, True)):
            self.declare(I32, value, uniform, writable=False)
        for i, t in enumerate(self.parameters):
            self.declare(t, f"%p{i}", uniform=True, writable=False)
        if self.callees:
            self.declare_array(I32, LENT_WORDS)
        self.fill(variables, self.rng.choice([0, 1, 1, 2]))
        parameters = "".join(f", {t} %p{i}" for i, t in enumerate(self.parameters))
        alias = " noalias" * self.chance(0.6)
        return self.text(
            f"amdgpu_kernel void @random({GLOBAL}{alias} %out, {GLOBAL}{alias} %in{parameters}) "
            'nounwind "amdgpu-flat-work-group-size"="1,256"'
        )

    def leave(self, final: bool) -> None:
        self.exits += 1
        if final and self.callees:
            self.call(0)
        for array in self.arrays if final else []:
            self.observe(
                array.type,
                self.load(array.type, self.element(array.type, array.pointer, self.index(array.length, False))),
            )
        shown = [v for v in self.variables if v.writable][: None if final else 2]
        words: list[Operand] = [self.load(I32, self.trace), self.exits]
        words += [self.digest(v.type, self.load(v.type, v.slot)) for v in shown]
        for i, word in enumerate(words, WORK_WORDS):
            self.store(I32, word, self.element(I32, "%row", i, GLOBAL), GLOBAL)
        self.emit("ret void")


def run_on_host(
    functions: str, inputs: list[int], scalars: list[tuple[Type, int]], groups: int, block: int, out_words: int
) -> tuple[int, ...]:
    """Returns `out` after calling the kernel once for each work-item."""
    functions = re.sub(r",? addrspace\(\d\)|amdgpu_kernel ", "", functions)
    functions = re.sub(r"call i32 @llvm\.amdgcn\.(\w+)\.id\.x\(\)", r"load i32, ptr @\1", functions)
    program = (
        functions.replace("@random(", "@kernel(")
        + f"""
@workitem = internal global i32 0
@workgroup = internal global i32 0
@input = internal global [{len(inputs)} x i32] [{", ".join(f"i32 {word}" for word in inputs)}]
@output = internal global [{out_words} x i32] zeroinitializer
declare i64 @write(i32, ptr, i64)
declare ptr @memset(ptr, i32, i64)

define i32 @main() {{
entry:
  call ptr @memset(ptr @output, i32 205, i64 {4 * out_words})
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %item = urem i32 %i, {block}
  %group = udiv i32 %i, {block}
  store i32 %item, ptr @workitem
  store i32 %group, ptr @workgroup
  call void @kernel(ptr @output, ptr @input{"".join(f", {t} {number}" for t, number in scalars)})
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, {groups * block}
  br i1 %more, label %loop, label %done
done:
  call i64 @write(i32 1, ptr @output, i64 {4 * out_words})
  ret i32 0
}}
"""
    )
    return struct.unpack(f"<{out_words}I", run("lli-22", "-O0", "-", given=program.encode()))


def write_case(seed: int, directory: Path) -> None:
    rng = random.Random(seed)
    # Leaving whole families of types out of some cases keeps others dense, and failures legible.
    types = [I1, I1, I32, I32]
    for family in (INTEGERS, [F32, F32], [F64], rng.sample(VECTORS, 3)):
        types += family * (rng.random() < 0.6)
    groups, block = rng.randint(1, 3), rng.choice([7, 32, 33, 50, 64, 65, 100, 128])

    callees: list[Callee] = []
    texts = []
    for i in range(rng.choice([0, 0, 1, 2, 3])):
        callee = Callee(rng, f"callee{i}", types, list(callees), budget=rng.randint(2, 10))
        texts.append(callee.write())
        callees.append(callee)
    kernel = Kernel(rng, "random", types, callees, budget=rng.choice([10, 20, 40, 60]))
    texts.append(kernel.write(block))
    functions = "\n".join(texts + sorted(set().union(*(f.declarations for f in [*callees, kernel]))))

    inputs = [
        rng.getrandbits(32) if rng.random() < 0.7 else int(kernel.constant(I32)) % 2**32 for _ in range(INPUT_WORDS)
    ]
    scalars = [(t, rng.getrandbits(t.bits)) for t in kernel.parameters]
    expected = run_on_host(functions, inputs, scalars, groups, block, groups * block * kernel.row_words)

    passes = "mem2reg,early-cse,instcombine<no-verify-fixpoint>,simplifycfg" if seed % 2 else "mem2reg"
    source = f"""{HEADER}
{functions}
declare i32 @llvm.amdgcn.workitem.id.x()
declare i32 @llvm.amdgcn.workgroup.id.x()
"""
    module = run("opt-22", "-S", f"-passes={passes}", "-", given=source.encode())
    args: list[dict[str, object]] = [
        {"buffer": {"dtype": "uint32", "count": len(expected)}, "expect": {"dtype": "uint32", "values": expected}},
        {"buffer": {"dtype": "uint32", "values": inputs}},
    ]
    args += [{"value": f"u{t.bits}:{number}"} for t, number in scalars]
    case = {
        "origin": f"random-case {seed}: {kernel.row_words} words of output for each work-item",
        "launches": [
            {"name": "random", "kernel": "random", "groups": [groups, 1, 1], "block": [block, 1, 1], "args": args}
        ],
    }
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "module.ll").write_bytes(module)
    (directory / "case.json").write_text(json.dumps(case) + "\n")
