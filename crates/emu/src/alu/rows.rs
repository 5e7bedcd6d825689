//! The most frequent vector instructions again, as loops over 32 lanes that the host's compiler vectorizes.
//!
//! They serve only where nothing is special: dword operands, no modifiers, the host's float mode. A test holds each
//! against its general rule.

use std::array::from_fn;

/// One register of half a wave64, or of a whole wave32.
pub type Row = [u32; 32];

/// Computes the results of 32 lanes from three sources and a lane mask, and returns the new mask.
pub type Kernel = fn(&mut Row, [&Row; 3], u32) -> u32;

const LANE_BITS: Row = {
    let mut bits = [0; 32];
    let mut lane = 0;
    while lane < 32 {
        bits[lane] = 1 << lane;
        lane += 1;
    }
    bits
};

#[inline(always)]
fn map(out: &mut Row, [a, b, c]: [&Row; 3], compute: impl Fn(u32, u32, u32) -> u32) -> u32 {
    for lane in 0..32 {
        out[lane] = compute(a[lane], b[lane], c[lane]);
    }
    0
}

#[inline(always)]
fn map_floats(out: &mut Row, sources: [&Row; 3], compute: impl Fn(f32, f32) -> f32) -> u32 {
    map(out, sources, |a, b, _| compute(f32::from_bits(a), f32::from_bits(b)).to_bits())
}

#[inline(always)]
fn mask(holds: impl Fn(usize) -> bool) -> u32 {
    (0..32).fold(0, |mask, lane| mask | if holds(lane) { LANE_BITS[lane] } else { 0 })
}

/// Copies the lanes of `new` that `lanes` names.
pub fn blend(old: &mut Row, new: &Row, lanes: u32) {
    *old = if lanes == u32::MAX {
        *new
    } else {
        from_fn(|lane| if lanes & LANE_BITS[lane] != 0 { new[lane] } else { old[lane] })
    };
}

/// A sum in double precision, rounded again, is the fused result unless it lands halfway between two floats or
/// among the denormals. That is rare, and much cheaper to test for than `mul_add` is on a baseline x86-64.
fn fma(out: &mut Row, [a, b, c]: [&Row; 3], _: u32) -> u32 {
    let wide = |bits: u32| f64::from(f32::from_bits(bits));
    let mut doubtful = 0;
    for lane in 0..32 {
        let sum = wide(a[lane]) * wide(b[lane]) + wide(c[lane]);
        out[lane] = (sum as f32).to_bits();
        let halfway = (sum.to_bits() as u32) << 3 == 1 << 31;
        let tiny = ((sum.to_bits() >> 32) as u32 & 0x7fff_ffff).wrapping_sub(1) < (1023 - 126) << 20;
        doubtful |= u32::from(halfway | tiny);
    }
    if doubtful != 0 {
        map(out, [a, b, c], |a, b, c| f32::from_bits(a).mul_add(f32::from_bits(b), f32::from_bits(c)).to_bits());
    }
    0
}

fn add_with_carry(out: &mut Row, [a, b, _]: [&Row; 3], carries: u32) -> u32 {
    *out = from_fn(|lane| a[lane].wrapping_add(b[lane]).wrapping_add(u32::from(carries & LANE_BITS[lane] != 0)));
    mask(|lane| (a[lane] & b[lane] | (a[lane] | b[lane]) & !out[lane]) >> 31 != 0)
}

pub fn kernel(mnemonic: &str) -> Option<Kernel> {
    Some(match mnemonic {
        "v_mov_b32" | "v_accvgpr_read_b32" | "v_accvgpr_write_b32" | "v_accvgpr_mov_b32" => {
            |out, s, _| map(out, s, |a, _, _| a)
        }
        "v_fma_f32" | "v_fmac_f32" | "v_fmaak_f32" | "v_fmamk_f32" => fma,
        "v_add_f32" => |out, s, _| map_floats(out, s, |a, b| a + b),
        "v_sub_f32" => |out, s, _| map_floats(out, s, |a, b| a - b),
        "v_mul_f32" => |out, s, _| map_floats(out, s, |a, b| a * b),
        "v_add_nc_u32" => |out, s, _| map(out, s, |a, b, _| a.wrapping_add(b)),
        "v_sub_nc_u32" => |out, s, _| map(out, s, |a, b, _| a.wrapping_sub(b)),
        "v_add3_u32" => |out, s, _| map(out, s, |a, b, c| a.wrapping_add(b).wrapping_add(c)),
        "v_mul_lo_u32" => |out, s, _| map(out, s, |a, b, _| a.wrapping_mul(b)),
        "v_and_b32" => |out, s, _| map(out, s, |a, b, _| a & b),
        "v_or_b32" => |out, s, _| map(out, s, |a, b, _| a | b),
        "v_xor_b32" => |out, s, _| map(out, s, |a, b, _| a ^ b),
        "v_lshlrev_b32" => |out, s, _| map(out, s, |a, b, _| b.wrapping_shl(a)),
        "v_lshrrev_b32" => |out, s, _| map(out, s, |a, b, _| b.wrapping_shr(a)),
        "v_ashrrev_i32" => |out, s, _| map(out, s, |a, b, _| (b as i32).wrapping_shr(a) as u32),
        "v_lshl_add_u32" => |out, s, _| map(out, s, |a, b, c| a.wrapping_shl(b).wrapping_add(c)),
        "v_lshl_or_b32" => |out, s, _| map(out, s, |a, b, c| a.wrapping_shl(b) | c),
        "v_add_co_u32" => |out, s, _| add_with_carry(out, s, 0),
        "v_add_co_ci_u32" => add_with_carry,
        "v_cndmask_b32" => |out, [a, b, _], lanes| {
            *out = *a;
            blend(out, b, lanes);
            0
        },
        "v_cmp_eq_u32" => |_, [a, b, _], _| mask(|lane| a[lane] == b[lane]),
        "v_cmp_ne_u32" => |_, [a, b, _], _| mask(|lane| a[lane] != b[lane]),
        "v_cmp_lt_u32" => |_, [a, b, _], _| mask(|lane| a[lane] < b[lane]),
        "v_cmp_gt_u32" => |_, [a, b, _], _| mask(|lane| a[lane] > b[lane]),
        "v_cmp_lt_i32" => |_, [a, b, _], _| mask(|lane| (a[lane] as i32) < b[lane] as i32),
        "v_cmp_gt_i32" => |_, [a, b, _], _| mask(|lane| a[lane] as i32 > b[lane] as i32),
        _ => return None,
    })
}
