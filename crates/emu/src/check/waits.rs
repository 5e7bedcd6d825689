//! The wait counters: what is in flight, and which waits prove that it has landed.
//!
//! An access takes effect at once in the emulator. It counts as finished only when a wait leaves it no other choice.

use std::collections::VecDeque;
use std::ops::Range;

use wavec_isa::{Class, Flags, Generation, Inst, Op, Reg, Target, Waitcnt};

use crate::exec::Action;
use crate::fault::{Checked, finding};
use crate::program::{Program, SLOTS, Span, Step};
use crate::wave::register_name;

/// No counter goes above 63, so with this many later accesses issued the oldest has finished.
const MOST_IN_FLIGHT: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Counter {
    /// `vmcnt` or `loadcnt`.
    Load,
    /// `vscnt` or `storecnt`.
    Store,
    /// `lgkmcnt` or `dscnt`.
    Ds,
    /// `kmcnt`.
    Scalar,
}

const COUNTERS: [Counter; 4] = [Counter::Load, Counter::Store, Counter::Ds, Counter::Scalar];

impl Counter {
    fn name(self, target: Target) -> &'static str {
        let names = match target.generation() {
            Generation::Gfx12 => ["loadcnt", "storecnt", "dscnt", "kmcnt"],
            _ => ["vmcnt", "vscnt", "lgkmcnt", "lgkmcnt"],
        };
        names[self as usize]
    }
}

/// What an instruction has to do with the counters.
#[derive(Clone, Copy, Debug, Default)]
pub struct Counted {
    pub is_wait: bool,
    pub is_counted: bool,
    /// For each counter: how many accesses a wait leaves in flight, and whether an access counts on it.
    limits: [Option<u8>; 4],
    counts_on: [bool; 4],
    /// It can finish before earlier accesses on its counter.
    overtakes: bool,
}

impl Counted {
    pub fn of(inst: &Inst, target: Target) -> Counted {
        let (info, generation) = (inst.op.info(), target.generation());
        let store = if generation == Generation::Gfx9 { Counter::Load } else { Counter::Store };
        let scalar = if generation == Generation::Gfx12 { Counter::Scalar } else { Counter::Ds };
        let vmem = if info.flags.has(Flags::STORES) && inst.defs[0].is_none() && !loads_into_lds(inst) {
            store
        } else {
            Counter::Load
        };
        let (counters, overtakes): (&[Counter], bool) = match (inst.op, info.class) {
            (Op::s_sendmsg | Op::s_sendmsg_rtn_b32 | Op::s_sendmsg_rtn_b64, _) => (&[scalar], true),
            (Op::buffer_wbl2 | Op::global_inv, _) => (&[Counter::Load], false),
            (Op::global_wb | Op::global_wbinv, _) => (&[Counter::Store], false),
            (_, Class::Smem) if inst.defs[0].is_some() => (&[scalar], true),
            (Op::ds_nop, _) => (&[], false),
            (_, Class::Ds) => (&[Counter::Ds], false),
            (_, Class::Flat) => (&[vmem, Counter::Ds], generation == Generation::Gfx9),
            (_, class) if class.is_vmem() && info.flags.has(Flags::LOADS | Flags::STORES) => (&[vmem], false),
            _ => (&[], false),
        };
        let limits = limits(inst, target);
        Counted {
            is_wait: limits.iter().any(Option::is_some),
            is_counted: !counters.is_empty(),
            limits,
            counts_on: COUNTERS.map(|counter| counters.contains(&counter)),
            overtakes,
        }
    }
}

pub fn loads_into_lds(inst: &Inst) -> bool {
    inst.mods.lds || inst.op.info().flags.has(Flags::TO_LDS)
}

fn limits(inst: &Inst, target: Target) -> [Option<u8>; 4] {
    // The largest count of a field waits for nothing.
    let below = |count: u8, largest: u8| Some(count & largest).filter(|&count| count != largest);
    let largest_ds = if target.generation() == Generation::Gfx9 { 15 } else { 63 };
    let [low, high] = (inst.mods.offset as u16).to_le_bytes();
    // The SOPK waits add a register to their count. Only `null` makes that a count that the emulator can trust.
    let is_constant = inst.srcs[0].reg().is_none_or(|reg| reg == Reg::NULL);
    match inst.op {
        Op::s_waitcnt => {
            let counts = Waitcnt::unpack(target, inst.mods.offset);
            [below(counts.vm, 63), None, below(counts.lgkm, largest_ds), None]
        }
        Op::s_waitcnt_vmcnt | Op::s_wait_loadcnt if is_constant => [below(low, 63), None, None, None],
        Op::s_waitcnt_vscnt | Op::s_wait_storecnt if is_constant => [None, below(low, 63), None, None],
        Op::s_waitcnt_lgkmcnt | Op::s_wait_dscnt if is_constant => [None, None, below(low, 63), None],
        Op::s_wait_kmcnt => [None, None, None, below(low, 31)],
        Op::s_wait_loadcnt_dscnt => [below(high, 63), None, below(low, 63), None],
        Op::s_wait_storecnt_dscnt => [None, below(high, 63), below(low, 63), None],
        Op::s_wait_idle => [Some(0); 4],
        _ => [None; 4],
    }
}

