//! The lane patterns of the transposing loads.
//!
//! Each lane loads a short row of elements from its own address, as in a plain load. The lanes then exchange elements,
//! so that each ends up with a column, which is how a matrix instruction wants its input.
//!
//! Source: "MFMA Transpose Load from LDS" in the CDNA4 ISA manual. The manuals do not give the patterns lane by lane.
//! Those here are the ones that Triton, Composable Kernel and TensileLite generate addresses for.

use wavec_isa::Op;

#[derive(Clone, Copy, Debug)]
enum Pattern {
    /// Each group of this many lanes loads a tile, row after row. A row has an element for each lane of the group.
    Rows(usize),
    /// Each 16 lanes load 8 rows of 16 elements, as four blocks of 4 rows by 8 columns.
    Blocks,
}

#[derive(Clone, Copy, Debug)]
pub struct Transpose {
    pub element_bits: usize,
    /// How many elements a lane loads.
    pub elements: usize,
    /// How many lanes load. If the wave has twice as many, its upper half gets the second half of each column.
    pub loading_lanes: usize,
    pattern: Pattern,
}

impl Transpose {
    pub fn of(op: Op) -> Option<Transpose> {
        let (element_bits, elements, loading_lanes, pattern) = match op {
            Op::ds_read_b64_tr_b16 => (16, 4, 64, Pattern::Rows(16)),
            Op::ds_read_b64_tr_b8 => (8, 8, 64, Pattern::Rows(16)),
            Op::ds_read_b96_tr_b6 => (6, 16, 64, Pattern::Rows(16)),
            Op::ds_read_b64_tr_b4 => (4, 16, 64, Pattern::Rows(16)),
            Op::global_load_tr_b128 => (16, 8, 32, Pattern::Rows(8)),
            Op::global_load_tr_b64 => (8, 8, 32, Pattern::Blocks),
            _ => return None,
        };
        Some(Transpose { element_bits, elements, loading_lanes, pattern })
    }

    /// The bytes that a lane loads.
    pub fn bytes(self) -> usize {
        self.element_bits * self.elements / 8
    }

    /// The lane that loads element `row` of the column that goes to `lane`, and its index among that lane's elements.
    pub fn source(self, lane: usize, row: usize) -> (usize, usize) {
        let source_lane = match self.pattern {
            Pattern::Rows(group) => lane - lane % group + (row * group + lane % group) / self.elements,
            Pattern::Blocks => lane - lane % 16 + 8 * (row / 4) + 4 * (lane / 8 % 2) + row % 4,
        };
        (source_lane, lane % self.elements)
    }
}
