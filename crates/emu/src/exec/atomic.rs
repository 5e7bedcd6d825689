//! What atomics compute.

use crate::alu::real::extreme;
use crate::alu::{Type, ones};
use crate::float::Rounding;
use crate::wave::Value;

/// The new contents of memory from the old, the data and a second datum, all widened as their type says.
type Update = fn(u64, u64, u64) -> u64;

#[derive(Clone, Copy, Debug)]
pub struct Atomic {
    update: Update,
    ty: Type,
    /// Two elements share a dword.
    packed: bool,
}

impl Atomic {
    /// The atomic for a verb such as `add` or `pk_add`.
    pub fn of(verb: &str, ty: Type) -> Option<Atomic> {
        fn real(bits: u64) -> f64 {
            f64::from_bits(bits)
        }
        let update: Update = match (verb.trim_start_matches("pk_"), ty) {
            ("swap" | "storexchg", _) => |_, data, _| data,
            ("cmpswap" | "cmpstore", Type::Unsigned(_)) => {
                |old, data, expected| if old == expected { data } else { old }
            }
            ("cmpswap" | "cmpstore", _) => |old, data, expected| if real(old) == real(expected) { data } else { old },
            ("add", Type::Unsigned(_)) => |old, data, _| old.wrapping_add(data),
            ("add", _) => |old, data, _| (real(old) + real(data)).to_bits(),
            ("sub", _) => |old, data, _| old.wrapping_sub(data),
            ("rsub", _) => |old, data, _| data.wrapping_sub(old),
            ("csub" | "sub_clamp", _) => |old, data, _| old.saturating_sub(data),
            ("cond_sub", _) => |old, data, _| old.checked_sub(data).unwrap_or(old),
            ("wrap", _) => |old, data, other| old.checked_sub(data).unwrap_or(old + other),
            ("inc", _) => |old, data, _| if old >= data { 0 } else { old + 1 },
            ("dec", _) => |old, data, _| if old == 0 || old > data { data } else { old - 1 },
            ("and", _) => |old, data, _| old & data,
            ("or", _) => |old, data, _| old | data,
            ("xor", _) => |old, data, _| old ^ data,
            ("mskor", _) => |old, data, other| old & !data | other,
            ("min", Type::Unsigned(_)) => |old, data, _| old.min(data),
            ("max", Type::Unsigned(_)) => |old, data, _| old.max(data),
            ("min", Type::Signed(_)) => |old, data, _| (old as i64).min(data as i64) as u64,
            ("max", Type::Signed(_)) => |old, data, _| (old as i64).max(data as i64) as u64,
            ("min", _) => |old, data, _| extreme(real(old), real(data), false).to_bits(),
            ("max", _) => |old, data, _| extreme(real(old), real(data), true).to_bits(),
            _ => return None,
        };
        Some(Atomic { update, ty, packed: verb.starts_with("pk_") })
    }

    pub fn bytes(self) -> usize {
        (self.ty.bits() as usize / 8).max(4)
    }

    fn apply_bits(self, operands: [u64; 3]) -> u64 {
        let element = |shift: u32| {
            let [old, data, other] = operands.map(|bits| self.ty.widen(bits >> shift & ones(self.ty.bits()), true));
            self.ty.narrow((self.update)(old, data, other), Rounding::Nearest, true) << shift
        };
        element(0) | if self.packed { element(16) } else { 0 }
    }

    /// The new contents, from the old, the data and the second datum.
    pub fn apply(self, operands: [Value; 3]) -> Value {
        let bits = self.apply_bits(operands.map(|value| value.bits));
        if operands.iter().all(|value| value.undefined == 0) {
            return Value::new(bits);
        }
        let with = |change: fn(Value) -> u64| self.apply_bits(operands.map(change)) ^ bits;
        let undefined = with(|value| value.bits ^ value.undefined) | with(|value| value.bits & !value.undefined);
        Value { bits, undefined }
    }
}
