//! The hidden arguments that follow a kernel's explicit ones under HSA.

/// One hidden argument.
#[derive(Debug, PartialEq, Eq)]
pub struct Hidden {
    /// Its value kind in the metadata.
    pub name: &'static str,
    pub bytes: u32,
    /// From the start of the hidden block, in code object v4 and in later ones.
    v4_offset: Option<u32>,
    offset: u32,
    pub(crate) listed: Listed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Listed {
    Always,
    WithPrintf,
    WithDynamicLds,
    Unless(&'static str),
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
        row("hidden_hostcall_buffer", 8, Some(24), 80, Unless("amdgpu-no-hostcall-ptr")),
        row("hidden_multigrid_sync_arg", 8, Some(48), 88, Unless("amdgpu-no-multigrid-sync-arg")),
        row("hidden_heap_v1", 8, None, 96, Unless("amdgpu-no-heap-ptr")),
        row("hidden_default_queue", 8, Some(32), 104, Unless("amdgpu-no-default-queue")),
        row("hidden_completion_action", 8, Some(40), 112, Unless("amdgpu-no-completion-action")),
        row("hidden_dynamic_lds_size", 4, None, 120, WithDynamicLds),
        row("hidden_queue_ptr", 8, None, 200, Unless("amdgpu-no-queue-ptr")),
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
    pub(crate) fn listed(version: u32, applies: impl Fn(Listed) -> bool) -> Vec<(u32, &'static Hidden)> {
        let rows = TABLE.iter().filter(|row| applies(row.listed));
        if version != 4 {
            return rows.map(|row| (row.offset, row)).collect();
        }
        let slots = (0..Hidden::block_bytes(version)).step_by(NONE.bytes as usize);
        slots.map(|offset| (offset, rows.clone().find(|row| row.v4_offset == Some(offset)).unwrap_or(&NONE))).collect()
    }
}
