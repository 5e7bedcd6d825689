//! Merges the loads, and the stores, of a block that lie side by side in memory.
//!
//! A merged load stands where the first of its parts did, and a merged store where the last did. Each access is
//! stamped with the time of the last instruction that it may not pass; only equal stamps merge. O(n log n).

use smallvec::SmallVec;
use wavec_base::IdVec;
use wavec_ir::{Access, Block, Build, Cursor, Function, Hints, Inst, ObjectId, Op, Os, Space, Traits, Type, Value};

use crate::address::is_linear;
use crate::address::sums::Sums;
use wavec_opt::Context;
use wavec_opt::bytes::{common_unit, concat_bytes, extract_bytes, is_plain_bytes};
use wavec_opt::memory::alias::{Footprint, Regions};

const MAX_SCALAR_BYTES: u32 = 64;
const MAX_VECTOR_BYTES: u32 = 16;
/// A scalar load may fetch this many bytes that nobody wants between two that are wanted.
const WIDEST_GAP: i64 = 12;

/// What accesses must share to be merged.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Kind {
    family: Value,
    /// LDS variables lie side by side, but an access can name only one object.
    object: Option<ObjectId>,
    is_store: bool,
    hints: u16,
    stamp: u32,
}

#[derive(Clone, Copy)]
struct Member {
    kind: Kind,
    offset: i64,
    time: u32,
    value: Value,
    ty: Type,
    align: u32,
    is_uniform: bool,
}

impl Member {
    fn end(&self) -> i64 {
        self.offset + i64::from(self.ty.bytes())
    }
}

/// Some members that become one access.
#[derive(Clone, Copy)]
struct Chunk {
    first: usize,
    count: usize,
    bytes: u32,
    align: u32,
}

#[derive(Clone, Copy, Default)]
enum Role {
    #[default]
    Stays,
    Goes,
    /// The merged access takes its place.
    Leads(u32),
}

/// When one object in one space was last touched.
#[derive(Clone, Copy, Default)]
struct History {
    written: u32,
    /// By anything but a store of `storing`.
    disturbed: u32,
    /// The family and the hints of the last store. Only among such stores does `choose` see which ones overlap.
    storing: Option<(Value, Hints)>,
}

#[derive(Default)]
pub struct Merger {
    members: Vec<Member>,
    chunks: Vec<Chunk>,
    roles: IdVec<Value, Role>,
    /// By object.
    histories: Vec<[History; 3]>,
    clock: u32,
}

impl Merger {
    pub fn run(&mut self, func: &mut Function, sums: &mut Sums, context: &Context) {
        self.roles.reset(func.insts.len(), Role::Stays);
        self.histories.clear();
        self.clock = 0;
        for block in func.blocks.ids() {
            self.collect(func, block, sums);
            self.members.sort_unstable_by_key(|member| (member.kind, member.offset, member.time));
            self.choose(func, context);
            if !self.chunks.is_empty() {
                func.edit_each(block, |cursor, value| match self.roles[value] {
                    Role::Stays => cursor.keep(value),
                    Role::Goes => {}
                    Role::Leads(chunk) => self.merge(cursor, value, self.chunks[chunk as usize]),
                });
            }
        }
    }

    fn collect(&mut self, func: &Function, block: Block, sums: &mut Sums) {
        self.members.clear();
        // For each region, the last instructions that nothing, and that no store, may pass.
        let (mut barriers, mut readers) = ([0; 3], [0; 3]);
        // The last instruction that may not return. Even a load of constant memory could fault if it passed that.
        let mut last_call = 0;
        for &value in &func[block].insts {
            let inst = &func[value];
            if !inst.traits().intersects(Traits::READS | Traits::WRITES) {
                continue;
            }
            self.clock += 1;
            let (time, is_store) = (self.clock, inst.op == Op::Store);
            if matches!(inst.op, Op::Call | Op::Asm) {
                last_call = time;
            }
            let footprint = (matches!(inst.op, Op::Load | Op::Store) && inst.access().is_simple())
                .then(|| (Footprint::of_access(func, value), func.arg(value, 0)))
                .filter(|&(_, pointer)| func.ty(pointer).space().is_some_and(is_linear))
                .filter(|(footprint, _)| footprint.object.is_some() || footprint.regions == Regions::NONE);
            let Some((footprint, pointer)) = footprint else {
                let changed = Footprint::changed_by(func, value).map_or(Regions::NONE, |write| write.regions);
                for region in changed.members() {
                    barriers[region] = time;
                }
                let is_access = matches!(inst.op, Op::Load | Op::Store | Op::AtomicRmw | Op::CmpXchg);
                let read = if is_access { Regions::of(func, func.arg(value, 0)) } else { Regions::ALL };
                for region in read.union(changed).members() {
                    readers[region] = time;
                }
                continue;
            };
            let (sum, family) = sums.of_address(func, pointer);
            let stamp = match footprint.regions.members().next() {
                None => last_call,
                Some(region) => {
                    let object = usize::from(footprint.object.map_or(0, ObjectId::number));
                    self.histories.resize(self.histories.len().max(object + 1), Default::default());
                    let history = &mut self.histories[object][region];
                    let storing = (family, inst.access().hints);
                    if !is_store || history.storing.replace(storing) != Some(storing) {
                        history.disturbed = time;
                    }
                    if is_store {
                        history.written = time;
                    }
                    if is_store {
                        history.disturbed.max(readers[region])
                    } else {
                        history.written.max(barriers[region])
                    }
                }
            };
            let (access, ty) = (inst.access(), func.ty(if is_store { func.arg(value, 1) } else { value }));
            if !is_plain_bytes(ty) || sum.constant.unsigned_abs() >> 48 != 0 {
                // It is not merged, so the stores around it must not be merged past it.
                for region in footprint.regions.members() {
                    readers[region] = time;
                }
                continue;
            }
            self.members.push(Member {
                kind: Kind { family, object: access.object, is_store, hints: access.hints.bits(), stamp },
                offset: sum.constant,
                time,
                value,
                ty,
                align: access.align.max(1 << sums.known.of(pointer).trailing_zeros().min(4)),
                is_uniform: !sums.joint_variation(sum.terms).is_divergent,
            });
        }
    }

