//! Bit masks and small integer conversions.

/// A mask of the low `count` bits, for any count.
#[inline]
pub fn ones(count: u32) -> u64 {
    if count >= 64 { u64::MAX } else { (1 << count) - 1 }
}

/// A mask of the low `bytes` bytes, 1 to 4.
#[inline]
pub fn byte_mask(bytes: usize) -> u32 {
    u32::MAX >> (32 - 8 * bytes)
}

/// Extends the low `bits` bits, 1 to 64, by their sign.
#[inline]
pub fn sign_extend(value: u64, bits: u32) -> u64 {
    ((value << (64 - bits)) as i64 >> (64 - bits)) as u64
}

/// The value of up to eight bytes.
pub fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
}

/// The lanes that are set in a mask, lowest first.
#[inline]
pub fn lanes_of(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        if mask == 0 {
            return None;
        }
        let lane = mask.trailing_zeros() as usize % 64;
        mask &= mask - 1;
        Some(lane)
    })
}
