//! The most frequent vector instructions a second time, as loops over 32 lanes that the host's compiler vectorizes.
//!
//! Going through [`Semantics`](super::Semantics) costs an indirect call for each lane. These functions avoid that, but
//! handle only dword operands with no modifiers, in the host's float mode. A test compares each with its `Semantics`.

use wavec_isa::Op;

use crate::base::value::{HalfWave, VectorRegister};

/// Indices into a wave's vector registers.
#[derive(Clone, Copy, Debug)]
pub struct Operands {
    pub sources: [u16; 3],
    pub result: u16,
}

/// Runs the `active` lanes of one half of a wave. `mask` is the carry or select mask, and the result is the new mask.
pub type SimdFn = fn(registers: &mut [VectorRegister], operands: &Operands, half: usize, active: u32, mask: u32) -> u32;

const LANE_BITS: HalfWave = {
    let mut bits = [0; 32];
    let mut lane = 0;
    while lane < 32 {
        bits[lane] = 1 << lane;
        lane += 1;
    }
    bits
};

#[inline(always)]
fn fill(out: &mut HalfWave, compute: impl Fn(usize) -> u32) -> u32 {
    for (lane, result) in out.iter_mut().enumerate() {
        *result = compute(lane);
    }
    0
}

#[inline(always)]
fn mask(holds: impl Fn(usize) -> bool) -> u32 {
    let mut mask = 0;
    for (lane, bit) in LANE_BITS.iter().enumerate() {
        mask |= if holds(lane) { *bit } else { 0 };
    }
    mask
}

#[inline(always)]
fn select(out: &mut HalfWave, a: &HalfWave, b: &HalfWave, lanes: u32) -> u32 {
    fill(out, |lane| {
        let from_b = u32::from(lanes & LANE_BITS[lane] != 0).wrapping_neg();
        a[lane] & !from_b | b[lane] & from_b
    })
}

/// Copies the lanes of `new` that `lanes` names.
#[inline(always)]
pub fn blend(old: &mut HalfWave, new: &HalfWave, lanes: u32) {
    #[inline(never)]
    fn some(old: &mut HalfWave, new: HalfWave, lanes: u32) {
        if lanes.is_power_of_two() {
            old[lanes.ilog2() as usize] = new[lanes.ilog2() as usize];
        } else {
            select(old, &{ *old }, &new, lanes);
        }
    }
    if lanes == u32::MAX { *old = *new } else { some(old, *new, lanes) }
}

#[inline(always)]
fn add_with_carry(out: &mut HalfWave, a: &HalfWave, b: &HalfWave, carries: u32) -> u32 {
    fill(out, |lane| a[lane].wrapping_add(b[lane]).wrapping_add(u32::from(carries & LANE_BITS[lane] != 0)));
    mask(|lane| (a[lane] & b[lane] | (a[lane] | b[lane]) & !out[lane]) >> 31 != 0)
}

/// Makes a [`SimdFn`] of what computes 32 results from three sources and a mask.
macro_rules! half_wave {
    (|$out:pat_param, $a:pat_param, $b:pat_param, $c:pat_param, $mask:pat_param| $body:expr) => {
        |registers, &Operands { sources: [a, b, c], result }, half, lanes, $mask| {
            let source = |index: u16| &registers[usize::from(index)].halves[half % 2];
            let mut results = [0; 32];
            let ($out, $a, $b, $c) = (&mut results, source(a), source(b), source(c));
            let mask = $body;
            let result = &mut registers[usize::from(result)];
            blend(&mut result.halves[half % 2], &results, lanes);
            result.undefined_lanes &= !(u64::from(lanes) << (32 * (half % 2)));
            mask
        }
    };
}

/// Makes a [`SimdFn`] of what it computes for one lane: a dword, a float, or its bit of the mask.
macro_rules! lanewise {
    (float |$a:ident, $b:ident, $c:pat_param| $value:expr) => {
        lanewise!(|a, b, c| {
            let ($a, $b, $c) = (f32::from_bits(a), f32::from_bits(b), f32::from_bits(c));
            $value.to_bits()
        })
    };
    (mask |$a:ident, $b:ident| $holds:expr) => {
        half_wave!(|_, a, b, _, _| mask(|lane| {
            let ($a, $b) = (a[lane], b[lane]);
            $holds
        }))
    };
    (|$a:ident, $b:pat_param, $c:pat_param| $value:expr) => {
        half_wave!(|out, a, b, c, _| fill(out, |lane| {
            let ($a, $b, $c) = (a[lane], b[lane], c[lane]);
            $value
        }))
    };
}

