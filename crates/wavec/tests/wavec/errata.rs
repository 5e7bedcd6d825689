//! Code that an instruction's definition allows, but that a chip gets wrong.

use wavec::{Compiler, OutputKind};

use crate::harness::{check, options};

/// The lines of a module's assembly that start with one of `mnemonics`.
fn lines_with(mnemonics: &[&str], ir: &str, processor: &str) -> Vec<String> {
    let mut options = options(processor);
    options.output = OutputKind::Assembly;
    let text = String::from_utf8(Compiler::new().compile(ir, &options).unwrap().bytes).unwrap();
    let lines = text.lines().map(str::trim);
    lines.filter(|line| mnemonics.iter().any(|start| line.starts_with(start))).map(String::from).collect()
}

#[test]
fn no_shift_takes_its_amount_from_the_last_vgpr_on_cdna() {
    let kernel = r#"define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
                      %x = load i64, ptr addrspace(1) %in
                      %amount = call i32 asm "v_mov_b32 $0, 5", "={v7}"()
                      %wide = zext i32 %amount to i64
                      %shifted = shl i64 %x, %wide
                      store i64 %shifted, ptr addrspace(1) %out
                      ret void
                    }"#;
    for (processor, reads_v7) in [("gfx906", true), ("gfx90a", false), ("gfx942", false), ("gfx950", false)] {
        let shifts = lines_with(&["v_lshlrev_b64"], kernel, processor);
        assert_eq!(shifts[0].contains("v7,"), reads_v7, "on {processor}: {shifts:?}");
        check(&[processor], kernel, 1, &[0x1234_5678_9abc_u64], &[0x1234_5678_9abc_u64 << 5]);
    }
}

/// The exports of a function, and what surrounds them for the sake of priority.
fn priorities(convention: &str, body: &str, processor: &str) -> String {
    let export = "call void @llvm.amdgcn.exp.f32(i32 0, i32 15, float %x, float %x, float %x, float %x, i1 0, i1 1)";
    let ir = format!(
        "target triple = \"amdgcn-mesa-mesa3d\"
         declare amdgpu_gfx void @outside()
         define {convention} void @main(float %x) {{
           {}
           ret void
         }}",
        body.replace("export", export)
    );
    let lines = lines_with(&["exp", "s_setprio", "s_nop", "s_waitcnt_expcnt"], &ir, processor);
    let short = |line: &String| if line.starts_with("exp") { "exp".into() } else { line.replace(" null, 0x0", "") };
    lines.iter().map(short).collect::<Vec<String>>().join("; ")
}

#[test]
fn exports_set_their_priority_on_gfx115x() {
    let last = "exp; s_setprio 0; s_nop 0; s_nop 0";
    let earlier = "exp; s_setprio 0; s_waitcnt_expcnt; s_nop 0; s_nop 0; s_setprio 2";
    let lowers = "call void @llvm.amdgcn.s.setprio(i16 1)";
    for processor in ["gfx1150", "gfx1151", "gfx1152", "gfx1153", "gfx11-generic"] {
        assert_eq!(priorities("amdgpu_ps", "export\nexport", processor), format!("s_setprio 2; exp; {last}"));
        assert_eq!(
            priorities("amdgpu_vs", &format!("export\n{lowers}\nexport"), processor),
            format!("s_setprio 2; {earlier}; s_setprio 3; {last}")
        );
        assert_eq!(priorities("amdgpu_gfx", "export", processor), earlier);
        assert_eq!(priorities("amdgpu_ps", "call amdgpu_gfx void @outside()", processor), "s_setprio 2");
        assert_eq!(priorities("amdgpu_ps", "", processor), "");
        assert_eq!(priorities("amdgpu_cs", lowers, processor), "s_setprio 1");
    }
    for processor in ["gfx1100", "gfx1201"] {
        assert_eq!(priorities("amdgpu_ps", &format!("{lowers}\nexport"), processor), "s_setprio 1; exp");
    }
}
