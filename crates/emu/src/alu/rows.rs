//! The most frequent vector instructions again, as loops over 32 lanes that the host's compiler vectorizes.
//!
//! They serve only where nothing is special: dword operands, no modifiers, the host's float mode. A test holds each
//! against its general rule.

use crate::wave::VectorRegister;

/// One register of half a wave64, or of a whole wave32.
pub type Row = [u32; 32];

/// The indices in a wave's vector registers of three sources and the result.
pub type Operands = [u16; 4];

/// Runs some lanes of one half of a wave. It takes a lane mask, and returns the new one.
pub type Kernel = fn(&mut [VectorRegister], &Operands, usize, u32, u32) -> u32;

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
fn fill(out: &mut Row, compute: impl Fn(usize) -> u32) -> u32 {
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
fn select(out: &mut Row, a: &Row, b: &Row, lanes: u32) -> u32 {
    fill(out, |lane| {
        let from_b = u32::from(lanes & LANE_BITS[lane] != 0).wrapping_neg();
        a[lane] & !from_b | b[lane] & from_b
    })
}

/// Copies the lanes of `new` that `lanes` names.
#[inline(always)]
pub fn blend(old: &mut Row, new: &Row, lanes: u32) {
    #[inline(never)]
    fn some(old: &mut Row, new: Row, lanes: u32) {
        if lanes.is_power_of_two() {
            old[lanes.ilog2() as usize] = new[lanes.ilog2() as usize];
        } else {
            select(old, &{ *old }, &new, lanes);
        }
    }
    if lanes == u32::MAX { *old = *new } else { some(old, *new, lanes) }
}

#[inline(always)]
fn add_with_carry(out: &mut Row, a: &Row, b: &Row, carries: u32) -> u32 {
    fill(out, |lane| a[lane].wrapping_add(b[lane]).wrapping_add(u32::from(carries & LANE_BITS[lane] != 0)));
    mask(|lane| (a[lane] & b[lane] | (a[lane] | b[lane]) & !out[lane]) >> 31 != 0)
}

/// Makes a [`Kernel`] of what computes 32 results from three sources and a mask.
macro_rules! rowwise {
    (|$out:pat_param, $a:pat_param, $b:pat_param, $c:pat_param, $mask:pat_param| $body:expr) => {
        |registers, &[a, b, c, result], half, lanes, $mask| {
            let row = |index: u16| &registers[usize::from(index)].rows[half % 2];
            let mut results = [0; 32];
            let ($out, $a, $b, $c) = (&mut results, row(a), row(b), row(c));
            let mask = $body;
            let result = &mut registers[usize::from(result)];
            blend(&mut result.rows[half % 2], &results, lanes);
            result.tainted &= !(u64::from(lanes) << (32 * (half % 2)));
            mask
        }
    };
}

/// A kernel from what it computes for one lane: a dword, a float, or its bit of the mask.
macro_rules! lanewise {
    (float |$a:ident, $b:ident, $c:pat_param| $value:expr) => {
        lanewise!(|a, b, c| {
            let ($a, $b, $c) = (f32::from_bits(a), f32::from_bits(b), f32::from_bits(c));
            $value.to_bits()
        })
    };
    (mask |$a:ident, $b:ident| $holds:expr) => {
        rowwise!(|_, a, b, _, _| mask(|lane| {
            let ($a, $b) = (a[lane], b[lane]);
            $holds
        }))
    };
    (|$a:ident, $b:pat_param, $c:pat_param| $value:expr) => {
        rowwise!(|out, a, b, c, _| fill(out, |lane| {
            let ($a, $b, $c) = (a[lane], b[lane], c[lane]);
            $value
        }))
    };
}

/// A macro, because closures take their host features from the function that they stand in.
macro_rules! kernel_table {
    ($mnemonic:expr) => {
        Some(match $mnemonic {
            "v_mov_b32" | "v_accvgpr_read_b32" | "v_accvgpr_write_b32" | "v_accvgpr_mov_b32" => lanewise!(|a, _, _| a),
            "v_fma_f32" | "v_fmac_f32" | "v_fmaak_f32" | "v_fmamk_f32" => lanewise!(float | a, b, c | a.mul_add(b, c)),
            "v_add_f32" => lanewise!(float | a, b, _ | a + b),
            "v_sub_f32" => lanewise!(float | a, b, _ | a - b),
            "v_mul_f32" => lanewise!(float | a, b, _ | a * b),
            "v_add_nc_u32" => lanewise!(|a, b, _| a.wrapping_add(b)),
            "v_sub_nc_u32" => lanewise!(|a, b, _| a.wrapping_sub(b)),
            "v_add3_u32" => lanewise!(|a, b, c| a.wrapping_add(b).wrapping_add(c)),
            "v_mul_lo_u32" => lanewise!(|a, b, _| a.wrapping_mul(b)),
            "v_mul_u32_u24" => lanewise!(|a, b, _| (a & 0xff_ffff).wrapping_mul(b & 0xff_ffff)),
            "v_mad_u32_u24" => lanewise!(|a, b, c| (a & 0xff_ffff).wrapping_mul(b & 0xff_ffff).wrapping_add(c)),
            "v_and_b32" => lanewise!(|a, b, _| a & b),
            "v_or_b32" => lanewise!(|a, b, _| a | b),
            "v_xor_b32" => lanewise!(|a, b, _| a ^ b),
            "v_or3_b32" => lanewise!(|a, b, c| a | b | c),
            "v_and_or_b32" => lanewise!(|a, b, c| a & b | c),
            "v_bfe_u32" => lanewise!(|a, b, c| a.wrapping_shr(b) & !u32::MAX.wrapping_shl(c)),
            "v_lshlrev_b32" => lanewise!(|a, b, _| b.wrapping_shl(a)),
            "v_lshrrev_b32" => lanewise!(|a, b, _| b.wrapping_shr(a)),
            "v_ashrrev_i32" => lanewise!(|a, b, _| (b as i32).wrapping_shr(a) as u32),
            "v_lshl_add_u32" => lanewise!(|a, b, c| a.wrapping_shl(b).wrapping_add(c)),
            "v_add_lshl_u32" => lanewise!(|a, b, c| a.wrapping_add(b).wrapping_shl(c)),
            "v_lshl_or_b32" => lanewise!(|a, b, c| a.wrapping_shl(b) | c),
            "v_add_co_u32" => rowwise!(|out, a, b, _, _| add_with_carry(out, a, b, 0)),
            "v_add_co_ci_u32" => rowwise!(|out, a, b, _, carries| add_with_carry(out, a, b, carries)),
            "v_cndmask_b32" => rowwise!(|out, a, b, _, picks| select(out, a, b, picks)),
            "v_cmp_eq_u32" => lanewise!(mask | a, b | a == b),
            "v_cmp_ne_u32" => lanewise!(mask | a, b | a != b),
            "v_cmp_lt_u32" => lanewise!(mask | a, b | a < b),
            "v_cmp_gt_u32" => lanewise!(mask | a, b | a > b),
            "v_cmp_lt_i32" => lanewise!(mask | a, b | (a as i32) < b as i32),
            "v_cmp_gt_i32" => lanewise!(mask | a, b | a as i32 > b as i32),
            "v_cmp_lt_f32" => lanewise!(mask | a, b | f32::from_bits(a) < f32::from_bits(b)),
            "v_cmp_gt_f32" => lanewise!(mask | a, b | f32::from_bits(a) > f32::from_bits(b)),
            _ => return None,
        })
    };
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma")]
fn wide_kernel(mnemonic: &str) -> Option<Kernel> {
    kernel_table!(mnemonic)
}

pub fn kernel(mnemonic: &str) -> Option<Kernel> {
    // A baseline x86-64 calls the C library for each lane of an FMA.
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
        #[expect(unsafe_code, reason = "the host has just been found to have both features")]
        return unsafe { wide_kernel(mnemonic) };
    }
    kernel_table!(mnemonic)
}
