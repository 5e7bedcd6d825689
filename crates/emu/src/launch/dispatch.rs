//! Runs the waves of a launch, and takes each instruction through the checks, the timing model and execution.
//!
//! Workgroups run one after another. The waves of a workgroup take turns, so that one can spin on another's store, and
//! a wave that waits at a barrier gets no turn until all have arrived. The order is fixed, so every run is the same.

use std::collections::HashSet;
use std::io::Write;

use super::cache::{Cached, InstructionCache};
use super::{Report, Setup, trace};
use crate::base::fault::{Checked, Error, Fault, Finding, finding};
use crate::check::{Checker, LaunchChecks, Linkage, StoreOrder, WaveChecks};
use crate::exec::memory::{GlobalMemory, Segment};
use crate::exec::{Executor, Flow, Shared, Wave, Workspace};
use crate::object::{CodeObject, lines};
use crate::timing::Clock;

/// How many instructions a wave runs before the next has its turn.
const TURN: u64 = 10_000;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    Running,
    Ended,
    /// It left the end of its code with no `s_endpgm`, as a shader with a result does.
    FellThrough,
}

/// A wave, with what the checks and the timing model keep for it.
struct WaveContext<'p> {
    wave: Wave,
    checks: WaveChecks<'p>,
    clock: Clock,
    instructions: u64,
    status: Status,
    /// The address of the last barrier that it waited at.
    barrier_address: usize,
}

/// An instruction as run by one wave.
#[derive(Clone, Copy, Default)]
struct Site {
    workgroup: [u32; 3],
    wave: u32,
    address: usize,
}

pub struct Dispatch<'p, 'm, 't> {
    object: &'p CodeObject,
    setup: &'p Setup<'p>,
    cache: &'p InstructionCache<'p>,
    shared: Shared<'m>,
    checks: LaunchChecks,
    workspace: Workspace,
    trace: Option<&'t mut dyn Write>,
    workgroup: [u32; 3],
    report: Report,
    /// The addresses of the instructions that already have a warning, and of those with a note.
    warned: HashSet<usize>,
    noted: HashSet<usize>,
    /// The store that took the stack to its peak.
    deepest_store: Site,
}

impl<'p, 'm, 't> Dispatch<'p, 'm, 't> {
    pub fn new(
        object: &'p CodeObject,
        setup: &'p Setup<'p>,
        cache: &'p InstructionCache<'p>,
        global: GlobalMemory<'m>,
        trace: Option<&'t mut dyn Write>,
    ) -> Self {
        let checks = LaunchChecks {
            stores: StoreOrder::new(&global, setup.lds_size, setup.is_wgp_mode()),
            warnings: Vec::new(),
            notes_undefined_stores: setup.launch.note_undefined_stores,
            note: None,
        };
        Dispatch {
            object,
            setup,
            cache,
            shared: Shared { global, lds: Segment::default(), scratch_name: setup.stack().name(), exports: Vec::new() },
            checks,
            workspace: Workspace::NEW,
            trace,
            workgroup: [0; 3],
            report: Report::default(),
            warned: HashSet::new(),
            noted: HashSet::new(),
            deepest_store: Site::default(),
        }
    }

    pub fn run(mut self) -> Result<Report, Error> {
        let [x_count, y_count, z_count] = self.setup.launch.groups;
        let mut waves = Vec::new();
        for z in 0..z_count {
            for y in 0..y_count {
                for x in 0..x_count {
                    self.start_workgroup([x, y, z], &mut waves);
                    self.run_workgroup(&mut waves).map_err(Error::Fault)?;
                }
            }
        }
        if let Some(note) = self.setup.stack().note(self.report.peak_stack as usize) {
            self.report.notes.push(self.locate(*finding!(Memory, "{note}"), self.deepest_store));
        }
        if let Some(last) = waves.last() {
            self.report.shader =
                self.setup.shader_results(&last.wave, last.status == Status::FellThrough, self.shared.exports);
        }
        Ok(self.report)
    }

    /// Replaces `waves`, and reuses their allocations.
    fn start_workgroup(&mut self, workgroup: [u32; 3], waves: &mut Vec<WaveContext<'p>>) {
        self.workgroup = workgroup;
        self.checks.stores.start_workgroup();
        self.shared.lds.reset(1, self.setup.lds_size);
        let mut old_waves: Vec<Wave> = waves.drain(..).map(|context| context.wave).collect();
        for index in 0..self.setup.waves() {
            waves.push(WaveContext {
                wave: self.setup.start_wave(workgroup, index, old_waves.pop()),
                checks: WaveChecks::new(self.cache.program, self.setup.convention()),
                clock: Clock::new(self.cache.program),
                instructions: 0,
                status: Status::Running,
                barrier_address: 0,
            });
        }
    }

