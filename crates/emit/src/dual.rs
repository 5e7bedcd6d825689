//! Joins independent VALU instructions into VOPD pairs, by moving the later one up to the earlier.
//!
//! Needs short forms. Linear: an instruction is tried against at most [`OPEN`] others.

use smallvec::SmallVec;
use wavec_isa::{Class, Feature, Flags, Form, Generation, Implicit, Inst, Op, Operand, Reg, Target};
use wavec_mir::{Code, InstFlags, Placed};

/// How many unpaired instructions wait for a partner, and for how long.
const OPEN: usize = 8;
const WINDOW: u32 = 16;
/// The first half's opcode number is below this.
const FIRST_HALF_NUMBERS: u32 = 16;

/// The register banks that one half reads: four bits for each source field and two for the addend.
#[derive(Clone, Copy)]
struct Banks(u16);

#[derive(Clone, Copy)]
struct Half {
    /// Its place in the block as it came, counted from the function's start, and its index in the block now.
    time: u32,
    index: usize,
    is_odd: bool,
    may_be_first: bool,
    is_move: bool,
    banks: Banks,
    /// With its first two sources exchanged.
    swapped: Option<Banks>,
}

pub(crate) struct Pairer {
    /// By register, when it was last written and read.
    touches: Box<[(u32, u32); Reg::COUNT]>,
    now: u32,
}

impl Default for Pairer {
    fn default() -> Self {
        Pairer { touches: Box::new([(0, 0); Reg::COUNT]), now: 0 }
    }
}

impl Pairer {
    pub fn run(&mut self, code: &mut Code, target: Target) {
        if target.has(Feature::DualIssue) && target.wave_size() == 32 {
            self.touches.fill((0, 0));
            self.now = 0;
            for block in code.blocks.iter() {
                self.block(&mut code.insts[block.insts.range()], target);
            }
        }
    }

    fn block(&mut self, insts: &mut [Placed], target: Target) {
        let mut open = SmallVec::<[Half; OPEN]>::new();
        for index in 0..insts.len() {
            self.now += 1;
            let placed = &insts[index];
            if is_fence(placed) {
                open.clear();
                continue;
            }
            if open.first().is_some_and(|oldest| oldest.time + WINDOW < self.now) {
                open.remove(0);
            }
            let Some(half) = Half::of(placed, self.now, index, target) else {
                if !open.is_empty() {
                    self.touch(&placed.inst, self.now);
                }
                continue;
            };
            let (written, read) = self.last_conflicts(&placed.inst);
            let fits = |earlier: &Half| {
                let may_follow = earlier.time > written && earlier.time >= read && earlier.is_odd != half.is_odd;
                may_follow.then(|| plan(earlier, &half, insts, target)).flatten()
            };
            let found = open.iter().enumerate().find_map(|(slot, earlier)| Some((slot, fits(earlier)?)));
            let Some((slot, plan)) = found else {
                self.touch(&insts[index].inst, self.now);
                if open.len() == OPEN {
                    open.remove(0);
                }
                open.push(half);
                continue;
            };
            let earlier = open.remove(slot);
            self.touch(&insts[index].inst, earlier.time);
            open[slot..].iter_mut().for_each(|passed| passed.index += 1);
            insts[earlier.index + 1..=index].rotate_right(1);
            plan.apply(&mut insts[earlier.index..][..2]);
        }
    }

    /// When an operand was last written, and when the result's register was last read.
    #[inline]
    fn last_conflicts(&self, inst: &Inst) -> (u32, u32) {
        let touches = |operand: Operand| operand.reg().map_or((0, 0), |reg| self.touches[usize::from(reg.0)]);
        let (written, read) = touches(inst.defs[0]);
        (inst.srcs[..3].iter().fold(written, |latest, &src| latest.max(touches(src).0)), read)
    }

    #[inline]
    fn touch(&mut self, inst: &Inst, time: u32) {
        for src in inst.srcs {
            self.touches[src.regs()].iter_mut().for_each(|(_, read)| *read = time.max(*read));
        }
        for def in inst.defs {
            self.touches[def.regs()].iter_mut().for_each(|(written, _)| *written = time);
        }
    }
}

