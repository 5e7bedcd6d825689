//! A kernel's arguments lie where LLVM's do, and its code reads the same bits from them.

use fastrand::Rng;
use wavec::Compiler;
use wavec::abi::Description;
use wavec::emulator::{Argument, CodeObject};

use super::types::{Code, Scalar, Type};
use super::{DECLARATIONS, for_each_seed, llvm_object};
use crate::harness::{self, buffer, launch, options};

/// A module, the index of the argument that gets the hash of all the others, and the width in bits of each integer
/// or vector of bits.
fn random_kernel(rng: &mut Rng) -> (String, usize, Vec<Option<u32>>) {
    let mut widths = Vec::new();
    let (mut code, mut hash, mut params) = (Code::default(), "1".to_owned(), Vec::new());
    let count = rng.usize(..9);
    let (out, preloaded) = (rng.usize(..=count), if rng.bool() { 0 } else { rng.usize(..=count + 1) });
    for index in 0..=count {
        let (name, in_reg) = (format!("%a{index}"), if index < preloaded { "inreg " } else { "" });
        // Only a value that stands alone may fill just part of its last byte.
        let ty = if rng.bool() { Type::random(rng, 0, true) } else { Type::random(rng, 2, false) };
        widths.push(match ty {
            Type::Vector(bits, Scalar::Int(1)) | Type::Scalar(Scalar::Int(bits)) => Some(bits),
            _ => None,
        });
        if index == out {
            params.push(format!("ptr addrspace(1) {in_reg}%out"));
        } else if rng.u8(..8) == 0 {
            let (ty, align) =
                (Type::random(rng, 2, false), rng.choice(["", "align 1 ", "align 8 ", "align 64 "]).unwrap());
            params.push(format!("ptr addrspace(4) byref({ty}) {align}{name}"));
            let value = code.value(format_args!("load {ty}, ptr addrspace(4) {name}, align 1"));
            code.fold(&ty, &value, &mut hash, false);
        } else {
            let extension = if let Type::Scalar(Scalar::Int(_)) = ty {
                rng.choice(["", "", "signext ", "zeroext "]).unwrap()
            } else {
                ""
            };
            // With `inreg`, LLVM reads a vector of bits as one of bytes.
            let in_reg = if matches!(ty, Type::Vector(_, Scalar::Int(1))) { "" } else { in_reg };
            params.push(format!("{ty} {in_reg}{extension}{name}"));
            // LLVM counts on the launcher to have extended what does not fill its bytes.
            let is_whole =
                extension.is_empty() || ty.scalars()[0].bits().is_power_of_two() && ty.scalars()[0].bits() > 1;
            if rng.u8(..5) != 0 && is_whole {
                code.fold(&ty, &name, &mut hash, extension == "signext ");
            }
        }
    }
    if rng.bool() {
        let hidden = code.value("call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()");
        let first = code.value(format_args!("load i64, ptr addrspace(4) {hidden}"));
        code.fold(&Type::Scalar(Scalar::Int(64)), &first, &mut hash, false);
    }
    let (params, body, version) = (params.join(", "), code.text, rng.u32(4..=6));
    let module = format!(
        "target triple = \"amdgcn-amd-amdhsa\"
         define amdgpu_kernel void @k({params}) {{\n{body}  store i64 {hash}, ptr addrspace(1) %out\n  ret void\n}}
         declare ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr(){DECLARATIONS}
         !llvm.module.flags = !{{!0}}
         !0 = !{{i32 1, !\"amdhsa_code_object_version\", i32 {version}00}}"
    );
    (module, out, widths)
}

#[test]
fn layouts_and_values_are_llvms() {
    for_each_seed(|rng, processor| {
        let (ir, out, widths) = random_kernel(rng);
        let signature = ir.lines().nth(1).unwrap().trim();
        let ours = Compiler::new().compile(&ir, &options(processor)).unwrap_or_else(|error| panic!("{error:#}")).bytes;
        let Some(Some(theirs)) = llvm_object(&ir, processor) else { return };

        let [our_kernel, their_kernel] =
            [&ours, &theirs].map(|it| Description::of_code_object(it).unwrap().kernels.remove(0));
        let mut expected = their_kernel.clone();
        if !ir.contains("= call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr") {
            expected.arguments.retain(|argument| !argument.is_hidden());
            (expected.kernarg_size, expected.kernarg_align) = (our_kernel.kernarg_size, our_kernel.kernarg_align);
        }
        // llc lists these whether or not they are read. `hidden_arguments.rs` checks when wavec does.
        let requests = [
            "hostcall_buffer",
            "heap_v1",
            "completion_action",
            "default_queue",
            "multigrid_sync_arg",
            "queue_ptr",
            "none",
        ];
        let layout = |kernel: &wavec::abi::Kernel| {
            let mut arguments = kernel.arguments.clone();
            arguments.retain(|argument| !requests.iter().any(|name| argument.kind == format!("hidden_{name}")));
            (arguments, kernel.kernarg_size, kernel.kernarg_align)
        };
        assert_eq!(layout(&our_kernel), layout(&expected), "{processor}: {signature}");

        let explicit = our_kernel.arguments.iter().filter(|argument| !argument.is_hidden());
        let random_bytes = |(argument, width): (&wavec::abi::Argument, Option<u32>)| {
            let mut bytes: Vec<u8> = (0..argument.size).map(|_| rng.u8(..)).collect();
            // LLVM counts on zeros in the rest of a value's last byte.
            if let Some(bits) = width.filter(|bits| bits % 8 != 0)
                && let Some(last) = bytes.get_mut(bits as usize / 8)
            {
                *last &= (1 << (bits % 8)) - 1;
            }
            bytes
        };
        let values: Vec<Vec<u8>> = explicit.zip(widths).map(random_bytes).collect();
        let [ours, theirs] = [ours, theirs].map(|object| {
            let mut hash = [0u64];
            let mut arguments: Vec<Argument> = values.iter().map(|bytes| Argument::value(bytes.clone())).collect();
            arguments[out] = buffer(&mut hash);
            let mut launch = launch(3, 1);
            launch.strict = false;
            harness::Code { object: CodeObject::load(&object).unwrap(), processor: processor.into() }
                .run(&launch, &mut arguments);
            drop(arguments);
            hash
        });
        assert_eq!(ours, theirs, "{processor}: {signature}");
    });
}
