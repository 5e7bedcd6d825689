"""LLVM's types, and what its instructions compute on one lane. Values are bit patterns in Python integers."""

import math
import struct
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import NamedTuple

Lanes = tuple[int, ...]
Meaning = Callable[..., int]
FloatFunction = Callable[..., float | Fraction]
# For each flag, whether given operands allow it.
Promises = Mapping[str, Callable[..., bool]]

FLOATS = {"half": (16, 10), "bfloat": (16, 7), "float": (32, 23), "double": (64, 52)}  # bits, fraction bits
FLAT, GLOBAL, LDS, CONSTANT, PRIVATE = 0, 1, 3, 4, 5


class Type(NamedTuple):
    """name and bits are those of one lane."""

    name: str
    bits: int
    lanes: int

    def __str__(self) -> str:
        return self.name if self.lanes == 1 else f"<{self.lanes} x {self.name}>"

    @property
    def is_float(self) -> bool:
        return self.name in FLOATS

    @property
    def is_int(self) -> bool:
        return self.name[0] == "i"

    @property
    def mask(self) -> int:
        return (1 << self.bits) - 1

    @property
    def lane(self) -> "Type":
        return self._replace(lanes=1)

    @property
    def size(self) -> int:
        return self.bits * self.lanes // 8

    @property
    def suffix(self) -> str:
        lane = "bf16" if self.name == "bfloat" else f"{'f' if self.is_float else 'i'}{self.bits}"
        return lane if self.lanes == 1 else f"v{self.lanes}{lane}"

    def signed(self, bits: int) -> int:
        return bits - (bits >> (self.bits - 1) << self.bits)

    def holds(self, number: int) -> bool:
        """Whether it holds a number as signed."""
        return -1 << (self.bits - 1) <= number < 1 << (self.bits - 1)

    def clamp(self, number: int) -> int:
        return max(-1 << (self.bits - 1), min(number, self.mask >> 1))


def integer(bits: int, lanes: int = 1) -> Type:
    return Type(f"i{bits}", bits, lanes)


def floating(name: str, lanes: int = 1) -> Type:
    return Type(name, FLOATS[name][0], lanes)


def pointer(space: int) -> Type:
    return Type(f"ptr addrspace({space})", 32 if space in (LDS, PRIVATE) else 64, 1)


I1, I8, I16, I32, I64 = map(integer, (1, 8, 16, 32, 64))


