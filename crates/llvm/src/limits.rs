//! The limits on input. `docs/support.md` states them.

/// Of types within types, and of constants within constants.
pub const NESTING: u32 = 128;
/// Of all inputs together, in bytes. Positions are 32 bits wide.
pub const INPUT_BYTES: usize = 1 << 30;
/// Of one type in memory.
pub const TYPE_BYTES: u64 = u32::MAX as u64;
/// Of the scalars and vectors in a struct or array that is used as one value.
pub const AGGREGATE_LEAVES: u64 = 1 << 16;
/// Of an alignment, in bytes.
pub const ALIGNMENT: u64 = 1 << 30;

/// How many values flattening aggregates, vectors and constants may yield, for an input of this size. A few bytes
/// of input can ask for thousands, so without a bound memory would grow out of proportion.
pub fn expansion(input_bytes: usize, is_first: bool) -> u64 {
    (u64::from(is_first) << 21) + 8 * input_bytes as u64
}
/// Each function may be padded to it.
pub const FUNCTION_ALIGN: u32 = 1 << 12;
