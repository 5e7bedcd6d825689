//! `wavec abi`.

use serde_json::{Value, json};

use crate::Folder;

/// Names that are keywords, that collide once cleaned, or that would end a comment; and a misaligned `double`.
const AWKWARD: &str = r#"
target triple = "amdgcn--"
define amdgpu_kernel void @"1 */ \22\22\22\0Aodd\5C"(double %class, i8 %"a.b", i16 %a_b, <3 x float> %"\C3\A9", {} %empty,
    {i8, i32} %self, float, ptr addrspace(1) %NULL, i32 %padding45) "amdgpu-no-implicitarg-ptr" {
  ret void
}
"#;

fn json_of(folder: &Folder, arguments: &str) -> Value {
    serde_json::from_slice(&folder.wavec(&format!("abi --json {arguments}")).bytes()).unwrap()
}

#[test]
fn the_byte_map_shows_padding_and_the_inputs_their_registers() {
    let text = Folder::new().wavec("abi fill.ll --mcpu gfx1100").text();
    let expected = "\
kernel fill
  arguments  16 bytes, aligned to 8
    offset  size  name
         0     1  byte       i8
         1     7  (padding)
         8     8  out        global pointer
  inputs
    s[0:1]  kernarg_segment_ptr
    s15     workgroup_id_x
    v0      workitem_id_x
";
    assert!(text.contains(expected), "{text}");
}

#[test]
fn ir_and_its_code_object_give_the_same_but_for_types() {
    let folder = Folder::new();
    folder.wavec("compile fill.ll --mcpu gfx90a:xnack-").bytes();
    let mut of_ir = json_of(&folder, "fill.ll --mcpu gfx90a:xnack-");
    assert_eq!(
        (of_ir["kernels"][0]["arguments"][0]["ir_type"].take(), &of_ir["target"]),
        (json!("i8"), &json!("gfx90a:xnack-"))
    );
    of_ir["kernels"][0]["arguments"][1]["ir_type"].take();
    assert_eq!(of_ir, json_of(&folder, "fill.hsaco"));
    folder.write("cut.hsaco", &folder.read("fill.hsaco")[..300]);
    folder.wavec("abi cut.hsaco").fails(1, "cut.hsaco: damaged");
    folder.wavec("abi fill.hsaco --kernel other").fails(1, "no kernel or function named 'other'");
}

#[test]
fn a_function_shows_where_each_piece_travels() {
    let folder = Folder::new();
    let ir = "declare [40 x i32] @far(i64 inreg, <3 x half>, [29 x i32], ptr addrspace(5) byval(i64))
              define ptr @taken() { ret ptr @far }";
    folder.write("far.ll", ir);
    let far = json_of(&folder, "far.ll --mcpu gfx1100 --kernel far")["functions"][0].take();
    let places = |index: usize| far["parameters"][index]["places"].as_array().unwrap();
    assert_eq!((&places(0)[..], &places(1)[..]), (&[json!("s0"), json!("s1")][..], &[json!("v1"), json!("v2")][..]));
    assert_eq!((&places(2)[27..], &places(3)[0]), (&[json!("v30"), json!("stack+0")][..], &json!("copy at stack+8")));
    assert_eq!(far["result"]["places"], json!(["memory at v0"]));
    assert!(folder.wavec("abi far.ll --mcpu gfx900").text().contains("v3 to v30, stack+0"));
}

#[test]
fn names_stay_text_in_json() {
    let folder = Folder::new();
    folder.write("odd.ll", AWKWARD);
    assert_eq!(json_of(&folder, "odd.ll --mcpu gfx900")["kernels"][0]["name"], "1 */ \"\"\"\nodd\\");
}

/// Emits the struct, adds a program that prints the bytes at 36 and 44 after setting two fields, and runs that.
fn check_host_code(language: &str, file: &str, program: &str, build: Option<(&str, &str)>, run: (&str, &str)) {
    let folder = Folder::new();
    folder.write("odd.ll", AWKWARD);
    folder.write(file, folder.wavec(&format!("abi odd.ll --mcpu gfx900 --emit {language}")).text() + program);
    if let Some((compiler, flags)) = build {
        let Some(built) = folder.run(compiler, flags, "") else { return };
        built.bytes();
    }
    let program = if build.is_some() { folder.path(run.0) } else { run.0.into() };
    let Some(ended) = folder.run(program, run.1, "") else { return };
    assert_eq!(ended.text().trim(), "64 7 96");
}

#[test]
fn the_c_struct_compiles_as_c_and_cpp() {
    let program = "#include <stdio.h>
        int main(void) {
            static struct arg1_odd_args args;
            args.class_ = 2.0, args.a_b = 7;
            printf(\"%d %d %d\", ((char *)&args)[43], ((char *)&args)[44], (int)sizeof args);
        }";
    for language in ["c -std=c11", "c++ -std=c++11"] {
        let flags = format!("-x {language} -Wall -Werror -Wno-pragma-once-outside-header args.c -o args");
        check_host_code("c", "args.c", program, Some(("clang-22", &flags)), ("args", ""));
    }
}

#[test]
fn the_rust_struct_compiles() {
    let program = "fn main() {
        let mut args: arg1OddArgs = unsafe { std::mem::zeroed() };
        (args.class_, args.a_b) = (2.0, 7);
        let bytes: [u8; size_of::<arg1OddArgs>()] = unsafe { std::mem::transmute(args) };
        println!(\"{} {} {}\", bytes[43], bytes[44], bytes.len());
    }";
    check_host_code("rust", "args.rs", program, Some(("rustc", "--edition 2024 -D warnings args.rs")), ("args", ""));
}

#[test]
fn the_python_struct_runs() {
    let program = "data = bytes(arg1OddArgs(class_=2.0, a_b=7))\nprint(data[43], data[44], len(data))\n";
    check_host_code("python", "args.py", program, None, ("python3", "-W error args.py"));
}
