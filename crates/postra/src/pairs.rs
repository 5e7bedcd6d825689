//! Joins independent VALU instructions into VOPD pairs, by moving the later one up to the earlier.
//!
//! Needs short forms. Linear: an instruction is tried against at most [`OPEN`] others.

use wavec_isa::{Feature, Form, Generation, Inst, Op, Operand, Reg, Target};
use wavec_mir::{Code, InstFlags, Placed};

use crate::kinds::Kind;
use crate::registers::ByRegister;

/// How many unpaired instructions wait for a partner, and for how long.
const OPEN: usize = 8;
const WINDOW: u32 = 12;
/// The first half's opcode number is below this.
const FIRST_HALF_NUMBERS: u32 = 16;

/// An instruction that waits for a partner.
#[derive(Clone, Copy, Default)]
struct Single {
    /// 0 once it has one.
    time: u32,
    /// In its block as that is now.
    index: u32,
    half: Half,
}

#[derive(Default)]
pub(crate) struct Pairer {
    /// When each register was last written and read, as far as that is later than a single.
    touches: ByRegister<(u32, u32)>,
    /// Counts instructions in their first order, across functions.
    now: u32,
}

impl Pairer {
    pub fn run(&mut self, code: &mut Code, target: Target) {
        if target.has(Feature::DualIssue) && target.wave_size() == 32 {
            if self.now > u32::MAX / 2 {
                *self = Pairer::default();
            }
            for block in code.blocks.iter().filter(|block| block.insts.len() > 1) {
                self.block(&mut code.insts[block.insts.range()], target);
            }
        }
    }

    fn block(&mut self, insts: &mut [Placed], target: Target) {
        // A ring, with the singles numbered from `oldest` up to `next`.
        let (mut singles, mut oldest, mut next) = ([Single::default(); OPEN], 0, 0);
        for index in 0..insts.len() {
            self.now += 1;
            let placed = &insts[index];
            let half = Half::of(placed, target);
            while oldest < next && (singles[oldest % OPEN].time == 0 || singles[oldest % OPEN].time + WINDOW < self.now)
            {
                oldest += 1;
            }
            let Some(half) = half else {
                if oldest < next && is_fence(placed) {
                    oldest = next;
                } else if oldest < next {
                    self.touch(&placed.inst, self.now);
                }
                continue;
            };

            let (written, read) = if oldest < next { self.last_conflicts(&placed.inst) } else { (0, 0) };
            let found = (oldest..next).find_map(|number| {
                let single = singles[number % OPEN];
                if single.half.is_odd == half.is_odd || single.time <= written || single.time < read {
                    return None;
                }
                let commutes = single.half.commutes_beside(half)?;
                let [a, b] = insts.get_disjoint_mut([single.index as usize, index]).ok()?;
                Some((number, single.half.join([&mut a.inst, &mut b.inst], commutes, target)?))
            });
            let Some((number, is_reversed)) = found else {
                self.touch(&insts[index].inst, self.now);
                singles[next % OPEN] = Single { time: self.now, index: index as u32, half };
                next += 1;
                oldest = oldest.max(next.saturating_sub(OPEN));
                continue;
            };
            self.touch(&insts[index].inst, std::mem::take(&mut singles[number % OPEN].time));
            for passed in number + 1..next {
                singles[passed % OPEN].index += 1;
            }
            let place = singles[number % OPEN].index as usize + usize::from(!is_reversed);
            if place != index {
                let moved = insts[index];
                insts.copy_within(place..index, place + 1);
                insts[place] = moved;
            }
        }
    }

    /// When an operand was last written, and when the result's register was last read.
    #[inline]
    fn last_conflicts(&mut self, inst: &Inst) -> (u32, u32) {
        let (mut written, mut read) = (0, 0);
        self.touches.each(&inst.defs[0], |touches| (written, read) = *touches);
        for src in inst.srcs[..3].iter() {
            self.touches.each(src, |touches| written = written.max(touches.0));
        }
        (written, read)
    }

    #[inline]
    fn touch(&mut self, inst: &Inst, time: u32) {
        for src in inst.srcs.iter() {
            self.touches.each(src, |(_, read)| *read = time.max(*read));
        }
        for def in inst.defs.iter() {
            self.touches.each(def, |(written, _)| *written = time);
        }
    }
}