/// Any caller may leave loads in flight, so a function that other modules can call must start by waiting for them.
pub fn check_function_start(program: &Program, mut address: usize) -> Checked {
    let target = program.target;
    let mut owed = [true, false, true, target.generation() == Generation::Gfx12];
    while let Some(decoded) = program.code_at(address).and_then(|code| wavec_isa::decode(target, code))
        && decoded.inst.op.name().starts_with("s_wait")
    {
        owed.iter_mut().zip(limits(&decoded.inst, target)).for_each(|(owed, limit)| *owed &= limit != Some(0));
        address += decoded.size as usize;
    }
    match COUNTERS.into_iter().find(|&counter| owed[counter as usize]) {
        Some(counter) => {
            Err(finding!(Convention, "the callee must start by waiting for {} to be 0", counter.name(target)))
        }
        None => Ok(()),
    }
}

/// The memory that an access touches, as far as other checks ask.
#[derive(Clone, Debug, Default)]
pub enum Footprint {
    #[default]
    None,
    ScalarLoad(Range<u64>),
    /// A store with its serial number, and whether any lane of it goes to LDS, or to scratch.
    Store {
        serial: u32,
        lds: bool,
        scratch: bool,
    },
}

pub struct InFlight<'p> {
    pub step: &'p Step,
    pub footprint: Footprint,
    /// The estimated cycle at which it lands.
    finished: u64,
}

#[derive(Default)]
struct Queue<'p> {
    accesses: VecDeque<InFlight<'p>>,
    /// How many of them can overtake.
    overtaking: usize,
}

pub struct Waits<'p> {
    queues: [Queue<'p>; 4],
    /// For each register, how many entries of the queues write it.
    writers: [u16; SLOTS],
    /// That of the instruction that is running.
    pub footprint: Footprint,
    loads_into_lds: usize,
}

