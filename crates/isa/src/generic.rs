//! The generic targets, such as `gfx11-generic`, whose code runs on every chip of a group.
//!
//! Such code may use only what all members have, and must avoid the bugs and hazards of each. So a generic target's row
//! is computed from its members' rows, at compile time. Its instructions are a column of the instruction table.
//!
//! Source of the groups and numbers: `AMDGPU.td` in LLVM, and the objects that `llc` 22 writes.

use crate::processor::{CHIPS, set};
use crate::{Family, Feature, Processor};

/// Where members differ, code must allow for these if any member has them.
const RESTRICTIONS: &[Feature] = &[
    Feature::CvtFp8Vop1Bug,
    Feature::D16LoadClobberBug,
    Feature::MadOverlapBug,
    Feature::PackedOpSelBug,
    Feature::RequiredExportPriority,
    Feature::TransUseHazard,
    Feature::TrapNopBug,
    Feature::UserSgprInit16Bug,
];

/// Where members differ, code must do without these.
const CAPABILITIES: &[Feature] = &[Feature::Fp8Fnuz, Feature::ScalarFloat, Feature::Sramecc];

pub(crate) static GENERICS: &[Processor] = {
    use Family::*;
    &[
        generic("gfx9-generic", Gfx9Generic, 0x51, [9, 0, 0], &[Gfx900, Gfx904, Gfx906]),
        generic("gfx9-4-generic", Gfx94Generic, 0x5f, [9, 4, 0], &[Gfx942, Gfx950]),
        generic("gfx10-3-generic", Gfx1030, 0x53, [10, 3, 0], &[Gfx1030]),
        generic("gfx11-generic", Gfx1100, 0x54, [11, 0, 3], &[Gfx1100, Gfx1150]),
        generic("gfx12-generic", Gfx1200, 0x59, [12, 0, 0], &[Gfx1200]),
    ]
};

/// `family` has the instructions that the chips of `member_families` share.
const fn generic(
    name: &'static str,
    family: Family,
    elf_machine: u8,
    version: [u8; 3],
    member_families: &'static [Family],
) -> Processor {
    let mut row = Processor {
        name,
        family,
        elf_machine,
        version,
        member_families,
        vgpr_file: u16::MAX,
        max_waves: u8::MAX,
        lds_size: u32::MAX,
        lds_granule: u32::MAX,
        features: 0,
    };
    let (mut in_all, mut in_any) = (u128::MAX, 0);
    let mut chips = CHIPS;
    while let [chip, rest @ ..] = chips {
        chips = rest;
        if !row.has_member(chip) {
            continue;
        }
        in_all &= chip.features;
        in_any |= chip.features;
        if chip.vgpr_file < row.vgpr_file {
            row.vgpr_file = chip.vgpr_file;
        }
        if chip.max_waves < row.max_waves {
            row.max_waves = chip.max_waves;
        }
        if chip.lds_size < row.lds_size {
            row.lds_size = chip.lds_size;
        }
        // A size that is counted in the smallest granules asks for enough on every member.
        if chip.lds_granule < row.lds_granule {
            row.lds_granule = chip.lds_granule;
        }
    }
    assert!(
        in_any & !in_all & !(set(RESTRICTIONS) | set(CAPABILITIES)) == 0,
        "a feature that only some members of a generic target have must be in RESTRICTIONS or CAPABILITIES"
    );
    row.features = in_all | in_any & set(RESTRICTIONS);
    row
}

impl Processor {
    pub const fn is_generic(&self) -> bool {
        !self.member_families.is_empty()
    }

    /// Whether this is a generic target whose code runs on `chip`.
    pub const fn has_member(&self, chip: &Processor) -> bool {
        let mut families = self.member_families;
        while let [family, rest @ ..] = families {
            if *family as u8 == chip.family as u8 {
                return !chip.is_generic();
            }
            families = rest;
        }
        false
    }
}
