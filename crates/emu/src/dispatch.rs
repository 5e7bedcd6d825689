//! Runs the workgroups of a launch one after another, and the waves of each in turns, with every check on.

use std::collections::HashSet;
use std::io::Write;

use wavec_isa::{Family, Generation};

use crate::check::calls::Calls;
use crate::check::export_priority::ExportPriority;
use crate::check::interlocks::Interlocks;
use crate::check::store_order::StoreOrder;
use crate::check::wait_states::WaitStates;
use crate::check::waits::{self, Waits};
use crate::exec::{Core, Flow, ScratchHome, Shared, Workspace};
use crate::fault::{Checked, Error, Fault, Finding, finding};
use crate::launch::{Report, Setup};
use crate::memory::{Cells, Memory};

use crate::object::lines;
use crate::program::Program;
use crate::timing::Clock;
use crate::wave::Wave;
use crate::{CodeObject, trace};

/// How many instructions a wave runs before the next has its turn, so that one can spin on another's store.
const TURN: u64 = 10_000;

#[expect(clippy::large_enum_variant, reason = "all waves of a launch have the same variant")]
enum Hazards<'p> {
    WaitStates(WaitStates<'p>),
    Interlocks(Interlocks<'p>),
}

/// A wave with the state of its checks.
struct Runner<'p> {
    wave: Wave,
    waits: Waits<'p>,
    hazards: Hazards<'p>,
    export_priority: Option<ExportPriority>,
    calls: Calls,
    clock: Clock,
    scratch_home: ScratchHome,
    instructions: u64,
    has_ended: bool,
    /// It ended with no `s_endpgm`, as a shader with a result does.
    has_run_off: bool,
    /// The address of the last barrier that it waited at.
    barrier: usize,
}

pub struct Dispatch<'a, 'm, 't> {
    object: &'a CodeObject,
    setup: &'a Setup<'a>,
    program: &'a Program<'a>,
    shared: Shared<'m>,
    room: Workspace,
    trace: Option<&'t mut dyn Write>,
    workgroup: [u32; 3],
    report: Report,
    /// The instructions that already have a warning, and those with a note.
    reported: HashSet<(usize, bool)>,
    /// The workgroup, wave and address of the store that took the stack to its peak.
    deepest_store: ([u32; 3], u32, usize),
}

impl<'a, 'm, 't> Dispatch<'a, 'm, 't> {
    pub fn new(
        object: &'a CodeObject,
        setup: &'a Setup<'a>,
        program: &'a Program<'a>,
        memory: Memory<'m>,
        trace: Option<&'t mut dyn Write>,
    ) -> Self {
        let shared = Shared {
            memory,
            lds: Cells::default(),
            scratch_name: setup.stack().name(),
            stores: StoreOrder::new(setup.lds_size, setup.is_in_wgp_mode()),
            warnings: Vec::new(),
            notes: setup.launch.note_undefined_stores.then(Vec::new),
            exports: Vec::new(),
        };
        Dispatch {
            object,
            setup,
            program,
            shared,
            room: Workspace::NEW,
            trace,
            workgroup: [0; 3],
            report: Report::default(),
            reported: HashSet::new(),
            deepest_store: ([0; 3], 0, 0),
        }
    }

    pub fn run(mut self) -> Result<Report, Error> {
        let [columns, rows, layers] = self.setup.launch.groups;
        let mut runners = Vec::new();
        for workgroup in (0..layers).flat_map(|z| (0..rows).flat_map(move |y| (0..columns).map(move |x| [x, y, z]))) {
            self.start_workgroup(workgroup, &mut runners);
            self.finish_workgroup(&mut runners)?;
            for runner in &runners {
                self.report.waves += 1;
                self.report.instructions += runner.instructions;
                self.report.cycles += runner.clock.now;
            }
        }
        if let Some(note) = self.setup.stack().note(self.report.peak_stack as usize) {
            let (workgroup, wave, address) = self.deepest_store;
            self.workgroup = workgroup;
            self.report.notes.push(self.place(*finding!(Memory, "{note}"), wave, address));
        }
        if let Some(last) = runners.last() {
            self.report.shader =
                self.setup.shader_results(&last.wave, last.has_run_off, last.scratch_home, self.shared.exports);
        }
        Ok(self.report)
    }

    fn start_workgroup(&mut self, workgroup: [u32; 3], runners: &mut Vec<Runner<'a>>) {
        self.workgroup = workgroup;
        if self.shared.stores.start_workgroup() {
            self.shared.memory.regions.iter_mut().for_each(|region| region.writers.clear());
        }
        self.shared.lds.reset(1, self.setup.lds_size);

        let mut old_waves: Vec<Wave> = runners.drain(..).map(|runner| runner.wave).collect();
        let target = self.program.target;
        runners.extend((0..self.setup.waves()).map(|index| {
            let (wave, scratch_home) = self.setup.start_wave(workgroup, index, old_waves.pop());
            let is_interlocked = target.generation() >= Generation::Gfx11;
            Runner {
                wave,
                waits: Waits::new(),
                hazards: if is_interlocked {
                    Hazards::Interlocks(Interlocks::new(target))
                } else {
                    Hazards::WaitStates(WaitStates::new())
                },
                export_priority: (target.family() == Family::Gfx1150).then(ExportPriority::default),
                calls: Calls::new(self.setup.is_hsa(), !matches!(scratch_home, ScratchHome::Architected)),
                clock: Clock::new(target),
                scratch_home,
                instructions: 0,
                has_ended: false,
                has_run_off: false,
                barrier: 0,
            }
        }));
    }

