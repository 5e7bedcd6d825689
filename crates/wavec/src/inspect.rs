//! Questions that need no compilation: which processors there are, and what a code object holds.

use wavec_codeobject::{Style, listing};
use wavec_isa::{Feature, Op, Target};

use crate::Error;

/// A processor that wavec compiles for.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Processor {
    /// As [`Options::mcpu`](crate::Options::mcpu) takes it.
    pub name: &'static str,
    /// Its wave sizes, the default first.
    pub wave_sizes: &'static [u32],
    /// The settings that its target id may have: `sramecc` and `xnack`.
    pub settings: Vec<&'static str>,
    /// `MFMA` or `WMMA`, if it has matrix instructions.
    pub matrix: Option<&'static str>,
    /// For a generic target, the processors that run its code. Otherwise empty.
    pub members: Vec<&'static str>,
}

/// Every processor, from the oldest family to the newest, and then the generic targets.
///
/// ```
/// assert!(wavec::processors().iter().any(|processor| processor.name == "gfx1100"));
/// ```
pub fn processors() -> Vec<Processor> {
    let describe = |target: Target| Processor {
        name: target.name(),
        wave_sizes: if target.has(Feature::Wave32) { &[32, 64] } else { &[64] },
        settings: [(Feature::Sramecc, "sramecc"), (Feature::Xnack, "xnack")]
            .into_iter()
            .filter_map(|(feature, name)| target.has(feature).then_some(name))
            .collect(),
        matrix: [(Op::v_mfma_f32_16x16x4_f32, "MFMA"), (Op::v_wmma_f32_16x16x16_f16, "WMMA")]
            .into_iter()
            .find_map(|(op, name)| target.supports(op).then_some(name)),
        members: target.members().map(Target::name).collect(),
    };
    Target::all().map(describe).collect()
}

/// The code, descriptors, data and metadata of any compiler's code object or relocatable object, as assembly text with
/// addresses and encodings.
///
/// An object records the wave size of its kernels only. Other functions are taken to have `wave_size`, or else that of
/// a kernel, or else the processor's default.
///
/// ```
/// let ir = "define amdgpu_kernel void @nothing() {\n ret void\n}";
/// let options = wavec::Options::new("gfx942");
/// let object = wavec::Compiler::new().compile(ir, &options)?.bytes;
/// assert!(wavec::disassemble(&object, None)?.contains("s_endpgm"));
/// # Ok::<(), wavec::Error>(())
/// ```
pub fn disassemble(object: &[u8], wave_size: Option<u32>) -> Result<String, Error> {
    listing(object, Style::Annotated, wave_size).map_err(Error::input)
}
