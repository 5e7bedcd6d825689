//! Assembly output and disassembly, with `llvm-mc` as the judge.

use wavec::{Compiler, OutputKind, disassemble};
use wavec_elf::{File, Place, SectionKind};

use crate::harness::{ALL, GENERIC, options};

/// Calls, a loop, LDS, scratch, preloading, variables, and names that are no identifiers.
const MODULE: &str = r#"
@"v0" = protected addrspace(1) global [3 x i32] [i32 1, i32 2, i32 3]
@"a \22b\22 ; \5C" = protected addrspace(4) constant ptr addrspace(1) @"v0"
@zeroes = addrspace(1) global [99 x i8] zeroinitializer
@tile = internal addrspace(3) global [64 x float] poison
declare float @outside(float)

define hidden float @"1 half"(half %x) noinline {
  %wide = fpext half %x to float
  %sum = call float @outside(float %wide)
  ret float %sum
}

define amdgpu_kernel void @true(ptr addrspace(1) inreg %out, i32 %count, half %"x: y") {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  br label %loop
loop:
  %i = phi i32 [ %id, %entry ], [ %next, %loop ]
  %slot = getelementptr float, ptr addrspace(3) @tile, i32 %i
  %value = call float @"1 half"(half %"x: y")
  store volatile float %value, ptr addrspace(3) %slot
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, %count
  br i1 %again, label %loop, label %done
done:
  store volatile ptr addrspace(4) @"a \22b\22 ; \5C", ptr addrspace(1) %out
  store ptr addrspace(1) @zeroes, ptr addrspace(1) @"v0"
  ret void
}
"#;

const SHADER: &str = r#"
target triple = "amdgcn-mesa-mesa3d"
define amdgpu_ps float @pixel(i32 inreg %s, float %x) {
  %y = fmul float %x, 3.0
  ret float %y
}
define amdgpu_kernel void @headed(ptr addrspace(1) %out) {
  store i32 1, ptr addrspace(1) %out
  ret void
}
"#;

fn output(ir: &str, processor: &str, kind: OutputKind) -> Vec<u8> {
    let mut options = options(processor);
    options.output = kind;
    Compiler::new().compile(ir, &options).unwrap_or_else(|error| panic!("{processor}: {error:#}")).bytes
}

/// With the command in the text's first line. `None` if there is no assembler.
fn assemble(text: &str) -> Option<Vec<u8>> {
    let flags: Vec<&str> = text.lines().next().unwrap().split(' ').skip(2).chain(["-filetype=obj"]).collect();
    crate::oracle::tool("llvm-mc-22", &flags, text.as_bytes())
}

/// What a linker and a runtime see, in an order that does not depend on the writer.
fn contents(object: &[u8]) -> Vec<String> {
    let file = File::parse(object).unwrap();
    let is_shown = |section: &&wavec_elf::FileSection| {
        section.size > 0
            && (section.name == ".AMDGPU.config" || !matches!(section.kind, SectionKind::Note | SectionKind::Unloaded))
    };
    let sections =
        file.sections.iter().filter(is_shown).map(|each| format!("{} {} {:02x?}", each.name, each.size, each.data));
    let symbols = file.symbols.iter().filter(|each| !each.name.starts_with('.')).map(|each| match each.place {
        Place::In(home, at) => {
            format!("{} {:?} {} {at} {}", each.name, each.binding, file.sections[home].name, each.size)
        }
        place => format!("{} {place:?}", each.name),
    });
    let relocations = file
        .relocations
        .iter()
        .map(|each| format!("{} {:?} {} {}", each.offset, each.kind, each.symbol.as_ref().unwrap().name, each.addend));
    let notes =
        file.notes.iter().filter(|note| note.owner == b"AMDGPU").map(|note| note.body.escape_ascii().to_string());
    let mut all: Vec<_> = sections.chain(symbols).chain(relocations).chain(notes).collect();
    all.sort();
    all.push(format!("{:?}", file.header));
    all
}

#[test]
fn assembly_gives_the_same_object() {
    for processor in
        ALL.iter().chain(GENERIC).chain(&["gfx90a:sramecc+:xnack-", "gfx1151 +cumode", "gfx904", "gfx1153"])
    {
        for ir in [MODULE, SHADER] {
            let text = String::from_utf8(output(ir, processor, OutputKind::Assembly)).unwrap();
            let Some(assembled) = assemble(&text) else { return };
            let direct = output(ir, processor, OutputKind::Relocatable);
            for (theirs, ours) in contents(&assembled).iter().zip(&contents(&direct)) {
                assert_eq!(theirs, ours, "{processor}");
            }
        }
    }
}

#[test]
fn a_linked_object_shows_where_addresses_lead() {
    let ir =
        MODULE.replace("declare float @outside(float)", "define float @outside(float %x) noinline { ret float %x }");
    let text = disassemble(&output(&ir, "gfx1100", OutputKind::CodeObject), None).unwrap();
    for part in ["\"1 half\":\n", "-> \"1 half\"", "s_cbranch_execnz .L", ".amdhsa_kernel true", ".name: !str \"true\""]
    {
        assert!(text.contains(part), "no {part} in\n{text}");
    }
}

#[test]
fn damaged_objects_give_text_or_an_error() {
    let object = output(MODULE, "gfx942", OutputKind::Relocatable);
    assert!(disassemble(&object[..object.len() / 2], None).is_err());
    let (mut seed, mut refused) = (1u64, 0);
    for _ in 0..60 {
        let mut damaged = object.clone();
        for _ in 0..8 {
            seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            damaged[(seed >> 33) as usize % object.len()] = (seed >> 24) as u8;
        }
        refused += usize::from(disassemble(&damaged, None).is_err());
    }
    assert!((1..60).contains(&refused));
}
