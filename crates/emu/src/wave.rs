//! The registers of one wave, each bit with its definedness.

use wavec_isa::Reg;

use crate::alu::ones;
use crate::alu::rows::Row;
use crate::fault::{Checked, finding};
use crate::float::Mode;
use crate::memory::{Cells, GARBAGE, Word};

pub const EXEC: usize = Reg::EXEC.0 as usize;
pub const VCC: usize = Reg::VCC.0 as usize;
pub const M0: usize = Reg::M0.0 as usize;
pub const SCC: usize = Reg::SCC.0 as usize;

/// Registers that no instruction can name: one for each scalar source of two passes, to spread it over the lanes.
pub const SPARE_VECTORS: usize = 6;

/// Up to 64 bits, and which of them are undefined.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Value {
    pub bits: u64,
    pub undefined: u64,
}

impl Value {
    pub const fn new(bits: u64) -> Value {
        Value { bits, undefined: 0 }
    }

    #[inline]
    pub fn join(low: Word, high: Word) -> Value {
        let join = |low: u32, high: u32| u64::from(low) | u64::from(high) << 32;
        Value { bits: join(low.bits, high.bits), undefined: join(low.undefined, high.undefined) }
    }

    /// The low dword, or with 1 the high one.
    #[inline]
    pub fn word(self, index: usize) -> Word {
        Word { bits: (self.bits >> (32 * index)) as u32, undefined: (self.undefined >> (32 * index)) as u32 }
    }

    /// Moves the bits and their definedness alike.
    #[inline]
    pub fn map(self, change: impl Fn(u64) -> u64) -> Value {
        Value { bits: change(self.bits), undefined: change(self.undefined) }
    }
}

impl From<Word> for Value {
    #[inline]
    fn from(word: Word) -> Value {
        Value::join(word, Word::new(0))
    }
}

/// The lanes of a mask, lowest first.
#[inline]
pub fn lanes_of(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then_some(mask.trailing_zeros() as usize % 64);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// A VGPR or an AGPR.
#[derive(Clone)]
#[repr(C, align(32))]
pub struct VectorRegister {
    pub rows: [Row; 2],
    /// The lanes that have an undefined bit. Most instructions need to look no further.
    pub tainted: u64,
    /// The undefined bits of those lanes; stale in the others.
    undefined: [u32; 64],
}

impl VectorRegister {
    pub const UNDEFINED: VectorRegister =
        VectorRegister { rows: [[GARBAGE; 32]; 2], tainted: u64::MAX, undefined: [u32::MAX; 64] };

    #[inline]
    pub fn bits(&self) -> &[u32] {
        self.rows.as_flattened()
    }

    #[inline]
    pub fn get(&self, lane: usize) -> Word {
        Word {
            bits: self.bits()[lane],
            undefined: if self.tainted >> lane & 1 != 0 { self.undefined[lane] } else { 0 },
        }
    }

    #[inline]
    pub fn set(&mut self, lane: usize, word: Word) {
        self.rows.as_flattened_mut()[lane] = word.bits;
        self.undefined[lane] = word.undefined;
        self.tainted = self.tainted & !(1 << lane) | u64::from(word.undefined != 0) << lane;
    }
}

pub struct Wave {
    /// Its index in the workgroup.
    pub index: u32,
    pub lanes: usize,
    /// The offset in the image of the next instruction.
    pub pc: usize,
    /// SGPRs and special registers, by their numbers.
    pub scalars: [Word; 256],
    /// VGPRs, then AGPRs, then the spare ones.
    pub vectors: Vec<VectorRegister>,
    pub mode: Mode,
    /// FLAT_SCRATCH, where it is a hardware register.
    pub flat_scratch: [Word; 2],
    pub scratch: Cells,
    /// Whether `s_set_gpr_idx_on` is in force.
    pub indexing: bool,
    /// How many barriers it has arrived at, and how many it has waited for.
    pub barriers_signalled: u64,
    pub barriers_awaited: u64,
}

impl Wave {
    /// A wave in which nothing is defined. It takes over the allocations of `old`.
    pub fn new(index: u32, lanes: usize, vectors: usize, old: Option<Wave>) -> Wave {
        let (mut registers, scratch) = old.map(|old| (old.vectors, old.scratch)).unwrap_or_default();
        registers.clear();
        registers.resize(vectors + SPARE_VECTORS, VectorRegister::UNDEFINED);
        let mut scalars = [Word::UNDEFINED; 256];
        scalars[SCC] = Word { bits: 0, undefined: 1 };
        Wave {
            index,
            lanes,
            pc: 0,
            scalars,
            vectors: registers,
            mode: Mode(0),
            flat_scratch: [Word::UNDEFINED; 2],
            scratch,
            indexing: false,
            barriers_signalled: 0,
            barriers_awaited: 0,
        }
    }

    #[inline]
    pub fn all_lanes(&self) -> u64 {
        ones(self.lanes as u32)
    }

    /// One scalar register, or with `pair` two.
    #[inline]
    pub fn scalar(&self, first: usize, pair: bool) -> Value {
        Value::join(self.scalars[first], if pair { self.scalars[first + 1] } else { Word::new(0) })
    }

    #[inline]
    pub fn set_scalar(&mut self, first: usize, pair: bool, value: Value) {
        self.scalars[first] = value.word(0);
        if pair {
            self.scalars[first + 1] = value.word(1);
        }
    }

    /// One lane of a vector register, or with `pair` of two.
    #[inline]
    pub fn vector(&self, first: usize, pair: bool, lane: usize) -> Value {
        Value::join(self.vectors[first].get(lane), if pair { self.vectors[first + 1].get(lane) } else { Word::new(0) })
    }

    #[inline]
    pub fn mask(&self, first: usize) -> Value {
        self.scalar(first, self.lanes == 64)
    }

    /// The active lanes. To depend on undefined ones is to branch on them.
    #[inline]
    pub fn exec(&self) -> Checked<u64> {
        let exec = self.mask(EXEC);
        match lanes_of(exec.undefined).next() {
            None => Ok(exec.bits),
            Some(lane) => Err(finding!(Undefined, "an undefined value decides whether a lane is active").in_lane(lane)),
        }
    }

    /// Scalar registers that must be defined, as they serve as `purpose`.
    #[inline]
    pub fn defined(&self, first: usize, pair: bool, purpose: &str) -> Checked<u64> {
        let value = self.scalar(first, pair);
        if value.undefined == 0 {
            return Ok(value.bits);
        }
        let name = register_name(first + usize::from(value.undefined as u32 == 0));
        Err(finding!(Undefined, "an undefined value in {name} reaches {purpose}"))
    }
}

/// The assembler's name for a register's number.
pub fn register_name(number: usize) -> String {
    match number {
        106 => "vcc_lo".into(),
        107 => "vcc_hi".into(),
        108..M0 => format!("ttmp{}", number - 108),
        M0 => "m0".into(),
        126 => "exec_lo".into(),
        127 => "exec_hi".into(),
        SCC => "scc".into(),
        256..512 => format!("v{}", number - 256),
        512.. => format!("a{}", number - 512),
        _ => format!("s{number}"),
    }
}
