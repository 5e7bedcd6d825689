//! The hidden arguments that follow a kernel's explicit ones under HSA.

use std::ops::{BitAnd, BitOrAssign};

use wavec_ir::Attributes;

/// One hidden argument.
#[derive(Debug, PartialEq, Eq)]
pub struct Hidden {
    /// Its value kind in the metadata.
    pub name: &'static str,
    pub bytes: u32,
    /// From the start of the hidden block, in code object v4 and in later ones.
    v4_offset: Option<u32>,
    offset: u32,
    listed: Listed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Listed {
    Always,
    WithPrintf,
    WithDynamicLds,
    /// If the code may read it, and the kernel lacks this attribute.
    IfRead(&'static str),
}

const fn row(name: &'static str, bytes: u32, v4_offset: Option<u32>, offset: u32, listed: Listed) -> Hidden {
    Hidden { name, bytes, v4_offset, offset, listed }
}

/// Where two rows share a place, the earlier displaces the later.
static TABLE: [Hidden; 21] = {
    use Listed::*;
    [
        row("hidden_block_count_x", 4, None, 0, Always),
        row("hidden_block_count_y", 4, None, 4, Always),
        row("hidden_block_count_z", 4, None, 8, Always),
        row("hidden_group_size_x", 2, None, 12, Always),
        row("hidden_group_size_y", 2, None, 14, Always),
        row("hidden_group_size_z", 2, None, 16, Always),
        row("hidden_remainder_x", 2, None, 18, Always),
        row("hidden_remainder_y", 2, None, 20, Always),
        row("hidden_remainder_z", 2, None, 22, Always),
        row("hidden_global_offset_x", 8, Some(0), 40, Always),
        row("hidden_global_offset_y", 8, Some(8), 48, Always),
        row("hidden_global_offset_z", 8, Some(16), 56, Always),
        row("hidden_grid_dims", 2, None, 64, Always),
        row("hidden_printf_buffer", 8, Some(24), 72, WithPrintf),
        row("hidden_hostcall_buffer", 8, Some(24), 80, IfRead("amdgpu-no-hostcall-ptr")),
        row("hidden_multigrid_sync_arg", 8, Some(48), 88, IfRead("amdgpu-no-multigrid-sync-arg")),
        row("hidden_heap_v1", 8, None, 96, IfRead("amdgpu-no-heap-ptr")),
        row("hidden_default_queue", 8, Some(32), 104, IfRead("amdgpu-no-default-queue")),
        row("hidden_completion_action", 8, Some(40), 112, IfRead("amdgpu-no-completion-action")),
        row("hidden_dynamic_lds_size", 4, None, 120, WithDynamicLds),
        row("hidden_queue_ptr", 8, None, 200, IfRead("amdgpu-no-queue-ptr")),
    ]
};

/// Holds the place of an argument that a v4 kernel does without.
static NONE: Hidden = row("hidden_none", 8, None, 0, Listed::Always);

impl Hidden {
    /// The launch's sizes, which nearly every kernel reads and which can be preloaded, fill this many leading bytes.
    pub(crate) const SIZES_BYTES: u32 = 24;

    pub(crate) fn block_bytes(version: u32) -> u32 {
        if version == 4 { 56 } else { 256 }
    }

    /// The arguments that the metadata lists, with their offsets in the block, in order.
    pub(crate) fn listed(version: u32, needs: HiddenNeeds) -> Vec<(u32, &'static Hidden)> {
        let is_listed = |&(index, row): &(usize, &Hidden)| match row.listed {
            Listed::Always => true,
            Listed::WithPrintf => needs.printf,
            Listed::WithDynamicLds => needs.dynamic_lds,
            Listed::IfRead(_) => needs.reads.0 >> index & 1 != 0,
        };
        let rows = TABLE.iter().enumerate().filter(is_listed).map(|(_, row)| row);
        if version != 4 {
            return rows.map(|row| (row.offset, row)).collect();
        }
        let slots = (0..Hidden::block_bytes(version)).step_by(NONE.bytes as usize);
        slots.map(|offset| (offset, rows.clone().find(|row| row.v4_offset == Some(offset)).unwrap_or(&NONE))).collect()
    }
}

/// What decides which of the optional hidden arguments a kernel lists.
#[derive(Clone, Copy)]
pub(crate) struct HiddenNeeds {
    pub printf: bool,
    pub dynamic_lds: bool,
    pub reads: HiddenSet,
}

/// Some of the arguments that are listed only if they are read, with a bit for each row of the table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct HiddenSet(u32);

impl HiddenSet {
    pub const NONE: HiddenSet = HiddenSet(0);
    pub const ALL: HiddenSet = HiddenSet(u32::MAX);

    /// `contains` is given each row with the attribute that denies it.
    fn of(contains: impl Fn(&Hidden, &str) -> bool) -> HiddenSet {
        let mut set = HiddenSet::NONE;
        for (index, row) in TABLE.iter().enumerate() {
            if matches!(row.listed, Listed::IfRead(attribute) if contains(row, attribute)) {
                set.0 |= 1 << index;
            }
        }
        set
    }

    /// Those that no `amdgpu-no-*` attribute denies.
    pub fn allowed_by(attributes: &Attributes) -> HiddenSet {
        HiddenSet::of(|_, attribute| attributes.get(attribute).is_none())
    }

    /// Those that overlap `bytes` bytes from `start` in the hidden block.
    pub fn within(version: u32, start: i64, bytes: u64) -> HiddenSet {
        let end = start.saturating_add_unsigned(bytes);
        HiddenSet::of(|row, _| {
            let offset = if version == 4 { row.v4_offset } else { Some(row.offset) };
            offset.is_some_and(|offset| i64::from(offset) < end && start < i64::from(offset + row.bytes))
        })
    }
}

impl BitOrAssign for HiddenSet {
    fn bitor_assign(&mut self, other: HiddenSet) {
        self.0 |= other.0;
    }
}

impl BitAnd for HiddenSet {
    type Output = HiddenSet;

    fn bitand(self, other: HiddenSet) -> HiddenSet {
        HiddenSet(self.0 & other.0)
    }
}
