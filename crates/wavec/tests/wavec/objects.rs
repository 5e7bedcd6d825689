//! Whole objects: variables, linking and line tables.

use wavec::emulator::CodeObject;
use wavec::{Compiler, OutputKind};

use crate::harness::{Code, buffer, launch, options};
use crate::oracle::{link, tool};

fn object(ir: &str, kind: OutputKind) -> Vec<u8> {
    let mut options = options("gfx1100");
    options.output = kind;
    Compiler::new().compile(ir, &options).unwrap_or_else(|error| panic!("{error:#}")).bytes
}

#[test]
fn variables_and_the_pointers_in_them_hold_whoever_links() {
    let ir = "@numbers = addrspace(4) constant [3 x i32] [i32 1, i32 20, i32 300]
              @counter = addrspace(1) global i32 4000
              @zeroes = hidden addrspace(1) global [100000 x i32] zeroinitializer
              @second = addrspace(1) global ptr addrspace(4) getelementptr (i32, ptr addrspace(4) @numbers, i32 1)
              @absent = extern_weak addrspace(1) global i32
              define amdgpu_kernel void @k(ptr addrspace(1) %out) {
                %pointer = load ptr addrspace(4), ptr addrspace(1) @second
                %a = load i32, ptr addrspace(4) %pointer
                %b = load i32, ptr addrspace(1) @counter
                %c = load i32, ptr addrspace(1) getelementptr (i32, ptr addrspace(1) @zeroes, i32 99999)
                %is.null = icmp eq ptr addrspace(1) @absent, null
                %d = zext i1 %is.null to i32
                %ab = add i32 %a, %b
                %cd = add i32 %c, %d
                %sum = add i32 %ab, %cd
                store i32 %sum, ptr addrspace(1) %out
                ret void
              }";
    let own = object(ir, OutputKind::CodeObject);
    assert!(own.len() < 10_000, "zeroes take no room in the file");
    for linked in [own].into_iter().chain(link("-shared", &[&object(ir, OutputKind::Relocatable)])) {
        let mut out = [0];
        Code { object: CodeObject::load(&linked).unwrap(), processor: "gfx1100".into() }
            .run(&launch(1, 1), &mut [buffer(&mut out)]);
        assert_eq!(out, [4021]);
    }
}

#[test]
fn an_empty_module_gives_an_object_with_no_kernels() {
    for kind in [OutputKind::CodeObject, OutputKind::Relocatable] {
        let description = wavec::abi::Description::of_code_object(&object("", kind)).unwrap();
        assert_eq!((&*description.target, description.kernels.len()), ("gfx1100", 0));
    }
}

#[test]
fn debug_information_becomes_a_line_table() {
    let ir = "define amdgpu_kernel void @k(ptr addrspace(1) %out) !dbg !3 {
                store volatile i32 1, ptr addrspace(1) %out, !dbg !4
                store volatile i32 2, ptr addrspace(1) %out, !dbg !5
                ret void, !dbg !5
              }
              !llvm.dbg.cu = !{!1}
              !llvm.module.flags = !{!0}
              !0 = !{i32 2, !\"Debug Info Version\", i32 3}
              !1 = distinct !DICompileUnit(language: DW_LANG_C99, file: !2, emissionKind: LineTablesOnly)
              !2 = !DIFile(filename: \"steps.cl\", directory: \"\")
              !3 = distinct !DISubprogram(name: \"k\", scope: !2, file: !2, line: 10, spFlags: DISPFlagDefinition, unit: !1)
              !4 = !DILocation(line: 11, column: 5, scope: !3)
              !5 = !DILocation(line: 17, column: 9, scope: !3)";
    let relocatable = object(ir, OutputKind::Relocatable);
    assert!(relocatable.windows(9).any(|bytes| bytes == b"steps.cl\0"));
    let linked = link("-shared", &[&relocatable]);
    for object in [relocatable, object(ir, OutputKind::CodeObject)].into_iter().chain(linked) {
        let Some(verdict) = tool("llvm-dwarfdump-22", &["--verify", "-"], &object) else { return };
        assert!(String::from_utf8(verdict).unwrap().contains("No errors"));
        let table = String::from_utf8(tool("llvm-dwarfdump-22", &["--debug-line", "-"], &object).unwrap()).unwrap();
        let rows = table.lines().filter(|row| row.starts_with("0x") && !row.contains("end_sequence"));
        let places: Vec<Vec<&str>> = rows.map(|row| row.split_whitespace().skip(1).take(2).collect()).collect();
        assert!(places.contains(&vec!["11", "5"]) && places.last() == Some(&vec!["17", "9"]), "{table}");
    }
}

#[test]
fn outside_hsa_the_header_has_one_bit_for_each_setting() {
    for (triple, flags) in [("amdgcn-amd-amdhsa", 0x54c), ("amdgcn-mesa-mesa3d", 0x34c), ("amdgcn--", 0x34c)] {
        let object =
            Compiler::new().compile(format!("target triple = \"{triple}\""), &options("gfx942")).unwrap().bytes;
        assert_eq!(wavec_elf::File::parse(&object).unwrap().header.flags, flags, "{triple}");
    }
}