    fn finish_workgroup(&mut self, runners: &mut [Runner<'a>]) -> Result<(), Error> {
        while let Some(waiting) = runners.iter().position(|runner| !runner.has_ended) {
            let (absent, passed) = runners
                .iter()
                .map(|runner| runner.wave.barriers_signalled)
                .enumerate()
                .min_by_key(|each| each.1)
                .unwrap_or_default();
            let mut has_moved = false;
            for runner in
                runners.iter_mut().filter(|runner| !runner.has_ended && runner.wave.barriers_awaited <= passed)
            {
                has_moved = true;
                self.take_turn(runner)
                    .map_err(|found| Error::Fault(Box::new(self.place(*found, runner.wave.index, runner.wave.pc))))?;
            }
            if !has_moved {
                let fate = if runners[absent].has_ended { "has ended" } else { "waits without having signalled it" };
                let found = finding!(Barrier, "not all waves can reach this barrier: wave {absent} {fate}");
                return Err(Error::Fault(Box::new(self.place(
                    *found,
                    runners[waiting].wave.index,
                    runners[waiting].barrier,
                ))));
            }
        }
        Ok(())
    }

    /// Runs a wave until it waits at a barrier, ends, or has had its turn. A fault leaves it at the instruction.
    #[inline(never)]
    fn take_turn(&mut self, runner: &mut Runner<'a>) -> Checked {
        let (program, limit) = (self.program, self.setup.launch.instruction_limit);
        let runs_off_at = self.setup.runs_off_at.unwrap_or(usize::MAX);
        let Runner { wave, waits, hazards, export_priority, calls, clock, scratch_home, .. } = runner;
        for _ in 0..TURN {
            // A callee may start just where the shader ends.
            if wave.pc == runs_off_at && !calls.is_in_callee() {
                (runner.has_ended, runner.has_run_off) = (true, true);
                if let Some(check) = export_priority {
                    check.finish(false)?;
                }
                return waits.check_handover(program);
            }
            let step = program.fetch(wave, &mut self.shared.warnings)?;
            runner.instructions += u64::from(!step.cost.is_hint);
            if runner.instructions > limit {
                return Err(finding!(Limit, "the wave has run {limit} instructions, and may be in an endless loop"));
            }
            waits.check(step, program)?;
            match hazards {
                Hazards::WaitStates(states) => states.check(step, program, &mut self.shared.warnings)?,
                Hazards::Interlocks(interlocks) => interlocks.check(step, program, &mut self.shared.warnings)?,
            }
            if let Some(check) = export_priority {
                check.check(step, program.target)?;
            }
            if step.counted.is_wait {
                clock.wait_until(waits.wait(step));
            }
            let finished = clock.issue(step);
            let flow = Core { program, shared: &mut self.shared, wave, waits, scratch_home, now: clock.now }
                .execute(step, &mut self.room)?;
            if step.counted.is_counted {
                waits.issue(step, finished);
                if wave.scratch.peak as u64 > self.report.peak_stack {
                    self.report.peak_stack = wave.scratch.peak as u64;
                    self.deepest_store = (self.workgroup, wave.index, step.address);
                }
            }
            if let Some(out) = &mut self.trace {
                // A reader that has left is no reason to stop.
                let _ = out.write_all(trace::line(program, self.workgroup, wave, step).as_bytes());
            }
            if !self.shared.warnings.is_empty() || self.shared.notes.as_ref().is_some_and(|notes| !notes.is_empty()) {
                self.collect_warnings(wave)?;
            }
            let next = step.address + step.size;
            let (destination, crosses_call) = match flow {
                Flow::Next => {
                    wave.pc = next;
                    continue;
                }
                Flow::Barrier | Flow::End => {
                    (wave.pc, runner.barrier, runner.has_ended) = (next, step.address, flow == Flow::End);
                    return Ok(());
                }
                Flow::Jump(destination) => (destination, false),
                Flow::Call(callee) => {
                    let is_internal = self.object.is_internal_function(callee);
                    if !is_internal {
                        waits::check_function_start(program, callee)?;
                    }
                    calls.enter(wave, next, is_internal)?;
                    (callee, true)
                }
                Flow::Leave(destination) => {
                    let returns = calls.leave(wave, destination, program.allocation, &mut self.shared.warnings)?;
                    self.collect_warnings(wave)?;
                    if returns {
                        waits.check_handover(program)?;
                    }
                    (destination, returns)
                }
            };
            if let (Hazards::Interlocks(interlocks), Flow::Call(_) | Flow::Leave(_)) = (&mut *hazards, flow) {
                interlocks.crossed_call(!crosses_call);
            }
            clock.jumped();
            wave.pc = destination;
        }
        Ok(())
    }

    /// Keeps the first warning and the first note of each instruction, or under `strict` fails with the warning.
    #[cold]
    fn collect_warnings(&mut self, wave: &Wave) -> Checked {
        if let Some(found) = std::mem::take(&mut self.shared.warnings).into_iter().next() {
            if self.setup.launch.strict {
                return Err(Box::new(found));
            } else if self.reported.insert((wave.pc, false)) {
                self.report.warnings.push(self.place(found, wave.index, wave.pc));
            }
        }
        if let Some(found) = self.shared.notes.as_mut().and_then(Vec::pop)
            && self.reported.insert((wave.pc, true))
        {
            self.report.notes.push(self.place(found, wave.index, wave.pc));
        }
        Ok(())
    }

    fn place(&self, Finding { kind, message, lane }: Finding, wave: u32, address: usize) -> Fault {
        Fault {
            kind,
            message,
            kernel: self.setup.entry.name.clone(),
            workgroup: self.workgroup,
            wave,
            lane,
            address: address as u64,
            location: self.object.location(address),
            instruction: self.program.text(address),
            source: lines::source_of(&self.object.image, address as u64),
        }
    }
}
