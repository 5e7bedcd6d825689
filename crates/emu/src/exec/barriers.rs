//! Executes the instructions with which waves wait for each other.
//!
//! There are three kinds of object to wait on: a workgroup's own barrier, its named barriers, and the barriers and
//! semaphores of the global wave sync (GWS), which all workgroups share. Each counts its releases. A wave that has to
//! wait takes a [`Ticket`] for some number of releases, and the dispatcher gives it no turn until the ticket is due.
//!
//! Source: "AMDGPU Execution Synchronization" in LLVM's docs, and the `llvm.amdgcn.ds.gws` intrinsics.

use wavec_isa::{Flags, Inst, Op};

use super::{Executor, Flow, Observer, Shared};
use crate::base::bits::lanes_of;
use crate::base::fault::{Checked, finding};
use crate::base::registers::{M0, SCC};
use crate::base::value::{Dword, Value};
use crate::decode::operand::Bitfield;

const WORKGROUP_BARRIER: i32 = -1;
/// Joining this is how a wave joins none. Nothing else has any effect on it.
const NULL_BARRIER: usize = 0;
const LAST_NAMED_BARRIER: usize = 16;
const GWS_RESOURCES: usize = 64;

/// What a wave waits for.
#[derive(Clone, Copy, Debug)]
pub enum Ticket {
    /// Every wave of its workgroup has arrived at the barrier as often as this one has waited for it.
    Workgroup,
    Named {
        id: usize,
        releases: u64,
    },
    Gws {
        id: usize,
        releases: u64,
    },
}

/// The named barrier that a wave has joined, and how many of its releases the wave has seen.
#[derive(Clone, Copy, Debug)]
pub struct Membership {
    id: usize,
    releases: u64,
}

#[derive(Clone, Copy, Default)]
struct NamedBarrier {
    /// None until the code sets it.
    members: Option<u32>,
    arrivals: u32,
    releases: u64,
}

impl NamedBarrier {
    fn release_if_complete(&mut self) {
        if self.arrivals > 0 && self.members.is_some_and(|members| self.arrivals >= members) {
            self.arrivals = 0;
            self.releases += 1;
        }
    }
}

/// The barriers of one workgroup.
#[derive(Default)]
pub struct Barriers {
    waves: u32,
    /// How many waves have arrived at the workgroup's barrier since it was last complete.
    arrivals: u32,
    named: [NamedBarrier; LAST_NAMED_BARRIER + 1],
}

impl Barriers {
    pub fn new(waves: u32) -> Barriers {
        Barriers { waves, ..Barriers::default() }
    }
}

/// A barrier or a semaphore of the global wave sync. It releases waves in the order of their requests.
#[derive(Clone, Copy, Default)]
struct GwsResource {
    requests: u64,
    releases: u64,
    /// What `ds_gws_init` set, until the next operation shows whether it meant a barrier or a semaphore.
    initial_count: Option<u32>,
    /// How many waves a barrier still holds back before the one that releases them.
    others_left: Option<u32>,
}

pub struct GlobalWaveSync([GwsResource; GWS_RESOURCES]);

impl Default for GlobalWaveSync {
    fn default() -> GlobalWaveSync {
        GlobalWaveSync([GwsResource::default(); GWS_RESOURCES])
    }
}

impl GlobalWaveSync {
    pub fn has_released(&self, id: usize, releases: u64) -> bool {
        self.0[id].releases >= releases
    }
}

impl Shared<'_> {
    /// Whether a wave of the current workgroup may go on. The dispatcher says so for the workgroup's own barrier.
    pub fn is_due(&self, ticket: Ticket, is_workgroup_barrier_complete: bool) -> bool {
        match ticket {
            Ticket::Workgroup => is_workgroup_barrier_complete,
            Ticket::Named { id, releases } => self.barriers.named[id].releases >= releases,
            Ticket::Gws { id, releases } => self.gws.has_released(id, releases),
        }
    }
}

/// The result of `s_get_barrier_state`. The layout is from AMD's emulator rocjitsu.
fn barrier_state(members: u32, arrivals: u32) -> Value {
    const VALID: u32 = 1;
    Dword::new(VALID | members << 4 | arrivals << 16).into()
}

impl<O: Observer> Executor<'_, '_, O> {
    pub(super) fn synchronize(&mut self, inst: &Inst) -> Checked<Flow> {
        if inst.op.info().flags.has(Flags::GDS) {
            return self.global_wave_sync(inst);
        }
        // An operand in M0 has the id in its low bits, and a number of members in its high half.
        let (id, members) = match inst.op {
            Op::s_barrier => (WORKGROUP_BARRIER, 0),
            Op::s_barrier_wait => ((inst.mods.offset as i16).into(), 0),
            Op::s_barrier_leave => return Ok(self.leave_named_barrier()),
            _ => {
                let operand = self.uniform(inst.srcs[0], "a barrier")? as u32;
                if inst.srcs[0].constant().is_none() {
                    (operand as i32 & 31, operand >> 16 & 0x7f)
                } else if inst.op == Op::s_barrier_init {
                    (operand as i32, self.wave.defined(M0, false, "a barrier")? as u32 >> 16 & 0x7f)
                } else {
                    (operand as i32, 0)
                }
            }
        };
        match usize::try_from(id) {
            Ok(id @ ..=LAST_NAMED_BARRIER) => self.named_barrier(inst, id, members),
            _ if id == WORKGROUP_BARRIER => self.workgroup_barrier(inst),
            _ => Err(finding!(Barrier, "a kernel has no barrier {id}")),
        }
    }

