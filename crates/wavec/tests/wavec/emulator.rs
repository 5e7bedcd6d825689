//! The emulator's loader, on whole code objects and on broken ones.

use wavec::emulator::{Argument, CodeObject, Error, Place};
use wavec::{Compiler, OutputKind};

use crate::harness::{buffer, compile, launch, options, value};

const COUNTER: &str = r#"
    @count = protected addrspace(1) global i32 40
    @where = protected addrspace(1) externally_initialized global ptr addrspace(1) @count
    define amdgpu_kernel void @next(ptr addrspace(1) %out) !dbg !3 {
      %at = load volatile ptr addrspace(1), ptr addrspace(1) @where, !dbg !4
      %old = atomicrmw add ptr addrspace(1) %at, i32 1 monotonic, !dbg !4
      store i32 %old, ptr addrspace(1) %out, !dbg !5
      ret void, !dbg !5
    }
    !llvm.dbg.cu = !{!1}
    !llvm.module.flags = !{!0}
    !0 = !{i32 2, !"Debug Info Version", i32 3}
    !1 = distinct !DICompileUnit(language: DW_LANG_C99, file: !2, emissionKind: LineTablesOnly)
    !2 = !DIFile(filename: "next.c", directory: "")
    !3 = distinct !DISubprogram(name: "next", file: !2, line: 1, spFlags: DISPFlagDefinition, unit: !1)
    !4 = !DILocation(line: 2, scope: !3)
    !5 = !DILocation(line: 7, scope: !3)"#;

fn both_kinds() -> [Vec<u8>; 2] {
    [OutputKind::default(), OutputKind::Relocatable].map(|kind| {
        let mut options = options("gfx1100");
        options.output = kind;
        Compiler::new().compile(COUNTER, &options).unwrap().bytes
    })
}

#[test]
fn globals_are_relocated_and_start_afresh_in_each_launch() {
    for file in both_kinds() {
        let code = CodeObject::load(&file).unwrap();
        for _ in 0..2 {
            let mut out = [0u32];
            code.run(&launch(3, 1), &mut [buffer(&mut out)]).unwrap();
            assert_eq!(out, [42]);
        }
    }
}

#[test]
fn a_fault_names_its_source_line() {
    for file in both_kinds() {
        let Err(Error::Fault(fault)) = CodeObject::load(&file).unwrap().run(&launch(1, 1), &mut [Argument::null()])
        else {
            panic!("a store through null must fault");
        };
        assert_eq!(fault.source, Some(("next.c".into(), 7)));
    }
}

#[test]
fn a_cut_off_object_is_refused() {
    for file in both_kinds() {
        for length in (0..file.len()).step_by(37) {
            assert!(matches!(CodeObject::load(&file[..length]), Err(Error::Object(_))), "{length} bytes");
        }
    }
}

#[test]
fn a_damaged_object_never_panics() {
    for mut file in both_kinds() {
        let mut failures = 0;
        for at in (0..file.len()).step_by(3) {
            let change = [0x01, 0x80, 0xff, 0x10][at % 4];
            file[at] ^= change;
            let mut launch = launch(1, 1);
            launch.instruction_limit = 100;
            failures += usize::from(
                CodeObject::load(&file).and_then(|code| code.run(&launch, &mut [buffer(&mut [0u32])])).is_err(),
            );
            file[at] ^= change;
        }
        assert!(failures > 50, "only {failures} changes were noticed");
    }
}

#[test]
fn a_shader_takes_registers_and_leaves_results_and_exports() {
    let ir = r#"
        target triple = "amdgcn-mesa-mesa3d"
        define amdgpu_vs float @main(float inreg %scale, float %x) {
          %scaled = fmul float %x, %scale
          call void @llvm.amdgcn.exp.f32(i32 12, i32 1, float %x, float poison, float poison, float poison, i1 true, i1 false)
          ret float %scaled
        }
        declare void @llvm.amdgcn.exp.f32(i32, i32, float, float, float, float, i1, i1)"#;
    let inputs = &mut [value(0.5f32).at(Place::Sgpr(2)), value([2f32, 6.0]).at(Place::Vgpr(0))];
    let results = compile(ir, &options("gfx1030")).run(&launch(1, 2), inputs).shader.unwrap();
    let bits = |numbers: [f32; 2]| numbers.map(|number| Some(number.to_bits()));
    assert_eq!(results.vgprs[0], bits([1.0, 3.0]));
    let export = &results.exports[0];
    assert_eq!((export.target.as_str(), export.done, &export.channels[0][..]), ("pos0", true, &bits([2.0, 6.0])[..]));
    assert_eq!(results.config[0].0, 0xb128);
}