/// Whether no vector instruction may move up past it. Passing a load could put a wait before that.
#[inline]
fn is_fence(placed: &Placed) -> bool {
    let (inst, info) = (&placed.inst, placed.inst.op.info());
    !matches!(info.class, Class::Salu | Class::Valu | Class::Vop3p) && inst.defs[0].is_some()
        || info.flags.has(Flags::SIDE_EFFECTS | Flags::RELATIVE)
        || info.writes.has(Implicit::EXEC | Implicit::MODE)
        || inst.defs[0].overlaps(Operand::Reg(Reg::EXEC, 2))
        || placed.flags.contains(InstFlags::ORDERED)
}

impl Half {
    #[inline]
    fn of(placed: &Placed, time: u32, index: usize, target: Target) -> Option<Half> {
        let inst = &placed.inst;
        let number =
            inst.op.dual_number().filter(|_| inst.form == Form::E32 && !placed.flags.contains(InstFlags::RELOCATED))?;
        // gfx11 can lose an interlock between sources of one parity.
        let spread = if target.generation() == Generation::Gfx11 { 0b101 } else { 1 };
        let bank = |operand: Operand, bits: u16, banks: u16| match operand {
            Operand::Reg(reg, _) if reg.is_vgpr() => bits << (reg.0 % banks),
            _ => 0,
        };
        let field = |operand| bank(operand, spread, if spread == 1 { 4 } else { 2 });
        let (first, second) = (field(inst.srcs[0]), field(inst.srcs[inst.op.second_e32_source()]));
        let addend = bank(inst.srcs[2], 1, 2) << 8;
        let commutes = first != 0 && inst.op.info().swapped.is_some_and(|op| op.dual_number().is_some());
        Some(Half {
            time,
            index,
            is_odd: inst.defs[0].reg()?.0 % 2 == 1,
            may_be_first: number < FIRST_HALF_NUMBERS,
            is_move: inst.op == Op::v_mov_b32,
            banks: Banks(first | second << 4 | addend),
            swapped: commutes.then_some(Banks(second | first << 4 | addend)),
        })
    }
}

/// What makes two instructions a pair.
#[derive(Clone, Copy)]
struct Plan {
    commutes: [bool; 2],
    later_is_first: bool,
}

#[inline]
fn plan(earlier: &Half, later: &Half, insts: &[Placed], target: Target) -> Option<Plan> {
    let apart = |a: Option<Banks>, b: Option<Banks>| a.zip(b).is_some_and(|(a, b)| a.0 & b.0 == 0);
    let are_excused = earlier.is_move && later.is_move && target.generation() == Generation::Gfx12;
    // Commuting both would change nothing.
    let commutes = match () {
        () if are_excused || apart(Some(earlier.banks), Some(later.banks)) => [false, false],
        () if apart(Some(earlier.banks), later.swapped) => [false, true],
        () if apart(earlier.swapped, Some(later.banks)) => [true, false],
        () => return None,
    };
    let (a, b) = (&insts[earlier.index].inst, &insts[later.index].inst);
    // A half that overwrites the other's source comes second.
    let order_fits = earlier.may_be_first || later.may_be_first && !a.srcs.contains(&b.defs[0]);
    (order_fits && scalars_fit(a, b, target)).then_some(Plan { commutes, later_is_first: !earlier.may_be_first })
}

/// A pair has one literal, and reads at most two scalar values.
fn scalars_fit(a: &Inst, b: &Inst, target: Target) -> bool {
    let (mut literal, mut regs) = (None, SmallVec::<[Reg; 6]>::new());
    for inst in [a, b] {
        for index in 0..3 {
            match inst.srcs[index] {
                Operand::Reg(reg, _) if reg.is_scalar() && !regs.contains(&reg) => regs.push(reg),
                Operand::Reg(..) | Operand::None => {}
                _ => match (inst.literal(index, target), literal) {
                    (Some(bits), Some(other)) if bits != other => return false,
                    (bits, _) => literal = literal.or(bits),
                },
            }
        }
    }
    regs.len() + usize::from(literal.is_some()) <= 2
}

impl Plan {
    fn apply(self, pair: &mut [Placed]) {
        for (placed, commutes) in pair.iter_mut().zip(self.commutes) {
            let inst = &mut placed.inst;
            inst.form = Form::Dual;
            if let Some(swapped) = inst.op.info().swapped.filter(|_| commutes) {
                inst.op = swapped;
                inst.srcs.swap(0, 1);
            }
        }
        if self.later_is_first {
            pair.swap(0, 1);
        }
    }
}
