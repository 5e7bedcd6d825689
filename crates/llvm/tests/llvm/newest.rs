//! The IR of LLVM 23 and 24.

use wavec_ir::Os;
use wavec_llvm::{Triple, parse};

use crate::{assert_holds, read};

const TEXT: &str = include_str!("newest.ll");
const BITCODE: &[u8] = include_bytes!("newest.bc");

fn bits(constant: &str) -> Option<u128> {
    let module = parse(&format!("@v = global {constant}")).ok()?;
    let data = &module.symbols.iter().next()?.variable()?.init.as_ref()?.data;
    Some(data.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte)))
}

#[test]
fn float_literals_have_the_bits_that_llvm_gives_them() {
    for (constant, expected) in [
        ("float f0x3E0293EE", 0x3e02_93ee),
        ("float 0.1", 0x3dcc_cccd),
        ("float 0x1.8p+1", 0x4040_0000),
        ("float -0x1.0p-149", 0x8000_0001),
        ("float +qnan", 0x7fc0_0000),
        ("float -nan(0x1)", 0xffc0_0001),
        ("float +snan(0x200000)", 0x7fa0_0000),
        ("double -inf", 0xfff0 << 48),
        ("half 9.997550e-02", 0x2e66),
        ("half f0x7E01", 0x7e01),
        ("bfloat +inf", 0x7f80),
        // Each is just above a tie, onto which rounding to a `double` first would put it.
        ("float 1.00000005960464477539062500001", 0x3f80_0001),
        ("half 1.00048828125000000000000000001", 0x3c01),
        ("bfloat 1.00390625000000000000000000001", 0x3f81),
        ("fp128 1.5", 0x3fff_8000 << 96),
        ("fp128 0xL00000000000000013FFF000000000000", 0x3fff << 112 | 1),
    ] {
        assert_eq!(bits(constant), Some(expected), "{constant}");
    }
    for constant in ["float f0x3C00", "float inf", "float +snan(0x0)", "half +nan(0x200)", "float +nan(0x1"] {
        assert_eq!(bits(constant), None, "{constant}");
    }
}

#[test]
fn a_triple_names_a_processor_or_a_family() {
    for (architecture, processor) in [
        ("amdgpu", None),
        ("amdgpu9.0a", Some("gfx90a")),
        ("amdgpu12.01", Some("gfx1201")),
        ("amdgpu11", Some("gfx11-generic")),
        ("amdgpu10.3", Some("gfx10-3-generic")),
        ("amdgpu9.5", Some("gfx9-4-generic")),
    ] {
        let triple = Triple::parse(&format!("{architecture}-amd-amdhsa"), Default::default());
        assert_eq!(triple, Ok(Some(Triple { os: Os::Hsa, processor: processor.map(String::from) })));
    }
    assert_holds(&read("target triple = \"amdgpux-amd-amdhsa\"").unwrap_err(), "amdgpux");
}

#[test]
fn new_attributes_and_flags_are_kept() {
    let module = parse(TEXT).unwrap();
    assert_eq!((&*module.processors[0].0, &*module.features[0]), ("gfx942", "+xnack"));
    let modes = module.symbols.iter().filter_map(|data| data.function()).map(|info| {
        [info.attributes.other_denormals, info.attributes.f32_denormals]
            .map(|mode| (mode.flush_outputs, mode.flush_inputs, mode.dynamic))
    });
    let expected = [[(false, true, true), (false, true, false)], [(false, false, false), (true, true, false)]];
    assert_eq!(modes.collect::<Vec<_>>(), expected);
    assert_holds(&read(TEXT).unwrap(), "ignore_denormal_mode");
    let cast =
        "define ptr @f(ptr addrspace(3) %p) { %q = addrspacecast nonnull ptr addrspace(3) %p to ptr ret ptr %q }";
    assert_holds(&read(cast).unwrap(), "addrspacecast non_null");
}

#[test]
fn bitcode_gives_what_its_text_gives() {
    assert_eq!(read(BITCODE).unwrap(), read(TEXT).unwrap());
}

#[test]
fn what_a_later_release_adds_is_refused_by_its_number() {
    // Flipping each of these bits of the file makes one number larger than any that LLVM 24 writes.
    for (bit, named) in [
        (612, "constant record 65 is unknown"),
        (744, "instruction record 2060"),
        (1600, "type record 802 is unknown"),
        (2380, "attribute 111 is unknown"),
        (19341, "atomic operation 65 is unknown"),
    ] {
        let mut bytes = BITCODE.to_vec();
        bytes[bit / 8] ^= 1 << (bit % 8);
        assert_holds(&read(bytes).unwrap_err(), named);
    }
}
