//! Where a shader's arguments arrive and its results leave.

use wavec_base::{Error, Result};
use wavec_ir::{Attributes, ElementKind, Os, ParamFlags, Signature, Stage, Type};
use wavec_isa::{Feature, Reg, Target};

use crate::convention::{MAX_GRAPHICS_VGPRS, pieces};
use crate::platform::attribute_numbers;
use crate::{InputPlaces, Location, Passing, Place, Special, Specials};

const MAX_SGPRS: u16 = 44;
const PIXEL_INPUTS: usize = 16;
// Bits of [`PixelInputs`]: the interpolation weights, which are perspective or linear, and the position's w.
const PERSPECTIVE_WEIGHTS: u32 = 0xf;
const ALL_WEIGHTS: u32 = 0x7f;
const POSITION_W: u32 = 1 << 11;
/// Merged geometry and hull shaders get their wave offset among the hardware's first eight SGPRs.
const MERGED_WAVE_OFFSET: Reg = Reg::sgpr(5);

/// The masks of `SPI_PS_INPUT_ENA` and `SPI_PS_INPUT_ADDR`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PixelInputs {
    /// The hardware computes these.
    pub enabled: u32,
    /// These have VGPRs.
    pub allocated: u32,
}

#[derive(Clone, Debug)]
pub struct ShaderInputs {
    pub stage: Stage,
    pub pixel: PixelInputs,
    /// The SGPRs that the ABI adds before the arguments.
    pub user_sgprs: u32,
    /// The registers that arrive with a value, used or not.
    pub sgprs: u32,
    pub vgprs: u32,
}

impl ShaderInputs {
    /// `is_used` says whether the code reads a parameter.
    pub fn new(
        target: Target,
        os: Os,
        stage: Stage,
        signature: &Signature,
        attributes: &Attributes,
        needed: Specials,
        is_used: impl Fn(usize) -> bool,
    ) -> Result<(ShaderInputs, InputPlaces, Passing)> {
        let mut places = InputPlaces::default();
        let mut sgprs = 0;
        if os == Os::Mesa {
            sgprs = Special::ImplicitBufferPtr.ty().dwords() as u16;
            places.set(Special::ImplicitBufferPtr, Some(Place::whole(Reg::sgpr(0), sgprs as u8)));
        }
        let user_sgprs = sgprs.into();

        let in_reg = |param: usize| signature.params[param].flags.contains(ParamFlags::IN_REG);
        let (mut pixel, mut vgprs) = (PixelInputs::default(), 0);
        let mut absent = vec![false; signature.params.len()];
        if stage == Stage::Pixel {
            let [initial] = attribute_numbers(attributes, "InitialPSInputAddr")?;
            pixel.allocated = initial.unwrap_or(0);
            let inputs =
                (0..signature.params.len()).filter(|&it| !in_reg(it) && !signature.params[it].parts.is_empty());
            for (bit, param) in inputs.take(PIXEL_INPUTS).enumerate() {
                pixel.enabled |= u32::from(is_used(param)) << bit;
                pixel.allocated |= pixel.enabled;
                absent[param] = pixel.allocated >> bit & 1 == 0;
            }
            // The hardware hangs unless some pair of weights is on, and w needs a perspective pair.
            if pixel.allocated & ALL_WEIGHTS == 0 || pixel.allocated & (POSITION_W | PERSPECTIVE_WEIGHTS) == POSITION_W
            {
                (pixel.enabled, pixel.allocated, vgprs) = (pixel.enabled | 1, pixel.allocated | 1, 2);
            }
        }

        let mut passing = Passing::default();
        for part in pieces(&signature.parts) {
            passing.arguments.push(match part.param as usize {
                param if absent[param] => Location::Absent,
                param => Location::Reg(take(in_reg(param), &mut sgprs, &mut vgprs, "arguments")?),
            });
        }
        let (mut result_sgprs, mut result_vgprs) = (0, 0);
        for part in pieces(&signature.result_parts) {
            passing.results.push(take(!leaves_in_vgpr(part.ty), &mut result_sgprs, &mut result_vgprs, "results")?);
        }

        if !target.has(Feature::ArchitectedScratch) {
            let merged = matches!(stage, Stage::Geometry | Stage::Hull);
            let reg = if merged { MERGED_WAVE_OFFSET } else { Reg::sgpr(sgprs) };
            places.set(Special::WaveOffset, Some(Place::whole(reg, 1)));
        }
        if stage == Stage::Compute {
            for special in (needed | Specials::allowed_by(attributes)).iter() {
                places.set(special, special.architected_place(target).or(places.get(special)));
            }
        }
        Ok((ShaderInputs { stage, pixel, user_sgprs, sgprs: sgprs.into(), vgprs: vgprs.into() }, places, passing))
    }
}

/// Pairs of `bfloat` and halves of a `double` count as integers.
fn leaves_in_vgpr(ty: Type) -> bool {
    ty == Type::BF16 || ty.kind() == ElementKind::Float && ty.element_bits() <= 32
}

fn take(scalar: bool, sgprs: &mut u16, vgprs: &mut u16, what: &str) -> Result<Reg> {
    let (next, first, max, bank) =
        if scalar { (sgprs, Reg::sgpr(0), MAX_SGPRS, "SGPRs") } else { (vgprs, Reg::V0, MAX_GRAPHICS_VGPRS, "VGPRs") };
    if *next == max {
        return Err(Error::new(format!("a shader's {what} must fit in {max} {bank}")));
    }
    *next += 1;
    Ok(first.plus(*next - 1))
}
