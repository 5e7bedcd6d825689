//! One object for a group of processors.

use wavec::emulator::CodeObject;
use wavec::{Compiler, Options};

use crate::harness::{GENERIC, check, options};

const EMPTY: &str = "define amdgpu_kernel void @k() {\n ret void\n}";

fn object(ir: &str, options: &Options) -> Result<Vec<u8>, String> {
    Compiler::new().compile(ir, options).map(|output| output.bytes).map_err(|error| error.to_string())
}

/// A kernel that computes `%y` from the 32 bits of `%x`.
fn kernel(body: &str) -> String {
    format!(
        "@lds = internal addrspace(3) global [128 x i16] poison
        define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {{
          %id = call i32 @llvm.amdgcn.workitem.id.x()
          %from = getelementptr i32, ptr addrspace(1) %in, i32 %id
          %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
          %x = load i32, ptr addrspace(1) %from
          {body}
          store i32 %y, ptr addrspace(1) %to
          ret void
        }}"
    )
}

#[test]
fn the_header_has_llvms_flags() {
    for (processor, flags) in [
        ("gfx9-generic", 0x100_0151),
        ("gfx9-4-generic:sramecc+:xnack-", 0x100_0e5f),
        ("gfx10-3-generic", 0x100_0053),
        ("gfx11-generic", 0x100_0054),
        ("gfx12-generic", 0x100_0059_u32),
    ] {
        let bytes = object(EMPTY, &Options::new(processor)).unwrap();
        assert_eq!(bytes[48..52], flags.to_le_bytes(), "{processor}");
        assert!(wavec::disassemble(&bytes, None).unwrap().contains(&format!("amdhsa--{processor}\"")));
    }
}

#[test]
fn old_code_object_versions_are_refused() {
    let flagged =
        format!("{EMPTY}\n!llvm.module.flags = !{{!0}}\n!0 = !{{i32 1, !\"amdhsa_code_object_version\", i32 500}}");
    for processor in GENERIC {
        let mut old = options(processor);
        old.code_object_version = Some(4);
        for error in [object(EMPTY, &old).unwrap_err(), object(&flagged, &options(processor)).unwrap_err()] {
            assert!(error.contains(&format!("{processor} needs code object version 6")), "{error}");
        }
    }
}

#[test]
fn what_only_some_members_have_is_refused() {
    for (member, generic, body) in [
        ("gfx906", "gfx9-generic", "%y = call i32 @llvm.amdgcn.sdot4(i32 %x, i32 %x, i32 0, i1 false)"),
        // Both members have this, but for different formats.
        (
            "gfx942",
            "gfx9-4-generic",
            "%f = call float @llvm.amdgcn.cvt.f32.fp8(i32 %x, i32 0)\n%y = bitcast float %f to i32",
        ),
        ("gfx950", "gfx9-4-generic", "%y = call i32 @llvm.amdgcn.prng.b32(i32 %x)"),
    ] {
        object(&kernel(body), &options(member)).unwrap();
        let error = object(&kernel(body), &options(generic)).unwrap_err();
        assert!(error.contains(&format!("is not supported on {generic}")), "{error}");
    }
}

/// gfx906 with SRAM ECC loses the other half in a `d16` load, so gfx900's use of one must not carry over.
#[test]
fn halves_from_lds_are_joined_on_every_member() {
    let body = "%first = getelementptr i16, ptr addrspace(3) @lds, i32 %id
        %second = getelementptr i16, ptr addrspace(3) %first, i32 64
        %low = trunc i32 %x to i16
        %high = add i16 %low, 1
        store i16 %low, ptr addrspace(3) %first
        store i16 %high, ptr addrspace(3) %second
        fence syncscope(\"workgroup\") seq_cst
        %a = load i16, ptr addrspace(3) %first
        %b = load i16, ptr addrspace(3) %second
        %half = insertelement <2 x i16> poison, i16 %a, i32 0
        %both = insertelement <2 x i16> %half, i16 %b, i32 1
        %y = bitcast <2 x i16> %both to i32";
    check(GENERIC, &kernel(body), 2, &[5, 0x100], &[0x6_0005, 0x101_0100]);
}

/// The transcendental result is a hazard on gfx110x, gfx942 and gfx950, and the product an erratum on gfx110x.
#[test]
fn each_members_hazards_are_fixed() {
    let body = "%f = uitofp i32 %x to float
        %root = call float @llvm.amdgcn.sqrt.f32(float %f)
        %whole = fptoui float %root to i32
        %wide = zext i32 %whole to i64
        %product = mul i64 %wide, 3000000000
        %sum = add i64 %product, 4294967296
        %top = lshr i64 %sum, 32
        %y = trunc i64 %top to i32";
    check(GENERIC, &kernel(body), 2, &[16, 4096], &[3, 45]);
}

#[test]
fn the_emulator_runs_code_only_where_a_runtime_would() {
    let load = |built_for: &str, chip: &str| {
        let bytes = object(EMPTY, &Options::new(built_for)).unwrap();
        CodeObject::load_on(&bytes, chip).map(|code| code.processor().to_owned()).map_err(|error| error.to_string())
    };
    for (built_for, chip) in
        [("gfx11-generic", "gfx1153"), ("gfx9-generic", "gfx906:sramecc-"), ("gfx942", "gfx942:xnack+")]
    {
        assert_eq!(load(built_for, chip).as_deref(), Ok(built_for));
    }
    for (built_for, chip, message) in [
        ("gfx9-generic", "gfx90a", "runs on gfx900, gfx902, gfx904, gfx906, gfx909, gfx90c"),
        ("gfx1100", "gfx1101", "code for gfx1100 does not run on gfx1101"),
        ("gfx1100", "gfx11-generic", "does not run on"),
        ("gfx9-4-generic:xnack-", "gfx950:xnack+", "does not run on gfx950:xnack+"),
    ] {
        let error = load(built_for, chip).unwrap_err();
        assert!(error.contains(message), "{error}");
    }
}
