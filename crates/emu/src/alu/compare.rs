//! Comparisons, scalar and vector.

use std::cmp::Ordering;

use super::{Lane, Rule, Type, U32};

pub const LESS: u32 = 1;
pub const EQUAL: u32 = 2;
pub const GREATER: u32 = 4;
const UNORDERED: u32 = 8;

/// The outcomes for which a condition holds.
fn outcomes(condition: &str) -> Option<u32> {
    Some(match condition {
        "f" => 0,
        "lt" => LESS,
        "eq" => EQUAL,
        "le" => LESS | EQUAL,
        "gt" => GREATER,
        "lg" | "ne" => LESS | GREATER,
        "ge" => GREATER | EQUAL,
        "o" => LESS | EQUAL | GREATER,
        "u" => UNORDERED,
        "t" | "tru" => 15,
        _ => 15 ^ outcomes(condition.strip_prefix('n')?)?,
    })
}

fn holds(lane: &mut Lane, order: Option<Ordering>) -> u64 {
    let outcome = order.map_or(UNORDERED, |order| 1 << (order as i32 + 1));
    lane.flagged(lane.rule.variant & outcome != 0, 0)
}

/// Tests the class of a float's bits. The variant is the width of its fraction.
fn class(lane: &mut Lane) -> u64 {
    let (bits, fraction_bits) = (lane.rule.sources[0].bits(), lane.rule.variant);
    let magnitude = lane.a & super::ones(bits - 1);
    let infinity = super::ones(bits - 1) & !super::ones(fraction_bits);
    let rank = u32::from(magnitude != 0) + u32::from(magnitude & infinity != 0) + u32::from(magnitude == infinity);
    let class = if magnitude > infinity {
        (magnitude >> (fraction_bits - 1)) as u32 & 1
    } else if magnitude == lane.a {
        6 + rank
    } else {
        5 - rank
    };
    lane.flagged(lane.b >> class & 1 != 0, 0)
}

pub fn rule(verb: &str, ty: Type) -> Option<Rule> {
    let ("cmp" | "cmpx" | "cmpk", condition) = verb.split_once('_')? else { return None };
    if condition == "class" {
        let fraction_bits = match ty {
            Type::Half => 10,
            Type::Single => 23,
            _ => 52,
        };
        let bits = Type::Unsigned(ty.bits() as u8);
        let mask = if ty == Type::Half { super::U16 } else { U32 };
        return Some(Rule::new(U32, &[bits, mask], class).variant(fraction_bits).writing_flag());
    }
    // The constant of `s_cmpk` has 16 bits, extended as the comparison reads it.
    let second = match ty {
        Type::Signed(_) if verb.starts_with("cmpk") => Type::Signed(16),
        Type::Unsigned(_) if verb.starts_with("cmpk") => Type::Unsigned(16),
        _ => ty,
    };
    let compute: super::Compute = match ty {
        Type::Unsigned(_) => |l| holds(l, Some(l.a.cmp(&l.b))),
        Type::Signed(_) => |l| holds(l, Some((l.a as i64).cmp(&(l.b as i64)))),
        _ => |l| holds(l, l.x().partial_cmp(&l.y())),
    };
    Some(Rule::new(U32, &[ty, second], compute).variant(outcomes(condition)?).writing_flag())
}
