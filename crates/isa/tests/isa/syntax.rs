//! Assembly as people write it in inline assembly.

use wavec_isa::{Operand, Reg, Target, check, parse};

/// The line as we print it, with `$0` as v7 and `$1` as 16.
fn reprint(processor: &str, line: &str) -> Result<String, String> {
    let target = Target::parse(processor).unwrap();
    let mut operands = |number: usize| Ok([Operand::Reg(Reg::vgpr(7), 1), Operand::Const(16)][number]);
    let inst = parse(target, line, &mut operands).map_err(|error| error.to_string())?.ok_or("blank")?;
    check(target, &inst).map_err(|error| error.to_string())?;
    Ok(inst.display(target).to_string())
}

#[test]
fn loose_spellings_are_understood() {
    for (processor, line, printed) in [
        ("gfx942", "v_add_f32 $0, -${0}, abs(1.0) ; sum", "v_add_f32_e64 v7, -v7, |1.0|"),
        ("gfx1100", "ds_read_b32 $0, v1 offset:$1", "ds_load_b32 v7, v1 offset:16"),
        ("gfx1100", "S_WAITCNT vmcnt(0) & lgkmcnt(3)", "s_waitcnt vmcnt(0) lgkmcnt(3)"),
        (
            "gfx900",
            "v_mov_b32 v0, v1 row_shr:1 bound_ctrl:0",
            "v_mov_b32_dpp v0, v1 row_shr:1 row_mask:0xf bank_mask:0xf bound_ctrl:1",
        ),
        ("gfx900", "s_load_dword s0, s[2:3]", "s_load_dword s0, s[2:3], 0x0"),
        ("gfx900", "ds_swizzle_b32 v0, v1 offset:swizzle(SWAP,16)", "ds_swizzle_b32 v0, v1 offset:16415"),
        ("gfx1030", "v_mul_f16 v0, 1.5, v1", "v_mul_f16_e64 v0, 0x3e00, v1"),
        ("gfx1201", "s_getreg_b32 s0, hwreg(HW_REG_MODE, 4, 2)", "s_getreg_b32 s0, hwreg(HW_REG_MODE, 4, 2)"),
    ] {
        assert_eq!(reprint(processor, line).as_deref(), Ok(printed));
    }
}

#[test]
fn mistakes_are_named() {
    for (processor, line, message) in [
        ("gfx900", "v_frob v0", "gfx900 has no instruction v_frob"),
        ("gfx900", "v_add_f32 v0, s1, s2", "more than 1 scalar values"),
        ("gfx900", "v_fma_f32 v0, v1, v2, 3.5", "takes no literal"),
        ("gfx942", "global_load_dwordx2 v[1:2], v[4:5], off", "multiple of 2"),
        ("gfx1100", "s_mov_b64 s0, 0", "must have 2 dwords"),
        ("gfx1100", "buffer_load_b32 v0, off, s[0:3], 0 offset:4096", "out of range"),
        ("gfx1100", "v_mov_b32 v0, v1 row_bcast:15", "DPP control"),
        ("gfx1100", "s_branch top", "labels"),
    ] {
        let error = reprint(processor, line).unwrap_err();
        assert!(error.contains(message), "{line}: {error}");
    }
}
