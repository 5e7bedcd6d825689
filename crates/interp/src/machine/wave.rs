//! What the lanes of a wave do together. Moves between lanes follow AMD's RDNA 3 and CDNA 3 ISA manuals.

use wavec_ir::{FloatPredicate, Inst, IntPredicate, Intrinsic, Op, Traits, Type};

use super::lane::Lane;
use super::{Machine, Stop};
use crate::{Datum, Element, Unsupported};

#[derive(Default)]
pub(super) struct Wave<'a> {
    pub lanes: Vec<Lane<'a>>,
    pub is_at_barrier: bool,
}

impl<'a> Wave<'a> {
    pub fn has_ended(&self) -> bool {
        self.lanes.iter().all(Lane::has_ended)
    }

    /// Runs up to and through one instruction that other lanes can observe.
    pub fn take_turn(&mut self, machine: &mut Machine<'a>) -> Result<(), Stop> {
        let mut waiting = Vec::new();
        for (number, lane) in machine.schedule.order(self.lanes.iter_mut().enumerate()) {
            lane.advance(machine)?;
            if !lane.has_ended() {
                waiting.push((lane.progress(), number));
            }
        }
        let Some((least, first)) = waiting.iter().min().cloned() else { return Ok(()) };
        let active: Vec<usize> = waiting.into_iter().filter(|it| it.0 == least).map(|it| it.1).collect();
        let (inst, _) = self.lanes[first].fetch(machine)?;
        if !inst.traits().contains(Traits::CONVERGENT) {
            return active.into_iter().try_for_each(|number| self.lanes[number].step(machine));
        }
        if inst.ty == Type::VOID {
            return self.effect(&inst, &active);
        }
        let mut operands = vec![None; machine.program.waves.size as usize];
        for &number in &active {
            operands[number] = Some(self.lanes[number].fetch(machine)?.1);
        }
        let exchange = Exchange { inst, operands };
        let is_uniform = inst.traits().contains(Traits::UNIFORM);
        let shared = is_uniform.then(|| exchange.vote(machine, first)).transpose()?;
        for number in active {
            let result = shared.clone().map_or_else(|| exchange.receive(machine, number), Ok)?;
            self.lanes[number].retire(Some(result))?;
        }
        Ok(())
    }

    fn effect(&mut self, inst: &Inst, active: &[usize]) -> Result<(), Stop> {
        use Intrinsic::*;
        match inst.intrinsic() {
            // Signalling only once the wave waits is one of the schedules that a split barrier allows.
            Barrier | BarrierWait => self.is_at_barrier = true,
            EndProgram => {
                for item in self.lanes.iter_mut() {
                    item.end();
                }
                return Ok(());
            }
            BarrierSignal | WaveBarrier | SchedBarrier | SchedGroupBarrier | IglpOpt | Nop | Sleep | SetPriority => {}
            Waitcnt | WaitLoad | WaitStore | WaitDs | WaitKm | WaitExp | WaitSample | WaitBvh => {}
            _ => return Err(Unsupported::operation(inst).into()),
        }
        active.iter().try_for_each(|&number| self.lanes[number].retire(None))
    }
}

/// One cross-lane instruction.
struct Exchange {
    inst: Inst,
    /// For each lane that is active.
    operands: Vec<Option<Vec<Datum>>>,
}

impl Exchange {
    fn operand(&self, lane: usize, index: usize) -> Option<&Datum> {
        self.operands.get(lane)?.as_ref().map(|args| &args[index])
    }

    fn number(&self, machine: &mut Machine, lane: usize, index: usize) -> Result<usize, Stop> {
        Ok(machine.decide(self.operand(lane, index).expect("the lane is active"), "a choice of lanes")? as usize)
    }

    /// An inactive lane's registers are not modelled.
    fn any_lane(&self, machine: &mut Machine, lane: usize, index: usize) -> Datum {
        let found = self.operand(lane % self.operands.len(), index).cloned();
        found.unwrap_or_else(|| machine.evaluator.undefined(self.inst.ty))
    }

    /// The one result of all lanes, of which `first` is the lowest that is active.
    fn vote(&self, machine: &mut Machine, first: usize) -> Result<Datum, Stop> {
        use Intrinsic::*;
        let op = match self.inst.intrinsic() {
            Ballot | BallotInt | BallotFloat => return self.ballot(machine),
            ReadFirstLane => return Ok(self.any_lane(machine, first, 0)),
            ReadLane => return self.number(machine, first, 1).map(|lane| self.any_lane(machine, lane, 0)),
            ReduceAdd => Op::Add,
            ReduceSub => Op::Sub,
            ReduceAnd => Op::And,
            ReduceOr => Op::Or,
            ReduceXor => Op::Xor,
            ReduceSMin => Op::SMin,
            ReduceSMax => Op::SMax,
            ReduceUMin => Op::UMin,
            ReduceUMax => Op::UMax,
            _ => return Err(Unsupported::operation(&self.inst).into()),
        };
        let mut values = self.operands.iter().flatten().map(|args| args[0].clone());
        let start =
            if op == Op::Sub { Datum::splat(self.inst.ty, 0) } else { values.next().expect("a lane is active") };
        Ok(values.try_fold(start, |total, value| machine.compute(op, &[&total, &value]))?)
    }

