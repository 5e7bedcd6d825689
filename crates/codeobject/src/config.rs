//! The `.AMDGPU.config` section, which tells a driver outside HSA what to write to which hardware register.

use wavec_abi::{FunctionAbi, Platform, Role, Usage};
use wavec_ir::{Attributes, Stage};
use wavec_isa::Generation;

use crate::Descriptor;

const COMPUTE_PGM_RSRC1: u32 = 0xb848;
const COMPUTE_PGM_RSRC2: u32 = 0xb84c;
const COMPUTE_TMPRING_SIZE: u32 = 0xb860;
const SPI_TMPRING_SIZE: u32 = 0x286e8;
const SPI_SHADER_PGM_RSRC2_PS: u32 = 0xb02c;
const SPI_PS_INPUT_ENA: u32 = 0x286cc;
const SPI_PS_INPUT_ADDR: u32 = 0x286d0;
/// Where both `TMPRING_SIZE` registers hold a wave's scratch, and `RSRC2_PS` its extra LDS.
const WAVESIZE_SHIFT: u32 = 12;
const EXTRA_LDS_SIZE_SHIFT: u32 = 8;
/// These two keys are not registers, but counts for the driver's statistics.
const SPILLED_SGPRS: u32 = 4;
const SPILLED_VGPRS: u32 = 8;

fn rsrc1_register(stage: Stage) -> u32 {
    match stage {
        Stage::Compute => COMPUTE_PGM_RSRC1,
        Stage::Pixel => 0xb028,
        Stage::Vertex => 0xb128,
        Stage::Geometry => 0xb228,
        Stage::Export => 0xb328,
        Stage::Hull => 0xb428,
        Stage::Local => 0xb528,
    }
}

/// One function's pairs of register and value.
pub fn config_pairs(
    platform: Platform,
    function: &FunctionAbi,
    attributes: &Attributes,
    usage: &Usage,
) -> Vec<(u32, u32)> {
    let target = function.target;
    let scratch = (usage.scratch_blocks(target) as u32) << WAVESIZE_SHIFT;
    let mut pairs = match &function.role {
        Role::Shader(shader) if shader.stage != Stage::Compute => {
            let rsrc1 = Descriptor::with_register_counts(target, usage).rsrc1;
            let mut pairs = vec![(rsrc1_register(shader.stage), rsrc1), (SPI_TMPRING_SIZE, scratch)];
            if shader.stage == Stage::Pixel {
                let lds_unit = if target.generation() >= Generation::Gfx11 { 1024 } else { 512 };
                pairs.push((SPI_SHADER_PGM_RSRC2_PS, function.lds_bytes.div_ceil(lds_unit) << EXTRA_LDS_SIZE_SHIFT));
                pairs.extend([(SPI_PS_INPUT_ENA, shader.pixel.enabled), (SPI_PS_INPUT_ADDR, shader.pixel.allocated)]);
            }
            pairs
        }
        // No driver launches a function, so its values are 0.
        Role::Callable if function.convention == wavec_ir::Convention::Gfx => {
            vec![(COMPUTE_PGM_RSRC1, 0), (SPI_TMPRING_SIZE, 0)]
        }
        Role::Callable => vec![(COMPUTE_PGM_RSRC1, 0), (COMPUTE_PGM_RSRC2, 0), (COMPUTE_TMPRING_SIZE, 0)],
        Role::Kernel { .. } | Role::Shader(_) => {
            let Descriptor { rsrc1, rsrc2, .. } = Descriptor::new(platform, function, attributes, usage, 0);
            vec![(COMPUTE_PGM_RSRC1, rsrc1), (COMPUTE_PGM_RSRC2, rsrc2), (COMPUTE_TMPRING_SIZE, scratch)]
        }
    };
    pairs.extend([(SPILLED_SGPRS, usage.spilled_sgprs), (SPILLED_VGPRS, usage.spilled_vgprs)]);
    pairs
}

/// Cuts the section into each function's pairs.
pub fn config_lists(section: &[u8]) -> Vec<Vec<(u32, u32)>> {
    let pair = |bytes: &[u8; 8]| (u64::from_le_bytes(*bytes) as u32, (u64::from_le_bytes(*bytes) >> 32) as u32);
    let pairs: Vec<(u32, u32)> = section.as_chunks().0.iter().map(pair).collect();
    pairs.split_inclusive(|&(register, _)| register == SPILLED_VGPRS).map(<[_]>::to_vec).collect()
}
