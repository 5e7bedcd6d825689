//! Moves that happen at once come out as instructions with the same effect.

use std::collections::HashMap;

use fastrand::Rng;
use wavec_isa::{Op, Operand, Reg};
use wavec_mir::{Bank, Code, FrameKind};

use crate::builder::{Builder, fixed};

/// For each register that is written, the one whose first content it ends up with.
fn origins(code: &Code) -> HashMap<usize, usize> {
    let mut origins = HashMap::new();
    for inst in code.insts.iter().map(|placed| placed.inst) {
        let pairs = if inst.op == Op::v_swap_b32 { 2 } else { 1 };
        let moves =
            inst.defs.into_iter().zip(inst.srcs).take(pairs).flat_map(|(to, from)| to.regs().zip(Operand::regs(from)));
        let moved: Vec<_> = moves.map(|(to, from)| (to, origins.get(&from).copied().unwrap_or(from))).collect();
        origins.extend(moved);
    }
    origins
}

#[test]
fn any_mapping_among_three_banks_is_carried_out() {
    for seed in 0..200 {
        let mut rng = Rng::with_seed(seed);
        let mut b = Builder::new(["gfx90a", "gfx942"][rng.usize(..2)], 512, 100);
        b.func.frame.kind = FrameKind::EntryFallingThrough;
        let regs: [Reg; 12] = std::array::from_fn(|index| Bank::ALL[index / 4].reg(4 + index as u32 % 4));
        let values = b.entry(regs.map(|reg| (reg, 1)));
        let mut sources: Vec<usize> = (0..12).collect();
        match seed % 3 {
            0 => rng.shuffle(&mut sources),
            1 => {
                for bank in sources.chunks_mut(4) {
                    rng.shuffle(bank);
                }
            }
            _ => sources.fill_with(|| rng.usize(..12)),
        }
        let results: Vec<_> = regs.iter().zip(&sources).map(|(&to, &from)| fixed(values[from], to)).collect();
        let origins = origins(&b.try_allocate(&results, true).unwrap());
        for (to, &from) in regs.iter().map(|reg| usize::from(reg.0)).zip(&sources) {
            assert_eq!(origins.get(&to).copied().unwrap_or(to), usize::from(regs[from].0), "seed {seed}");
        }
    }
}