def decode(t: Type, bits: int) -> float:
    if t.name == "bfloat":
        return float(struct.unpack("<f", (bits << 16).to_bytes(4, "little"))[0])
    return float(struct.unpack({16: "<e", 32: "<f", 64: "<d"}[t.bits], bits.to_bytes(t.bits // 8, "little"))[0])


def encode(t: Type, number: float | Fraction) -> int:
    """The nearest value of a float type to a float, an integer or a fraction."""
    fraction = FLOATS[t.name][1]
    infinity = t.mask >> 1 >> fraction << fraction
    if isinstance(number, float) and math.isnan(number):
        return infinity | 1 << (fraction - 1)
    negative = math.copysign(1, number) < 0 if isinstance(number, float) else number < 0
    sign = negative << (t.bits - 1)
    if number == 0 or abs(number) == math.inf:
        return sign | (infinity if number else 0)
    top, bottom = (-number if negative else number).as_integer_ratio()  # The bottom is a power of two.
    bias = infinity >> fraction >> 1
    power = max(top.bit_length() - bottom.bit_length(), 1 - bias)
    shift = fraction - power
    top, bottom = (top << shift, bottom) if shift >= 0 else (top, bottom << -shift)
    digits, rest = divmod(top, bottom)
    digits += 2 * rest > bottom or (2 * rest == bottom and digits & 1)
    return sign | min(((power + bias - 1) << fraction) + digits, infinity)


def quotient(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def float_quotient(a: float, b: float) -> float:
    return a / b if b else math.nan if a == 0 or math.isnan(a) else math.copysign(math.inf, a) * math.copysign(1, b)


def fused(a: float, b: float, c: float) -> float | Fraction:
    if not (math.isfinite(a) and math.isfinite(b)):
        return a * b + c
    if not math.isfinite(c):
        return c
    return Fraction(a) * Fraction(b) + Fraction(c) or (a * b + c if a == 0 or b == 0 else 0.0)


def to_whole(rounding: Callable[[float], int]) -> FloatFunction:
    return lambda a: math.copysign(rounding(a), a) if math.isfinite(a) else a


def extreme(choose: Callable[..., float], keeps_nan: bool) -> FloatFunction:
    def pick(a: float, b: float) -> float:
        if math.isnan(a) or math.isnan(b):
            return math.nan if keeps_nan else b if math.isnan(a) else a
        return choose(a, b, key=lambda x: (x, math.copysign(1, x)))

    return pick


FLOAT_OPS: dict[str, FloatFunction] = {
    "fadd": lambda a, b: a + b,
    "fsub": lambda a, b: a - b,
    "fmul": lambda a, b: a * b,
    "fdiv": float_quotient,
    "frem": lambda a, b: math.fmod(a, b) if b and math.isfinite(a) else math.nan,
    "fneg": lambda a: -a,
}
FLOAT_CALLS: dict[str, FloatFunction] = {
    "fabs": abs,
    "sqrt": lambda a: math.nan if a < 0 else math.sqrt(a),
    "canonicalize": lambda a: a,
    "floor": to_whole(math.floor),
    "ceil": to_whole(math.ceil),
    "trunc": to_whole(math.trunc),
    "rint": to_whole(round),
    "round": to_whole(lambda a: math.floor(abs(Fraction(a)) + Fraction(1, 2))),
    "minimumnum": extreme(min, False),
    "maximumnum": extreme(max, False),
    "minnum": extreme(min, False),
    "maxnum": extreme(max, False),
    "minimum": extreme(min, True),
    "maximum": extreme(max, True),
    "copysign": math.copysign,
    "fma": fused,
}
ARITY = dict.fromkeys("fneg fabs sqrt canonicalize floor ceil trunc rint round".split(), 1) | {"fma": 3}
# A test's place, counted from 1, has a bit each for equal, greater, less and unordered.
FLOAT_TESTS = "oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une".split()
INT_TESTS = "eq ne ult ule ugt uge slt sle sgt sge".split()


def compare(t: Type, test: str, a: int, b: int) -> bool:
    a, b = (t.signed(a), t.signed(b)) if test[0] == "s" else (a, b)
    return {"eq": a == b, "ne": a != b, "lt": a < b, "le": a <= b, "gt": a > b, "ge": a >= b}[test[-2:]]


def integer_op(t: Type, op: str) -> tuple[Meaning, Promises]:
    """The meaning of an instruction, and the test of each flag that it may have."""
    s = t.signed
    exact: dict[str, Meaning] = {
        "add": lambda a, b: a + b,
        "sub": lambda a, b: a - b,
        "mul": lambda a, b: a * b,
        "shl": lambda a, b: a << b,
    }
    if op in exact:
        f = exact[op]
        return f, {
            "nuw": lambda a, b: 0 <= f(a, b) <= t.mask,
            "nsw": lambda a, b: t.holds(f(s(a), b if op == "shl" else s(b))),
        }
    drops_zeros: Promises = {"exact": lambda a, b: a >> b << b == a}
    others: dict[str, tuple[Meaning, Promises]] = {
        "and": (lambda a, b: a & b, {}),
        "xor": (lambda a, b: a ^ b, {}),
        "or": (lambda a, b: a | b, {"disjoint": lambda a, b: not a & b}),
        "lshr": (lambda a, b: a >> b, drops_zeros),
        "ashr": (lambda a, b: s(a) >> b, drops_zeros),
        "udiv": (lambda a, b: a // b, {"exact": lambda a, b: a % b == 0}),
        "urem": (lambda a, b: a % b, {}),
        "sdiv": (lambda a, b: quotient(s(a), s(b)), {"exact": lambda a, b: s(a) % s(b) == 0}),
        "srem": (lambda a, b: s(a) - s(b) * quotient(s(a), s(b)), {}),
    }
    return others[op]


def integer_calls(t: Type) -> dict[str, Meaning]:
    s, n = t.signed, t.bits
    calls: dict[str, Meaning] = {
        "umin": lambda a, b: min(a, b),
        "umax": lambda a, b: max(a, b),
        "smin": lambda a, b: min(s(a), s(b)),
        "smax": lambda a, b: max(s(a), s(b)),
        "uadd.sat": lambda a, b: min(a + b, t.mask),
        "usub.sat": lambda a, b: max(a - b, 0),
        "sadd.sat": lambda a, b: t.clamp(s(a) + s(b)),
        "ssub.sat": lambda a, b: t.clamp(s(a) - s(b)),
        "fshl": lambda a, b, c: (a << n | b) << c % n >> n,
        "fshr": lambda a, b, c: (a << n | b) >> c % n,
        "abs": lambda a: abs(s(a)),
        "ctlz": lambda a: n - a.bit_length(),
        "ctpop": lambda a: a.bit_count(),
        "cttz": lambda a: (a & -a).bit_length() - 1 if a else n,
        "bitreverse": lambda a: int(f"{a:0{n}b}"[::-1], 2),
    }
    if n % 16 == 0:
        calls["bswap"] = lambda a: int.from_bytes(a.to_bytes(n // 8, "little"), "big")
    return calls


def literal(t: Type, bits: int) -> str:
    """One lane as LLVM spells it."""
    if not t.is_float:
        return str(t.signed(bits))
    if t.bits == 16:
        return f"0x{'H' if t.name == 'half' else 'R'}{bits:04X}"
    return f"0x{encode(floating('double'), decode(t, bits)):016X}"


def pack(t: Type, lanes: Lanes) -> int:
    return sum(lane << index * t.bits for index, lane in enumerate(lanes))


def unpack(t: Type, bits: int) -> Lanes:
    return tuple(bits >> index * t.bits & t.mask for index in range(t.lanes))


def in_every_lane(test: Callable[..., bool]) -> Callable[..., bool]:
    return lambda *operands: all(map(test, *operands))