    fn ballot(&self, machine: &mut Machine) -> Result<Datum, Stop> {
        /// LLVM numbers the integer predicates from here.
        const FIRST_INT_PREDICATE: u64 = 32;
        let mut bits = Vec::new();
        for args in &self.operands {
            bits.push(match args.as_deref() {
                None => Element::exact(0u8),
                Some([left, right, predicate]) => {
                    let comparison = match (self.inst.intrinsic(), machine.decide(predicate, "a predicate")?) {
                        (Intrinsic::BallotInt, number @ 32..=41) => Inst::new(Op::ICmp, Type::I1)
                            .with_int_predicate(IntPredicate::ALL[(number - FIRST_INT_PREDICATE) as usize]),
                        (Intrinsic::BallotFloat, number @ 0..=15) => {
                            Inst::new(Op::FCmp, Type::I1).with_float_predicate(FloatPredicate::ALL[number as usize])
                        }
                        _ => return Ok(machine.evaluator.undefined(self.inst.ty)),
                    };
                    machine.evaluator.evaluate(&comparison, &[left, right])?.elements.remove(0)
                }
                Some(args) => args[0].elements[0].clone(),
            });
        }
        Ok(Datum::repack(self.inst.ty, 1, &bits))
    }

    /// The result of one lane.
    fn receive(&self, machine: &mut Machine, lane: usize) -> Result<Datum, Stop> {
        use Intrinsic::*;
        let (ty, size, intrinsic) = (self.inst.ty, self.operands.len(), self.inst.intrinsic());
        let own = |index: usize| self.operand(lane, index).expect("the lane is active").clone();
        let or_zero = |source: usize, index: usize| self.operand(source, index).cloned().unwrap_or(Datum::splat(ty, 0));
        let mut number = |index: usize| self.number(machine, lane, index);
        Ok(match intrinsic {
            InverseBallot => Datum::splat(ty, number(0)? as u64 >> lane),
            WriteLane => own(if number(1)? % size == lane { 0 } else { 2 }),
            WaveShuffle => number(1).map(|source| self.any_lane(machine, source, 0))?,
            BackwardPermute => {
                let source = number(0)? / 4 % size;
                if source / 32 != lane / 32 && machine.program.waves.permutes_within_halves {
                    return Ok(or_zero(source ^ 32, 1));
                }
                or_zero(source, 1)
            }
            Swizzle => match number(1)? {
                pattern @ ..0x8000 => or_zero(lane & 32 | ((lane & pattern | pattern >> 5) ^ pattern >> 10) & 31, 0),
                pattern @ ..0xc000 => or_zero(lane & !3 | pattern >> (2 * (lane & 3)) & 3, 0),
                _ => return Err(Stop::unsupported("the rotating and FFT modes of `amdgcn.ds.swizzle`")),
            },
            Permlane64 if size == 64 => self.any_lane(machine, lane ^ 32, 0),
            Permlane16 | PermlaneX16 => {
                let row = lane & !15 ^ if intrinsic == PermlaneX16 { 16 } else { 0 };
                let source = row | number(2 + lane % 16 / 8)? >> (4 * (lane % 8)) & 15;
                match (self.operand(source, 1), number(4)?, number(5)?) {
                    (Some(value), ..) => value.clone(),
                    (None, 1, _) => machine.evaluator.undefined(ty),
                    (None, _, 1) => Datum::splat(ty, 0),
                    _ => own(0),
                }
            }
            UpdateDpp | MovDpp => {
                let at = usize::from(intrinsic == UpdateDpp);
                let is_written = number(at + 2)? >> (lane / 16) & number(at + 3)? >> (lane / 4 % 4) & 1 == 1;
                let (source, gives_zero) = (dpp_source(number(at + 1)?, lane)?, number(at + 4)? == 1);
                match source.and_then(|source| self.operand(source, at)) {
                    Some(value) if is_written => value.clone(),
                    None if is_written && gives_zero => Datum::splat(ty, 0),
                    _ if intrinsic == UpdateDpp => own(0),
                    _ => machine.evaluator.undefined(ty),
                }
            }
            _ => return Err(Unsupported::operation(&self.inst).into()),
        })
    }
}

/// The lane that a DPP control reads, if there is one.
fn dpp_source(control: usize, lane: usize) -> Result<Option<usize>, Stop> {
    let (row, column, amount) = (lane & !15, lane & 15, control & 15);
    Ok(match control {
        0x00..=0xff => Some(lane & !3 | control >> (2 * (lane & 3)) & 3),
        0x101..=0x10f => (column + amount < 16).then_some(lane + amount),
        0x111..=0x11f => column.checked_sub(amount).map(|column| row | column),
        0x121..=0x12f => Some(row | ((column + 16 - amount) % 16)),
        0x130 => Some(lane + 1),
        0x134 => Some((lane + 1) % 64),
        0x138 => lane.checked_sub(1),
        0x13c => Some((lane + 63) % 64),
        0x140 => Some(lane ^ 15),
        0x141 => Some(lane ^ 7),
        0x142 => row.checked_sub(1),
        0x143 => (lane >= 32).then_some(31),
        0x150..=0x15f => Some(row | amount),
        0x160..=0x16f => Some(lane ^ amount),
        _ => return Err(Stop::unsupported(format!("the DPP control {control:#x}"))),
    })
}