    fn choose(&mut self, func: &Function, context: &Context) {
        self.chunks.clear();
        let mut start = 0;
        for run in self.members.chunk_by(|a, b| a.kind == b.kind) {
            let is_store = run[0].kind.is_store;
            let mut done =
                if is_store && run.windows(2).any(|pair| pair[0].end() > pair[1].offset) { run.len() } else { 0 };
            while done + 1 < run.len() {
                let Some(chunk) = longest_chunk(func, context, &run[done..]) else {
                    done += 1;
                    continue;
                };
                let members = &run[done..done + chunk.count];
                for member in members.iter() {
                    self.roles[member.value] = Role::Goes;
                }
                let by_time = members.iter().map(|member| (member.time, member.value));
                let (_, leader) = if is_store { by_time.max() } else { by_time.min() }.expect("a chunk has members");
                self.roles[leader] = Role::Leads(self.chunks.len() as u32);
                self.chunks.push(Chunk { first: start + done, ..chunk });
                done += chunk.count;
            }
            start += run.len();
        }
    }

    fn merge(&self, cursor: &mut Cursor, leader: Value, chunk: Chunk) {
        let members = &self.members[chunk.first..][..chunk.count];
        let start = members[0].offset;
        let own = members.iter().find(|member| member.value == leader).expect("the leader is a member");
        let pointer = cursor.offset(cursor.func.arg(leader, 0), start - own.offset);
        let accesses = members.iter().map(|member| cursor.func[member.value].access());
        let merged = accesses.reduce(Access::merge).expect("a chunk has members");
        let access = Access { align: chunk.align, leading_zeros: 0, ..merged };
        let sizes = members.iter().fold(chunk.bytes, |all, it| all | it.ty.bytes() | (it.offset - start) as u32);
        let is_alike = members.iter().all(|member| member.ty.element() == own.ty.element());
        let unit = common_unit(if is_alike { own.ty } else { Type::I32 }, sizes);
        let ty = unit.vector(chunk.bytes / unit.bytes());
        if own.kind.is_store {
            let parts: SmallVec<[Value; 16]> = members.iter().map(|member| cursor.func.arg(member.value, 1)).collect();
            let whole = concat_bytes(cursor, &parts, ty);
            cursor.store(pointer, whole, access);
            return;
        }
        let whole = cursor.load(ty, pointer, access);
        for member in members {
            let at = (member.offset - start) as u32;
            if member.ty.element() == unit {
                let extract = Inst::new(Op::Extract, member.ty).with_element_index(at / unit.bytes());
                cursor.func.replace(member.value, extract.at(cursor.pos), &[whole]);
            } else {
                let piece = extract_bytes(cursor, whole, at, member.ty);
                cursor.func.replace_with_copy(member.value, piece);
            }
            cursor.keep(member.value);
        }
    }
}

/// The most members from the first on that one instruction can serve, if that is more than one.
fn longest_chunk(func: &Function, context: &Context, members: &[Member]) -> Option<Chunk> {
    let first = &members[0];
    let space = func.ty(first.kind.family).space().expect("an address is a pointer");
    let is_unchanging = func[first.value].access().is_unclobbered(space);
    let is_scalar = !first.kind.is_store && first.is_uniform && is_unchanging && first.align >= 4;
    let (most, widest_gap) = if is_scalar { (MAX_SCALAR_BYTES, WIDEST_GAP) } else { (MAX_VECTOR_BYTES, 0) };
    let may_misalign = context.module.os == Os::Hsa && context.settings.target.has(wavec_isa::Feature::UnalignedAccess);
    let (mut best, mut end, mut align) = (None, first.end(), first.align);
    for (index, member) in members.iter().enumerate().skip(1).take(MAX_SCALAR_BYTES as usize) {
        if member.offset > end + widest_gap || member.end().max(end) - first.offset > most.into() {
            break;
        }
        end = end.max(member.end());
        align = align.max(1 << (i64::from(member.align) | (member.offset - first.offset)).trailing_zeros());
        let mut bytes = (end - first.offset) as u32;
        let suits = match space {
            _ if is_scalar => {
                // Reading on to the end of an aligned piece cannot reach another page.
                let rounded = bytes.next_multiple_of(align.min(16)).min(bytes.next_power_of_two()).max(4);
                bytes = if rounded.is_power_of_two() { rounded } else { bytes };
                bytes.is_power_of_two() || (bytes == 12 && context.settings.target.supports(wavec_isa::Op::s_load_b96))
            }
            _ if !bytes.is_power_of_two() && bytes != 12 => false,
            // Two addresses serve what is aligned to half its size.
            Space::LOCAL => align >= if bytes == 12 { 16 } else { bytes.min(4).max(bytes / 2) },
            Space::PRIVATE => align >= bytes.min(4),
            _ => align >= bytes.min(4) || may_misalign,
        };
        if suits {
            best = Some(Chunk { first: 0, count: index + 1, bytes, align });
        }
    }
    best
}
