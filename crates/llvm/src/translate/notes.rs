//! The metadata on instructions that changes what code may be made.

use std::collections::hash_map::Entry;
use std::ops::Range;

use wavec_base::Result;
use wavec_ir::{Hints, Op, Space, Unrolling};

use super::Lowering;
use crate::unit::{Item, Metadata, Node};

/// How many members of a list are looked into.
const MAX_TAGS: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NoteKind {
    /// It means the same whatever its node holds.
    Hint(u16),
    FpMath,
    Range,
    ExcludedSpaces,
    Relaxations,
    Loop,
}

#[derive(Clone, Copy, Debug)]
pub enum Note {
    Hints(Hints),
    /// Holds for fences alone.
    FenceHints(Hints),
    /// The error allowed, in halves of an ulp.
    Accuracy(u8),
    /// How many low bits of a loaded integer may be set.
    Width(u32),
    Unrolling(Unrolling),
}

impl NoteKind {
    /// All other attachments are safe to ignore.
    #[inline]
    fn from_name(name: &[u8]) -> Option<NoteKind> {
        let hint = |hints: Hints| NoteKind::Hint(hints.bits());
        Some(match name {
            b"fpmath" => NoteKind::FpMath,
            b"range" => NoteKind::Range,
            b"noalias.addrspace" => NoteKind::ExcludedSpaces,
            b"llvm.loop" => NoteKind::Loop,
            b"mmra" => NoteKind::Relaxations,
            b"nontemporal" => hint(Hints::NONTEMPORAL),
            b"invariant.load" => hint(Hints::INVARIANT),
            b"amdgpu.noclobber" => hint(Hints::UNCLOBBERED),
            b"amdgpu.no.fine.grained.memory" => hint(Hints::NO_FINE_GRAINED),
            b"amdgpu.no.remote.memory" => hint(Hints::NO_REMOTE),
            b"amdgpu.ignore.denormal.mode" => hint(Hints::IGNORE_DENORMAL_MODE),
            _ => return None,
        })
    }

    fn read(self, node: Node, metadata: &dyn Metadata) -> Result<Note> {
        let nothing = Note::Hints(Hints::empty());
        Ok(match self {
            NoteKind::Hint(bits) => Note::Hints(Hints::from_bits_retain(bits)),
            NoteKind::FpMath => match metadata.items(node)?[..] {
                [Item::Float(ulps)] => Note::Accuracy((ulps * 2.0) as u8),
                _ => nothing,
            },
            NoteKind::Range => {
                let items = metadata.items(node)?;
                let widths = intervals(&items).map(|interval| match interval {
                    Some((low, end)) if 0 <= low && low < end => 64 - (end - 1).leading_zeros(),
                    _ => u32::MAX,
                });
                widths.max().map_or(nothing, Note::Width)
            }
            NoteKind::ExcludedSpaces => {
                let items = metadata.items(node)?;
                let private = i64::from(Space::PRIVATE.0);
                let excluded = intervals(&items).flatten().any(|(low, end)| (low..end).contains(&private));
                if excluded { Note::Hints(Hints::NOT_PRIVATE) } else { nothing }
            }
            NoteKind::Loop => unrolling(node, metadata)?.map_or(nothing, Note::Unrolling),
            NoteKind::Relaxations => Note::FenceHints(skipped_spaces(node, metadata)?),
        })
    }
}

fn intervals<'a>(items: &'a [Item]) -> impl Iterator<Item = Option<(i64, i64)>> + 'a {
    items.chunks(2).map(|pair| if let [Item::Int(low), Item::Int(end)] = *pair { Some((low, end)) } else { None })
}

/// The node lists itself and then the loop's properties.
fn unrolling(node: Node, metadata: &dyn Metadata) -> Result<Option<Unrolling>> {
    for property in metadata.items(node)?.iter().filter_map(Item::node).filter(|&each| each != node).take(MAX_TAGS) {
        let items = metadata.items(property)?;
        let [Item::Text(name), values @ ..] = &items[..] else { continue };
        match (name.strip_prefix(b"llvm.loop.unroll."), values) {
            (Some(b"disable"), _) | (Some(b"count"), [Item::Int(1)]) => return Ok(Some(Unrolling::Never)),
            (Some(b"full" | b"enable" | b"count"), _) => return Ok(Some(Unrolling::Wanted)),
            _ => {}
        }
    }
    Ok(None)
}

/// The node is one tag, a pair of strings, or a list of tags.
fn skipped_spaces(node: Node, metadata: &dyn Metadata) -> Result<Hints> {
    let all = Hints::SKIPS_LOCAL | Hints::SKIPS_GLOBAL;
    let mut tags = vec![metadata.items(node)?];
    if tags[0].len() > MAX_TAGS {
        return Ok(Hints::empty());
    }
    for item in tags[0].clone() {
        if let Item::Node(tag) = item {
            tags.push(metadata.items(tag)?);
        }
    }
    let mut skipped = all;
    for tag in &tags {
        if let [Item::Text(prefix), Item::Text(space)] = &tag[..]
            && matches!(&**prefix, b"amdgpu-synchronize-as" | b"amdgpu-as")
        {
            match &**space {
                b"local" => skipped -= Hints::SKIPS_LOCAL,
                b"global" => skipped -= Hints::SKIPS_GLOBAL,
                _ => {}
            }
        }
    }
    Ok(if skipped == all { Hints::empty() } else { skipped })
}

impl Lowering<'_> {
    /// Applies metadata of this kind to the instructions between two [`Lowering::mark`]s.
    pub fn attach(&mut self, made: Range<u32>, kind: &[u8], node: Node, metadata: &dyn Metadata) -> Result<()> {
        let Some(kind) = NoteKind::from_name(kind) else { return Ok(()) };
        let note = match self.notes.entry((self.input, kind, node)) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(slot) => *slot.insert(kind.read(node, metadata)?),
        };
        self.spend(made.len() as u64 / 16)?;
        self.annotate(made, note);
        Ok(())
    }

    fn annotate(&mut self, made: Range<u32>, note: Note) {
        for inst in &mut self.func.insts.as_mut_slice()[made.start as usize..made.end as usize] {
            match (note, inst.op) {
                (Note::Hints(hints), Op::Load | Op::Store | Op::AtomicRmw | Op::CmpXchg) => {
                    let mut access = inst.access();
                    let for_loads = Hints::INVARIANT | Hints::UNCLOBBERED;
                    access.hints |= if inst.op == Op::Load { hints } else { hints - for_loads };
                    inst.set_access(access);
                }
                (Note::FenceHints(hints), Op::Fence) => {
                    let mut access = inst.access();
                    access.hints |= hints;
                    inst.set_access(access);
                }
                (Note::Unrolling(unrolling), Op::Jump | Op::Branch) => inst.set_unrolling(unrolling),
                (Note::Accuracy(half_ulps), Op::FDiv | Op::Sqrt) => {
                    inst.set_accuracy(wavec_ir::Accuracy { half_ulps: half_ulps.into() })
                }
                (Note::Width(bits), Op::Load) if inst.ty.is_int() && !inst.ty.is_vector() && inst.ty.bits() <= 64 => {
                    let mut access = inst.access();
                    access.leading_zeros = inst.ty.bits().saturating_sub(bits) as u8;
                    inst.set_access(access);
                }
                _ => {}
            }
        }
    }
}
