//! The kernel descriptor, which tells the hardware how to start a wave.
//!
//! Source: "Kernel Descriptor" in LLVM's AMDGPUUsage. The methods follow its field names.

#[derive(Clone, Copy, Debug, Default)]
pub struct Descriptor {
    pub lds_size: u32,
    /// Bytes for each lane.
    pub scratch_size: u32,
    pub rsrc1: u32,
    pub rsrc2: u32,
    pub rsrc3: u32,
    pub properties: u16,
    pub kernarg_preload: u16,
}

/// A bit of `kernel_code_properties`, by its position. The first seven each enable some user SGPRs.
#[derive(Clone, Copy, Debug)]
pub enum Property {
    PrivateSegmentBuffer = 0,
    DispatchPtr = 1,
    QueuePtr = 2,
    KernargSegmentPtr = 3,
    DispatchId = 4,
    FlatScratchInit = 5,
    PrivateSegmentSize = 6,
    Wave32 = 10,
    UsesDynamicStack = 11,
}

fn field(register: u32, first_bit: u32, bits: u32) -> u32 {
    register >> first_bit & ((1 << bits) - 1)
}

impl Descriptor {
    pub fn has(&self, property: Property) -> bool {
        self.properties >> property as u32 & 1 != 0
    }

    pub fn vgpr_granules(&self) -> usize {
        field(self.rsrc1, 0, 6) as usize + 1
    }

    pub fn sgpr_count(&self) -> usize {
        8 * (field(self.rsrc1, 6, 4) as usize + 1)
    }

    /// The rounding and denormal modes, as in the low byte of the MODE register.
    pub fn float_mode(&self) -> u32 {
        field(self.rsrc1, 12, 8)
    }

    pub fn enables_dx10_clamp(&self) -> bool {
        field(self.rsrc1, 21, 1) != 0
    }

    pub fn enables_ieee_mode(&self) -> bool {
        field(self.rsrc1, 23, 1) != 0
    }

    pub fn is_wgp_mode(&self) -> bool {
        field(self.rsrc1, 29, 1) != 0
    }

    pub fn enables_scratch(&self) -> bool {
        field(self.rsrc2, 0, 1) != 0
    }

    pub fn user_sgpr_count(&self) -> usize {
        field(self.rsrc2, 1, 5) as usize
    }

    /// For x, y and z.
    pub fn enables_workgroup_ids(&self) -> [bool; 3] {
        [7, 8, 9].map(|bit| field(self.rsrc2, bit, 1) != 0)
    }

    pub fn enables_workgroup_info(&self) -> bool {
        field(self.rsrc2, 10, 1) != 0
    }

    /// How many of x, y and z a work-item gets.
    pub fn work_item_id_count(&self) -> usize {
        field(self.rsrc2, 11, 2).min(2) as usize + 1
    }

    pub fn lds_granules(&self) -> u32 {
        field(self.rsrc2, 15, 9)
    }

    /// The VGPR at which the AGPRs start.
    pub fn accum_offset(&self) -> usize {
        4 * (field(self.rsrc3, 0, 6) as usize + 1)
    }

    /// The dwords of the kernarg segment that are preloaded into SGPRs.
    pub fn preloaded_dwords(&self) -> std::ops::Range<usize> {
        let (count, first) = (usize::from(self.kernarg_preload & 0x7f), usize::from(self.kernarg_preload >> 7));
        first..first + count
    }
}
