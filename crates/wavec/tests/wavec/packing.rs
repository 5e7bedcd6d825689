//! Descriptions of code objects, and the kernarg packer.

use wavec::Compiler;
use wavec::abi::{Description, Kernel, Launch, Limit, Value};
use wavec::emulator::{self, Argument};

use crate::harness::{buffer, compile, options, value};
use crate::oracle::tool;

/// Copies the first 160 bytes of its kernarg segment to `%out`.
const COPY: &str = "
    @own = internal addrspace(3) global [5 x i32] poison
    define amdgpu_kernel void @copy(ptr addrspace(1) %out, i16 %small, ptr addrspace(3) align 16 %a, ptr addrspace(3) align 32 %b) {
      store volatile i32 0, ptr addrspace(3) @own
      %segment = call ptr addrspace(4) @llvm.amdgcn.kernarg.segment.ptr()
      %all = load <40 x i32>, ptr addrspace(4) %segment, align 16
      store <40 x i32> %all, ptr addrspace(1) %out, align 4
      ret void
    }
    declare ptr addrspace(4) @llvm.amdgcn.kernarg.segment.ptr()";

fn kernel(ir: &str, processor: &str) -> Kernel {
    Description::of_code_object(&Compiler::new().compile(ir, &options(processor)).unwrap().bytes)
        .unwrap()
        .kernels
        .remove(0)
}

#[test]
fn the_packer_agrees_with_the_emulators_runtime() {
    let (kernel, mut seen) = (kernel(COPY, "gfx1100"), [0u8; 160]);
    let mut arguments = [buffer(&mut seen), value(0x1234u16), Argument::local(10), Argument::local(100)];
    compile(COPY, &options("gfx1100")).run(&emulator::Launch::new([2, 3, 1], [5, 1, 1]), &mut arguments);
    drop(arguments);
    let values = [Value::Bytes(&seen[..8]), Value::Bytes(&[0x34, 0x12]), Value::Lds(10), Value::Lds(100)];
    let packed = kernel.pack(&Launch::new([2, 3, 1], [5, 1, 1]), &values).unwrap();
    assert_eq!((packed.kernargs.len(), packed.lds_bytes), (24 + 256, 164));
    let is_runtimes =
        |kind: &str| ["buffer", "arg", "v1", "queue", "action", "ptr"].iter().any(|ending| kind.ends_with(ending));
    for argument in kernel.arguments.iter().filter(|it| !it.is_hidden() || !is_runtimes(&it.kind)) {
        let bytes = argument.offset as usize..(argument.offset + argument.size) as usize;
        assert_eq!(packed.kernargs[bytes.clone()], seen[bytes], "{argument:?}");
    }
}

#[test]
fn the_packer_fills_the_header_and_trailer_outside_hsa() {
    let mut options = options("gfx900");
    (options.triple, options.describe) = (Some("amdgcn--".into()), true);
    let output = Compiler::new().compile("define amdgpu_kernel void @k(i32 %n) { ret void }", &options).unwrap();
    let mut launch = Launch::new([2, 3, 1], [5, 7, 1]);
    launch.global_offset = [8, 9, 0];
    let packed = output.description.unwrap().kernels[0].pack(&launch, &[Value::Bytes(&[42, 0, 0, 0])]).unwrap();
    let dwords: Vec<u32> = packed.kernargs.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes)).collect();
    assert_eq!(dwords[..14], [2, 3, 1, 10, 21, 1, 5, 7, 1, 42, 2, 8, 9, 0]);
}

#[test]
fn the_packer_refuses_what_does_not_fit() {
    let kernel =
        kernel("define amdgpu_kernel void @k(i32 %n) \"amdgpu-flat-work-group-size\"=\"1,64\" { ret void }", "gfx942");
    let refusal = |groups: u32, block: u32, values: &[Value]| {
        kernel.pack(&Launch::new([groups, 1, 1], [block, 1, 1]), values).unwrap_err().to_string()
    };
    let good = [Value::Bytes(&[0; 4])];
    assert!(refusal(1, 64, &[]).ends_with("it takes 1 arguments, not 0"));
    assert!(refusal(1, 64, &[Value::Bytes(&[0; 8])]).ends_with("argument 0 has 4 bytes, not 8"));
    assert!(refusal(1, 64, &[Value::Lds(4)]).ends_with("argument 0 is no pointer to LDS"));
    assert!(refusal(1, 65, &good).contains("1 to 64 work-items"));
    assert!(refusal(u32::MAX, 64, &good).contains("the grid must have"));
}

#[test]
fn occupancy_is_llvms_for_llvms_code() {
    let ir = |clobber: &str, lds: u32| {
        format!(
            "target triple = \"amdgcn-amd-amdhsa\"
             @tile = internal addrspace(3) global [{lds} x i8] poison
             define amdgpu_kernel void @k() \"amdgpu-flat-work-group-size\"=\"256,256\" {{
               call void asm sideeffect \"\", \"~{{{clobber}}}\"()
               store volatile i8 0, ptr addrspace(3) @tile
               ret void
             }}"
        )
    };
    for (mcpu, clobber, lds, limit) in [
        ("-mcpu=gfx900", "s90", 4, Limit::Sgprs),
        ("-mcpu=gfx942", "v100", 4, Limit::Vgprs),
        ("-mcpu=gfx942", "v1", 20000, Limit::Lds),
        ("-mcpu=gfx1100", "v1", 4, Limit::Hardware),
    ] {
        let ir = ir(clobber, lds);
        let Some(object) = tool("llc-22", &[mcpu, "-filetype=obj"], ir.as_bytes()) else { return };
        let listing = String::from_utf8(tool("llc-22", &[mcpu], ir.as_bytes()).unwrap()).unwrap();
        let resources = Description::of_code_object(&object).unwrap().kernels.remove(0).resources;
        assert!(listing.contains(&format!("; Occupancy: {}\n", resources.occupancy)), "{mcpu} {resources:?}");
        assert_eq!(resources.limited_by, limit);
    }
}

#[test]
fn a_damaged_object_gives_an_error_or_a_description_that_works() {
    let mut object = Compiler::new().compile(COPY, &options("gfx942")).unwrap().bytes;
    let (mut rng, mut refused) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..1500 {
        let at = rng.usize(..object.len());
        let original = std::mem::replace(&mut object[at], rng.u8(..));
        match Description::of_code_object(&object) {
            Ok(description) => drop((description.to_string(), description.host_code(wavec::abi::Language::C))),
            Err(_) => refused += 1,
        }
        object[at] = original;
    }
    assert!(refused > 50, "only {refused} were refused");
}