impl<'p> Waits<'p> {
    pub fn new() -> Waits<'p> {
        Waits { queues: Default::default(), writers: [0; SLOTS], footprint: Footprint::None, loads_into_lds: 0 }
    }

    /// Fails if an instruction touches a register that an access in flight will write.
    #[inline]
    pub fn check(&self, step: &Step, program: &Program) -> Checked {
        let writers = step.reading.fold(0, |all, slot| all | self.writers[slot])
            | step.writing.fold(0, |all, slot| all | self.writers[slot]);
        if writers == 0 { Ok(()) } else { self.find_conflict(step, program) }
    }

    fn in_flight(&self) -> impl Iterator<Item = (Counter, &InFlight<'p>)> {
        COUNTERS
            .into_iter()
            .flat_map(|counter| self.queues[counter as usize].accesses.iter().map(move |access| (counter, access)))
    }

    #[cold]
    fn find_conflict(&self, step: &Step, program: &Program) -> Checked {
        let generation = program.target.generation();
        for (counter, InFlight { step: load, .. }) in self.in_flight() {
            let touched = |spans: &[Span]| {
                spans.iter().find_map(|span| load.writes.iter().find_map(|result| result.shared(*span)))
            };
            let (read, written) = (touched(&step.reads), touched(&step.writes));
            let Some(register) = read.or(written) else { continue };
            let stays_behind = counter == Counter::Load
                && step.class.is_vmem()
                && step.class != Class::Flat
                && generation != Generation::Gfx12;
            if (read.is_none() && stays_behind)
                || (generation == Generation::Gfx11 && use_other_halves(load, step, register))
            {
                continue;
            }
            let verb = if read.is_some() { "read" } else { "rewritten" };
            let why = if self.queues[counter as usize].overtaking != 0 {
                ", on which only 0 counts while accesses can finish out of order"
            } else {
                ""
            };
            let (register, load, counter) =
                (register_name(register), program.mention(load), counter.name(program.target));
            return Err(finding!(Wait, "{register} is {verb} before {load} has been waited for, with {counter}{why}"));
        }
        Ok(())
    }

    fn retire(&mut self, counter: Counter) -> u64 {
        let queue = &mut self.queues[counter as usize];
        let Some(InFlight { step, finished, .. }) = queue.accesses.pop_front() else { return 0 };
        queue.overtaking -= usize::from(step.counted.overtakes);
        self.loads_into_lds -= usize::from(step.loads_into_lds);
        step.writing.fold((), |(), slot| self.writers[slot] -= u16::from(slot < Reg::COUNT));
        finished
    }

    /// Applies a wait, and returns the estimated cycle at which it ends.
    pub fn wait(&mut self, step: &Step) -> u64 {
        let mut end = 0;
        for &counter in &COUNTERS {
            let queue = &self.queues[counter as usize];
            let Some(limit) =
                step.counted.limits[counter as usize].filter(|&limit| limit == 0 || queue.overtaking == 0)
            else {
                continue;
            };
            for _ in usize::from(limit)..queue.accesses.len() {
                end = end.max(self.retire(counter));
            }
        }
        end
    }

    /// Counts an access that has just run.
    pub fn issue(&mut self, step: &'p Step, finished: u64) {
        let footprint = std::mem::take(&mut self.footprint);
        for &counter in COUNTERS.iter().filter(|&&counter| step.counted.counts_on[counter as usize]) {
            let queue = &mut self.queues[counter as usize];
            queue.accesses.push_back(InFlight { step, footprint: footprint.clone(), finished });
            queue.overtaking += usize::from(step.counted.overtakes);
            self.loads_into_lds += usize::from(step.loads_into_lds);
            step.writing.fold((), |(), slot| self.writers[slot] += u16::from(slot < Reg::COUNT));
            if queue.accesses.len() > MOST_IN_FLIGHT {
                self.retire(counter);
            }
        }
    }

    /// The code that takes over from a function or a shader counts on nothing but stores and
    /// invalidations being in flight.
    pub fn check_handover(&self, program: &Program) -> Checked {
        let Some((counter, access)) =
            self.in_flight().find(|found| found.0 != Counter::Store && found.1.step.inst.op != Op::global_inv)
        else {
            return Ok(());
        };
        let (access, counter) = (program.mention(access.step), counter.name(program.target));
        Err(finding!(Wait, "the function returns before {access} has been waited for, with {counter}"))
    }

    /// Before gfx90a a wave that waits at a barrier cannot take a memory fault.
    pub fn check_barrier(&self, program: &Program) -> Checked {
        match self.in_flight().next().filter(|_| program.target.family() < wavec_isa::Family::Gfx90a) {
            Some((_, access)) => Err(finding!(
                Wait,
                "{} must be waited for before a barrier on this processor",
                program.mention(access.step)
            )),
            None => Ok(()),
        }
    }

    /// Giving up the VGPRs gives up scratch too.
    pub fn check_deallocation(&self, program: &Program) -> Checked {
        match self.stores().find(|store| matches!(store.footprint, Footprint::Store { scratch: true, .. })) {
            Some(store) => {
                Err(finding!(Wait, "the VGPRs are given up before {} has been waited for", program.mention(store.step)))
            }
            None => Ok(()),
        }
    }

    pub fn has_loads_into_lds(&self) -> bool {
        self.loads_into_lds != 0
    }

    /// The stores in flight. A flat one is so for as long as the counter of its space says.
    pub fn stores(&self) -> impl Iterator<Item = &InFlight<'p>> {
        let is_store = |(counter, access): &(Counter, &InFlight)| matches!(access.footprint, Footprint::Store { lds, .. } if access.step.class != Class::Flat || lds == (*counter == Counter::Ds));
        self.in_flight().filter(is_store).map(|found| found.1)
    }

    pub fn scalar_loads(&self) -> impl Iterator<Item = (&'p Step, &Range<u64>)> {
        let queues = self.queues[Counter::Ds as usize..].iter().filter(|queue| queue.overtaking != 0);
        queues.flat_map(|queue| &queue.accesses).filter_map(|access| match &access.footprint {
            Footprint::ScalarLoad(range) => Some((access.step, range)),
            _ => None,
        })
    }
}

/// Whether a `d16` load fills one half of `register`, and another access uses only the other half.
fn use_other_halves(load: &Step, step: &Step, register: usize) -> bool {
    let (Action::Access(first), Action::Access(second)) = (&load.action, &step.action) else { return false };
    let is_address = step.inst.srcs[0].regs().contains(&register);
    let used = second.half.or((second.bytes < 4 && step.writes.is_empty()).then_some(0));
    !is_address && first.half.zip(used).is_some_and(|(filled, used)| filled != used)
}