    fn run_workgroup(&mut self, waves: &mut [WaveContext<'p>]) -> Result<(), Box<Fault>> {
        while let Some(unfinished) = waves.iter().position(|context| context.status == Status::Running) {
            // A barrier is complete once the slowest wave has arrived at it.
            let arrivals = waves.iter().map(|context| context.wave.barriers_signalled).enumerate();
            let (slowest, completed) = arrivals.min_by_key(|&(_, barriers)| barriers).unwrap_or_default();
            let mut has_progressed = false;
            for context in waves.iter_mut() {
                if context.status == Status::Running && context.wave.barriers_awaited <= completed {
                    has_progressed = true;
                    self.take_turn(context).map_err(|found| self.locate(*found, self.site(&context.wave)))?;
                }
            }
            if !has_progressed {
                let cause = if waves[slowest].status == Status::Running {
                    "waits without having signalled it"
                } else {
                    "has ended"
                };
                let found = finding!(Barrier, "not all waves can reach this barrier: wave {slowest} {cause}");
                let WaveContext { wave, barrier_address, .. } = &waves[unfinished];
                return Err(Box::new(self.locate(*found, Site { address: *barrier_address, ..self.site(wave) })));
            }
        }
        for context in waves {
            self.report.waves += 1;
            self.report.instructions += context.instructions;
            self.report.cycles += context.clock.now;
        }
        Ok(())
    }

    /// Runs a wave until it waits at a barrier, ends, or has had its turn. A fault leaves it at the instruction.
    #[inline(never)]
    fn take_turn(&mut self, context: &mut WaveContext<'p>) -> Checked {
        let (cache, program, limit) = (self.cache, self.cache.program, self.setup.launch.instruction_limit);
        // No instruction is at the largest address, which saves the loop a test.
        let epilog = self.setup.epilog_address.unwrap_or(usize::MAX);
        let WaveContext { wave, checks, clock, instructions, status, barrier_address } = context;
        for _ in 0..TURN {
            // A callee may start just where the shader ends.
            if wave.pc == epilog && !checks.is_in_callee() {
                *status = Status::FellThrough;
                return self.checker(checks).fall_through();
            }
            let Cached { instruction, cost, passed, .. } = cache.fetch(wave, &mut self.checks.warnings)?;
            *instructions += u64::from(!cost.is_hint);
            if *instructions > limit {
                return Err(finding!(Limit, "the wave has run {limit} instructions, and may be in an endless loop"));
            }

            self.checker(checks).before(instruction, passed)?;
            if instruction.counters.is_wait {
                clock.wait_until(self.checker(checks).wait(instruction));
            }
            let done_at = clock.issue(instruction, *cost);
            let observer = Checker { program, launch: &mut self.checks, wave: checks };
            let mut executor = Executor { program, shared: &mut self.shared, wave, observer, now: clock.now };
            let flow = executor.execute(instruction, &mut self.workspace)?;
            if instruction.counters.is_counted {
                self.checker(checks).issued(instruction, done_at);
                if wave.scratch.peak as u64 > self.report.peak_stack {
                    self.report.peak_stack = wave.scratch.peak as u64;
                    self.deepest_store = self.site(wave);
                }
            }

            if let Some(out) = &mut self.trace {
                // A closed pipe is no reason to stop the kernel.
                let _ = out.write_all(trace::line(program, self.workgroup, wave, instruction).as_bytes());
            }
            if !self.checks.warnings.is_empty() || self.checks.note.is_some() {
                self.collect_findings(wave)?;
            }

            wave.pc = match flow {
                Flow::Next => {
                    wave.pc = instruction.end();
                    continue;
                }
                Flow::Barrier => {
                    (wave.pc, *barrier_address) = (instruction.end(), instruction.address);
                    return Ok(());
                }
                Flow::End => {
                    *status = Status::Ended;
                    return Ok(());
                }
                Flow::Branch(destination) => destination,
                Flow::Call(callee) => {
                    let linkage =
                        if self.object.is_internal_function(callee) { Linkage::Internal } else { Linkage::External };
                    self.checker(checks).call(wave, callee, linkage, instruction.end())?;
                    callee
                }
                Flow::IndirectJump(destination) => {
                    self.checker(checks).indirect_jump(wave, destination)?;
                    self.collect_findings(wave)?;
                    destination
                }
            };
            clock.jumped();
        }
        Ok(())
    }

    #[inline(always)]
    fn checker<'a>(&'a mut self, wave: &'a mut WaveChecks<'p>) -> Checker<'a, 'p> {
        Checker { program: self.cache.program, launch: &mut self.checks, wave }
    }

    /// Keeps the first warning and the first note of each instruction, or under `strict` fails with the warning.
    #[cold]
    fn collect_findings(&mut self, wave: &Wave) -> Checked {
        if let Some(found) = std::mem::take(&mut self.checks.warnings).into_iter().next() {
            if self.setup.launch.strict {
                return Err(Box::new(found));
            }
            if self.warned.insert(wave.pc) {
                self.report.warnings.push(self.locate(found, self.site(wave)));
            }
        }
        if let Some(found) = self.checks.note.take()
            && self.noted.insert(wave.pc)
        {
            self.report.notes.push(self.locate(*found, self.site(wave)));
        }
        Ok(())
    }

    /// Where a wave of the current workgroup is.
    fn site(&self, wave: &Wave) -> Site {
        Site { workgroup: self.workgroup, wave: wave.index, address: wave.pc }
    }

    fn locate(&self, Finding { kind, message, lane }: Finding, Site { workgroup, wave, address }: Site) -> Fault {
        Fault {
            kind,
            message,
            kernel: self.setup.entry.name.clone(),
            workgroup,
            wave,
            lane,
            address: address as u64,
            location: self.object.location(address),
            instruction: self.cache.program.text(address),
            source: lines::source_of(&self.object.image, address as u64),
        }
    }
}
