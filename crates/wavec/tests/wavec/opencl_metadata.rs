//! OpenCL's part of the metadata, and enqueued kernels.

use wavec::{Compiler, Options, OutputKind};

use crate::harness::options;
use crate::oracle::tool;

const SOURCE: &str = "
    typedef struct { int a; char b; } pair;
    typedef image2d_t picture;
    __attribute__((vec_type_hint(uint4), work_group_size_hint(8, 4, 1)))
    kernel void all(global const int *restrict a, volatile global float4 *b, constant int *c, local int *l, pair p,
                    uchar u, picture i, write_only image3d_t w, read_write image1d_buffer_t rw, sampler_t s, queue_t q,
                    read_only pipe int in, write_only pipe float out, image2d_array_depth_t d) { b[0] = a[0]; }
    __attribute__((vec_type_hint(short))) kernel void shorts(void) {}
    __attribute__((vec_type_hint(double3), reqd_work_group_size(2, 3, 4))) kernel void doubles(void) {}
    kernel void parent(global int *o) {
        enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), ^{ o[0] = 1; });
        enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), ^(local void *p) { o[0] = 2; }, 4u);
    }";

/// The lines of an object's metadata that do not depend on its code, without the hidden arguments.
fn described(object: &[u8]) -> Vec<String> {
    const OF_THE_CODE: [&str; 5] = ["_count:", "_segment_", "dynamic_stack", ".offset:", ".size:"];
    let listing = wavec::disassemble(object, None).unwrap();
    let metadata = listing.split_once("amdhsa.kernels:").unwrap().1.split_once("amdhsa.target").unwrap().0;
    let kernels = metadata.split("- .agpr_count:").skip(1).map(|kernel| {
        let lines = kernel.lines().skip(1).filter(|line| !line.contains("hidden_") && !line.contains(".args:"));
        let lines = lines.filter(|line| !OF_THE_CODE.iter().any(|key| line.contains(key)));
        lines.collect::<Vec<_>>().join("\n").trim_end().to_owned()
    });
    let mut kernels: Vec<String> = kernels.collect();
    kernels.sort();
    kernels
}

fn object(ir: &[u8], options: &Options) -> Vec<u8> {
    Compiler::new().compile(ir, options).unwrap_or_else(|error| panic!("{error:#}")).bytes
}

#[test]
fn the_metadata_of_clangs_kernels_is_llvms() {
    let flags = "-x cl -cl-std=CL2.0 -target amdgcn-amd-amdhsa -mcpu=gfx942 -nogpulib -emit-llvm -o - -";
    for more in ["-O2 -S -cl-kernel-arg-info", "-O2 -c -cl-kernel-arg-info", "-O1 -c -g -fno-discard-value-names"] {
        let arguments: Vec<&str> = flags.split(' ').chain(more.split(' ')).collect();
        let Some(ir) = tool("clang-22", &arguments, SOURCE.as_bytes()) else { return };
        let Some(theirs) = tool("llc-22", &["-mcpu=gfx942", "-filetype=obj"], &ir) else { return };
        let (ours, theirs) = (described(&object(&ir, &options("gfx942"))), described(&theirs));
        assert_eq!(ours.len(), 6);
        assert!(ours == theirs, "{more}:\n{}\n\nLLVM has\n{}", ours.join("\n\n"), theirs.join("\n\n"));
    }
}

#[test]
fn objects_are_told_from_buffers_and_lists_may_stop_short() {
    let ir = r#"define amdgpu_kernel void @k(ptr addrspace(4) %0, ptr addrspace(4) %1, ptr addrspace(1) %2,
                    ptr addrspace(1) %3, ptr addrspace(1) %last) !kernel_arg_base_type !0 !kernel_arg_type_qual !1
                    !kernel_arg_name !{!"picture"} { ret void }
                !0 = !{!"image2d_msaa_t", !"sampler_t", !"queue_t", !"int"}
                !1 = !{!"", !"", !"", !"const pipe"}"#;
    let description = wavec::abi::Description::of_code_object(&object(ir.as_bytes(), &options("gfx1100"))).unwrap();
    let arguments = description.kernels[0].arguments.iter();
    let found: Vec<_> = arguments.map(|each| (&*each.kind, each.name.as_deref())).collect();
    let expected = [
        ("image", Some("picture")),
        ("sampler", None),
        ("queue", None),
        ("pipe", None),
        ("global_buffer", Some("last")),
    ];
    assert_eq!(found, expected);

    let error = Compiler::new().compile(ir.replace("!\"picture\"", "i32 1"), &options("gfx1100")).unwrap_err();
    assert!(error.message().contains("must hold strings"), "{error}");
}

/// A kernel for `enqueue_kernel`, with a handle that nothing else reaches.
fn enqueued(name: &str, section: &str) -> String {
    format!(
        "@{name}.handle = internal addrspace(1) externally_initialized constant [16 x i8] zeroinitializer, section \"{section}\"
         define internal amdgpu_kernel void @{name}() !associated !{{ptr addrspace(1) @{name}.handle}} {{ ret void }}\n"
    )
}

#[test]
fn an_enqueued_kernel_and_its_handle_are_exported() {
    let mut options = options("gfx1100");
    options.output = OutputKind::Assembly;
    let ir = enqueued("child", ".amdgpu.kernel.runtime.handle") + &enqueued("other", ".data");
    let text = String::from_utf8(object(ir.as_bytes(), &options)).unwrap();
    let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
    for expected in [".globl child ", ".globl child.handle ", ".device_enqueue_symbol: child.handle "] {
        assert!(words.contains(expected), "{expected}: {text}");
    }
    assert!(!words.contains(".globl other") && !words.contains("symbol: other.handle"), "{text}");

    let old = "define amdgpu_kernel void @k() \"enqueued-block\" { ret void }";
    assert!(Compiler::new().compile(old, &options).unwrap_err().message().contains("enqueued-block"));
}

#[test]
fn handles_stay_with_their_kernels_when_threads_read_them() {
    let kernels = (0..40).rev().map(|index| enqueued(&format!("k{index}"), ".amdgpu.kernel.runtime.handle"));
    let ir = kernels.collect::<String>() + &"; Enough bytes for several threads.\n".repeat(12_000);
    let mut several = options("gfx1100");
    several.threads = 3;
    assert!(object(ir.as_bytes(), &several) == object(ir.as_bytes(), &options("gfx1100")));
}