/// Whether no vector instruction may move up past it. Passing a memory instruction could put a wait before that.
#[inline]
fn is_fence(placed: &Placed) -> bool {
    !Kind::of(placed.inst.op).is_plain
        || matches!(placed.inst.defs[0].reg(), Some(Reg::EXEC | Reg::EXEC_HI))
        || placed.flags.contains(InstFlags::ORDERED)
}

/// What decides whether an instruction fits beside another.
#[derive(Clone, Copy, Default)]
struct Half {
    /// The register banks that it reads: four bits for each source field and two for the addend.
    banks: u16,
    /// The same with its first two sources exchanged, if they can be.
    swapped: u16,
    is_odd: bool,
    may_be_first: bool,
    /// On gfx12 two moves may read one bank.
    is_free_move: bool,
}

impl Half {
    #[inline]
    fn of(placed: &Placed, target: Target) -> Option<Half> {
        let inst = &placed.inst;
        let is_short = inst.form == Form::E32 && placed.reloc.is_none() && !placed.flags.contains(InstFlags::ORDERED);
        let number = inst.op.dual_number().filter(|_| is_short)?;
        let bank = |operand: Operand, banks: u16| match operand {
            Operand::Reg(reg, _) if reg.is_vgpr() => 1 << (reg.0 & (banks - 1)),
            _ => 0,
        };
        // gfx11 can lose an interlock between sources of one parity.
        let is_gfx11 = target.generation() == Generation::Gfx11;
        let [first, second] =
            [0, inst.op.second_e32_source()].map(|at| bank(inst.srcs[at], if is_gfx11 { 2 } else { 4 }));
        let addend = bank(inst.srcs[2], 2) << 8;
        let commutes = first != 0 && inst.op.info().swapped.is_some_and(|op| op.dual_number().is_some());
        let banks = first | second << 4 | addend;
        Some(Half {
            banks,
            swapped: if commutes { second | first << 4 | addend } else { banks },
            is_odd: inst.defs[0].reg()?.0 % 2 == 1,
            may_be_first: number < FIRST_HALF_NUMBERS,
            is_free_move: inst.op == Op::v_mov_b32 && !is_gfx11,
        })
    }

    /// Whether either has to be commuted for their banks to differ. Commuting both would change nothing.
    #[inline]
    fn commutes_beside(self, later: Half) -> Option<[bool; 2]> {
        match () {
            () if !self.may_be_first && !later.may_be_first => None,
            () if self.banks & later.banks == 0 || self.is_free_move && later.is_free_move => Some([false, false]),
            () if self.banks & later.swapped == 0 => Some([false, true]),
            () if self.swapped & later.banks == 0 => Some([true, false]),
            () => None,
        }
    }

    /// Makes a pair of its instruction and a later one, if their other operands allow, and says whether the later
    /// comes first.
    fn join(self, pair: [&mut Inst; 2], commutes: [bool; 2], target: Target) -> Option<bool> {
        // A half that overwrites the other's source comes second.
        if !self.may_be_first && pair[0].srcs.contains(&pair[1].defs[0]) || !scalars_fit(pair[0], pair[1], target) {
            return None;
        }
        for (inst, commutes) in pair.into_iter().zip(commutes) {
            inst.form = Form::Dual;
            if let Some(swapped) = inst.op.info().swapped.filter(|_| commutes) {
                inst.op = swapped;
                inst.srcs.swap(0, 1);
            }
        }
        Some(!self.may_be_first)
    }
}

/// A pair has one literal, and reads at most two scalar values.
fn scalars_fit(a: &Inst, b: &Inst, target: Target) -> bool {
    let (mut literal, mut regs) = (None, 0u128);
    for inst in [a, b] {
        for index in 0..3 {
            match inst.srcs[index] {
                Operand::Reg(reg, _) if reg <= Reg::EXEC_HI => regs |= 1 << reg.0,
                Operand::Reg(reg, _) if reg.is_scalar() => return false,
                Operand::Reg(..) | Operand::None => {}
                _ => match (inst.literal(index, target), literal) {
                    (Some(bits), Some(other)) if bits != other => return false,
                    (bits, _) => literal = literal.or(bits),
                },
            }
        }
    }
    regs == 0 || regs.count_ones() + u32::from(literal.is_some()) <= 2
}