    fn workgroup_barrier(&mut self, inst: &Inst) -> Checked<Flow> {
        let Barriers { waves, arrivals, .. } = self.shared.barriers;
        match inst.op {
            Op::s_get_barrier_state => self.write_result(inst, barrier_state(waves, arrivals)),
            Op::s_barrier | Op::s_barrier_signal | Op::s_barrier_signal_isfirst => {
                // With one wave the hardware skips barrier instructions, so LLVM sets SCC beforehand.
                if inst.op == Op::s_barrier_signal_isfirst && waves > 1 {
                    self.wave.scalars[SCC] = Dword::new((arrivals == 0).into());
                }
                self.shared.barriers.arrivals = (arrivals + 1) % waves;
                self.wave.barriers_signalled += 1;
                self.observer.signal_barrier(self.wave)?;
            }
            Op::s_barrier_wait => {}
            _ => return Err(finding!(Barrier, "the workgroup's barrier cannot be set up or joined")),
        }
        if !matches!(inst.op, Op::s_barrier | Op::s_barrier_wait) {
            return Ok(Flow::Next);
        }
        self.wave.barriers_awaited += 1;
        self.observer.wait_for_barrier();
        Ok(self.wait(Ticket::Workgroup))
    }

    fn wait(&mut self, ticket: Ticket) -> Flow {
        self.wave.ticket = Some(ticket);
        Flow::Wait
    }

    fn named_barrier(&mut self, inst: &Inst, id: usize, members: u32) -> Checked<Flow> {
        let barrier = &mut self.shared.barriers.named[id];
        match inst.op {
            Op::s_barrier_join if id == NULL_BARRIER => self.wave.membership = None,
            Op::s_get_barrier_state if id == NULL_BARRIER => self.write_result(inst, Value::new(0)),
            _ if id == NULL_BARRIER => {}
            Op::s_barrier_init => (barrier.members, barrier.arrivals) = (Some(members), 0),
            Op::s_barrier_join => {
                self.wave.membership = Some(Membership { id, releases: barrier.releases });
                self.observer.named_barrier();
            }
            Op::s_barrier_wait => {
                // The wave waits for the barrier that it joined last, whichever the instruction names.
                let Some(Membership { id, releases }) = &mut self.wave.membership else {
                    return Err(finding!(Barrier, "the wave waits for a named barrier, but has joined none"));
                };
                *releases += 1;
                let ticket = Ticket::Named { id: *id, releases: *releases };
                self.observer.wait_for_barrier();
                return Ok(self.wait(ticket));
            }
            Op::s_get_barrier_state => {
                let state = barrier.members.map(|members| barrier_state(members, barrier.arrivals));
                self.write_result(inst, state.unwrap_or(Dword::UNDEFINED.into()));
            }
            _ => {
                if members != 0 {
                    barrier.members = Some(members);
                } else if barrier.members.is_none() {
                    return Err(finding!(Barrier, "named barrier {id} is signalled before it is set up"));
                }
                if inst.op == Op::s_barrier_signal_isfirst {
                    self.wave.scalars[SCC] = Dword::new((barrier.arrivals == 0).into());
                }
                barrier.arrivals += 1;
                barrier.release_if_complete();
            }
        }
        Ok(Flow::Next)
    }

    /// SCC says whether the wave was the last member.
    fn leave_named_barrier(&mut self) -> Flow {
        if let Some(Membership { id, .. }) = self.wave.membership.take() {
            let barrier = &mut self.shared.barriers.named[id];
            barrier.members = barrier.members.map(|members| members.saturating_sub(1));
            barrier.release_if_complete();
            self.wave.scalars[SCC] = Dword::new((barrier.members == Some(0)).into());
        }
        Flow::Next
    }

    fn global_wave_sync(&mut self, inst: &Inst) -> Checked<Flow> {
        let base = self.wave.scalars[M0].map(|m0| m0 >> 16 & 63).defined();
        let base = base.ok_or_else(|| finding!(Undefined, "an undefined value in m0 picks a GWS resource"))?;
        let id = (base as usize + inst.mods.offset as usize) % GWS_RESOURCES;
        let lane = lanes_of(self.wave.exec()?).next().unwrap_or(0);
        let Some(count) = self.wave.read(&Bitfield::of(self.program, inst.srcs[0]), lane).dword(0).defined() else {
            return Err(finding!(Undefined, "an undefined value is the count of a GWS resource").in_lane(lane));
        };
        let resource = &mut self.shared.gws.0[id];
        let initial_count = resource.initial_count.take();
        if inst.op == Op::ds_gws_init {
            // This drops what a semaphore had to spare.
            resource.releases = resource.releases.min(resource.requests);
            (resource.initial_count, resource.others_left) = (Some(count), None);
            return Ok(Flow::Next);
        } else if inst.op == Op::ds_gws_barrier {
            // The runtime sets a barrier up before a cooperative launch, with the count that the kernel passes too.
            let others_left = initial_count.or(resource.others_left).unwrap_or(count);
            resource.requests += 1;
            if others_left == 0 {
                resource.releases = resource.requests;
            }
            resource.others_left = Some(others_left.checked_sub(1).unwrap_or(count));
        } else {
            resource.releases += u64::from(initial_count.unwrap_or(0));
            match inst.op {
                Op::ds_gws_sema_p => resource.requests += 1,
                Op::ds_gws_sema_v => resource.releases += 1,
                Op::ds_gws_sema_br => resource.releases += u64::from(count),
                _ => resource.releases = resource.releases.max(resource.requests),
            }
            if inst.op != Op::ds_gws_sema_p {
                return Ok(Flow::Next);
            }
        }
        let releases = resource.requests;
        Ok(self.wait(Ticket::Gws { id, releases }))
    }
}
