//! How many waves fit on a SIMD, and how many registers each may have.

use crate::{Feature, Generation, Target};

/// On gfx9, the most SGPRs (VCC and other extras included) that leave room for 10, 9 and 8 waves.
const SGPR_STEPS: [(u32, u32); 3] = [(10, 80), (9, 88), (8, 100)];

/// What a kernel takes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    /// AGPRs included.
    pub vgprs: u32,
    /// VCC and other extras included.
    pub sgprs: u32,
    pub lds_bytes: u32,
    pub workgroup_size: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    /// The SIMD has no more wave slots.
    Hardware,
    Vgprs,
    Sgprs,
    Lds,
    WorkgroupSize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Occupancy {
    /// Waves per SIMD.
    pub waves: u32,
    pub limit: Limit,
}

impl Target {
    /// Wave slots in one SIMD.
    pub fn max_waves(self) -> u32 {
        self.processor().max_waves.into()
    }

    /// Vector registers in one SIMD, at this wave size.
    pub fn vgpr_file(self) -> u32 {
        u32::from(self.processor().vgpr_file) * 64 / self.wave_size()
    }

    /// The unit in which vector registers are allocated.
    pub fn vgpr_granule(self) -> u32 {
        self.vgpr_file() / 64
    }

    fn spans_two_cus(self) -> bool {
        self.has(Feature::WorkgroupProcessors) && !self.cu_mode
    }

    /// The SIMDs that one workgroup's waves are spread over.
    fn simds(self) -> u32 {
        if self.has(Feature::WorkgroupProcessors) && self.cu_mode { 2 } else { 4 }
    }

    pub fn waves_for_vgprs(self, vgprs: u32) -> u32 {
        (self.vgpr_file() / vgprs.max(1).next_multiple_of(self.vgpr_granule())).clamp(1, self.max_waves())
    }

    pub fn waves_for_sgprs(self, sgprs: u32) -> u32 {
        if self.generation() != Generation::Gfx9 {
            return self.max_waves();
        }
        SGPR_STEPS.iter().find(|&&(_, max)| sgprs <= max).map_or(7, |&(waves, _)| waves).min(self.max_waves())
    }

    /// Waves per SIMD, as far as LDS, barriers and whole workgroups allow.
    pub fn waves_for_workgroup(self, workgroup_size: u32, lds_bytes: u32) -> u32 {
        let cus = 1 + u32::from(self.spans_two_cus());
        let group_waves = workgroup_size.max(1).div_ceil(self.wave_size());
        let slots = self.max_waves() * self.simds();
        let barriers = if group_waves == 1 { slots } else { 16 * cus };
        let by_lds = self.lds_size() * cus / lds_bytes.clamp(1, 1 << 30).next_multiple_of(self.lds_granule());
        let groups = (slots / group_waves).min(barriers).min(by_lds).max(1);
        (groups * group_waves).div_ceil(self.simds()).min(self.max_waves())
    }

    /// The waves that each SIMD must hold for one workgroup to run at all.
    pub fn min_waves(self, workgroup_size: u32) -> u32 {
        workgroup_size.max(1).div_ceil(self.wave_size()).div_ceil(self.simds())
    }

    /// The most vector registers, AGPRs included, that leave room for `waves` waves.
    pub fn max_vgprs(self, waves: u32) -> u32 {
        let share = self.vgpr_file() / waves.clamp(1, self.max_waves());
        (share - share % self.vgpr_granule()).min(self.addressable_vgprs())
    }

    /// The most SGPRs, VCC and other extras included, that leave room for `waves` waves.
    pub fn max_sgprs(self, waves: u32) -> u32 {
        let steps: &[_] = if self.generation() == Generation::Gfx9 { &SGPR_STEPS } else { &[] };
        let waves = waves.min(self.max_waves());
        steps.iter().find(|&&(step, _)| waves >= step).map_or(108, |&(_, max)| max)
    }

    pub fn occupancy(self, usage: Usage) -> Occupancy {
        let bounds = [
            (self.max_waves(), Limit::Hardware),
            (self.waves_for_workgroup(usage.workgroup_size, 0), Limit::WorkgroupSize),
            (self.waves_for_workgroup(usage.workgroup_size, usage.lds_bytes), Limit::Lds),
            (self.waves_for_vgprs(usage.vgprs), Limit::Vgprs),
            (self.waves_for_sgprs(usage.sgprs), Limit::Sgprs),
        ];
        let (waves, limit) = bounds.into_iter().min_by_key(|&(waves, _)| waves).expect("there are bounds");
        Occupancy { waves, limit }
    }
}