/// A macro, because closures are compiled with the target features of the function that contains them.
macro_rules! simd_table {
    ($op:expr) => {
        Some(match $op {
            Op::v_mov_b32
            | Op::v_pk_mov_b32
            | Op::v_accvgpr_read_b32
            | Op::v_accvgpr_write_b32
            | Op::v_accvgpr_mov_b32 => {
                lanewise!(|a, _, _| a)
            }
            Op::v_fma_f32 | Op::v_pk_fma_f32 | Op::v_fmac_f32 | Op::v_fmaak_f32 | Op::v_fmamk_f32 => {
                lanewise!(float | a, b, c | a.mul_add(b, c))
            }
            Op::v_add_f32 | Op::v_pk_add_f32 => lanewise!(float | a, b, _ | a + b),
            Op::v_sub_f32 => lanewise!(float | a, b, _ | a - b),
            Op::v_mul_f32 | Op::v_pk_mul_f32 => lanewise!(float | a, b, _ | a * b),
            Op::v_add_nc_u32 => lanewise!(|a, b, _| a.wrapping_add(b)),
            Op::v_sub_nc_u32 => lanewise!(|a, b, _| a.wrapping_sub(b)),
            Op::v_add3_u32 => lanewise!(|a, b, c| a.wrapping_add(b).wrapping_add(c)),
            Op::v_mul_lo_u32 => lanewise!(|a, b, _| a.wrapping_mul(b)),
            Op::v_mul_u32_u24 => lanewise!(|a, b, _| (a & 0xff_ffff).wrapping_mul(b & 0xff_ffff)),
            Op::v_mad_u32_u24 => lanewise!(|a, b, c| (a & 0xff_ffff).wrapping_mul(b & 0xff_ffff).wrapping_add(c)),
            Op::v_and_b32 => lanewise!(|a, b, _| a & b),
            Op::v_or_b32 => lanewise!(|a, b, _| a | b),
            Op::v_xor_b32 => lanewise!(|a, b, _| a ^ b),
            Op::v_or3_b32 => lanewise!(|a, b, c| a | b | c),
            Op::v_and_or_b32 => lanewise!(|a, b, c| a & b | c),
            Op::v_bfe_u32 => lanewise!(|a, b, c| a.wrapping_shr(b) & !u32::MAX.wrapping_shl(c)),
            Op::v_lshlrev_b32 => lanewise!(|a, b, _| b.wrapping_shl(a)),
            Op::v_lshrrev_b32 => lanewise!(|a, b, _| b.wrapping_shr(a)),
            Op::v_ashrrev_i32 => lanewise!(|a, b, _| (b as i32).wrapping_shr(a) as u32),
            Op::v_lshl_add_u32 => lanewise!(|a, b, c| a.wrapping_shl(b).wrapping_add(c)),
            Op::v_add_lshl_u32 => lanewise!(|a, b, c| a.wrapping_add(b).wrapping_shl(c)),
            Op::v_lshl_or_b32 => lanewise!(|a, b, c| a.wrapping_shl(b) | c),
            Op::v_add_co_u32 => half_wave!(|out, a, b, _, _| add_with_carry(out, a, b, 0)),
            Op::v_add_co_ci_u32 => half_wave!(|out, a, b, _, carries| add_with_carry(out, a, b, carries)),
            Op::v_cndmask_b32 => half_wave!(|out, a, b, _, picks| select(out, a, b, picks)),
            Op::v_cmp_eq_u32 | Op::v_cmpx_eq_u32 => lanewise!(mask | a, b | a == b),
            Op::v_cmp_ne_u32 | Op::v_cmpx_ne_u32 => lanewise!(mask | a, b | a != b),
            Op::v_cmp_lt_u32 | Op::v_cmpx_lt_u32 => lanewise!(mask | a, b | a < b),
            Op::v_cmp_gt_u32 | Op::v_cmpx_gt_u32 => lanewise!(mask | a, b | a > b),
            Op::v_cmp_lt_i32 | Op::v_cmpx_lt_i32 => lanewise!(mask | a, b | (a as i32) < b as i32),
            Op::v_cmp_gt_i32 | Op::v_cmpx_gt_i32 => lanewise!(mask | a, b | a as i32 > b as i32),
            Op::v_cmp_lt_f32 | Op::v_cmpx_lt_f32 => lanewise!(mask | a, b | f32::from_bits(a) < f32::from_bits(b)),
            Op::v_cmp_gt_f32 | Op::v_cmpx_gt_f32 => lanewise!(mask | a, b | f32::from_bits(a) > f32::from_bits(b)),
            _ => return None,
        })
    };
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma")]
fn avx2_function(op: Op) -> Option<SimdFn> {
    simd_table!(op)
}

pub fn function(op: Op) -> Option<SimdFn> {
    // A baseline x86-64 calls the C library for each lane of an FMA.
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
        #[expect(unsafe_code, reason = "the host has just been found to have both features")]
        return unsafe { avx2_function(op) };
    }
    simd_table!(op)
}
