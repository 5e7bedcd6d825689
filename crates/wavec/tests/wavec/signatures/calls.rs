//! A callee gets every bit that its caller passes, and the reverse, whichever compiler made each.

use fastrand::Rng;
use wavec::emulator::{CodeObject, Place};
use wavec::{Compiler, Source};

use super::types::{Code, Scalar, Type};
use super::{DECLARATIONS, for_each_seed, llvm_object};
use crate::harness::{self, buffer, launch, options, value};
use crate::oracle::link;

const LANES: u32 = 3;
const SALT: u64 = 0x0123_4567_89ab_cdef;
const OPT_OUTS: [&str; 9] = [
    "dispatch-ptr",
    "queue-ptr",
    "implicitarg-ptr",
    "dispatch-id",
    "lds-kernel-id",
    "workgroup-id-y",
    "cluster-id-y",
    "workgroup-id-z",
    "cluster-id-z",
];

struct Param {
    ty: Type,
    /// `inreg`, `byval` or nothing.
    passing: &'static str,
    extension: &'static str,
}

struct Signature {
    convention: &'static str,
    params: Vec<Param>,
    result: Param,
    attributes: String,
}

impl Param {
    fn random(rng: &mut Rng, passings: &[&'static str]) -> Param {
        let (ty, passing) = (Type::random(rng, 2, true), *rng.choice(passings).unwrap());
        let extends = matches!(ty, Type::Scalar(Scalar::Int(..64))) && passing != "byval";
        let extension = if extends { rng.choice(["", "signext", "zeroext"]).unwrap() } else { "" };
        Param { passing: if ty.scalars().is_empty() { "" } else { passing }, ty, extension }
    }

    fn is_signed(&self) -> bool {
        self.extension == "signext"
    }

    fn declared(&self) -> String {
        let Param { ty, passing, extension } = self;
        if *passing == "byval" {
            format!("ptr addrspace(5) byval({ty})")
        } else {
            format!("{ty} {passing} {extension}")
        }
    }
}

impl Signature {
    fn random(rng: &mut Rng) -> Signature {
        let convention = rng.choice(["ccc", "ccc", "fastcc", "amdgpu_gfx"]).unwrap();
        let passings: &[&str] = match rng.bool() {
            true => &["", "inreg"],
            false if convention == "amdgpu_gfx" => &[""],
            false => &["", "", "", "byval"],
        };
        let params = (0..rng.u8(..10)).map(|_| Param::random(rng, passings)).collect();
        let attributes = OPT_OUTS.iter().filter(|_| rng.bool()).map(|name| format!(" \"amdgpu-no-{name}\"")).collect();
        Signature { convention, params, result: Param::random(rng, &[""]), attributes }
    }

    fn is_graphics(&self) -> bool {
        self.convention == "amdgpu_gfx"
    }

    fn module(&self, text: String) -> String {
        let triple = if self.is_graphics() { "amdgcn-mesa-mesa3d" } else { "amdgcn-amd-amdhsa" };
        // Only with version 4 does LLVM give a shader any scratch for an unknown callee.
        let version = if self.is_graphics() { 400 } else { 600 };
        let flags =
            format!("!llvm.module.flags = !{{!0}}\n!0 = !{{i32 1, !\"amdhsa_code_object_version\", i32 {version}}}");
        format!("target triple = \"{triple}\"\n{text}{DECLARATIONS}{flags}")
    }

    /// The callee with these names for its parameters. The last says where the hash of the others goes.
    fn head(&self, names: &[String], last: &str) -> String {
        let params: String =
            self.params.iter().zip(names).map(|(param, name)| format!("{} {name}, ", param.declared())).collect();
        format!(
            "{} {} {} @callee({params}ptr addrspace(1) {last})",
            self.convention, self.result.extension, self.result.ty
        )
    }

    fn names(&self) -> Vec<String> {
        (0..self.params.len()).map(|index| format!("%a{index}")).collect()
    }

    fn callee(&self) -> String {
        let (mut code, mut hash) = (Code::default(), "1".to_owned());
        if !self.is_graphics() {
            let ids =
                ["workitem", "workgroup"].map(|name| code.value(format_args!("call i32 @llvm.amdgcn.{name}.id.x()")));
            let sum = code.value(format_args!("add i32 {}, {}", ids[0], ids[1]));
            hash = code.value(format_args!("zext i32 {sum} to i64"));
        }
        for (param, mut name) in self.params.iter().zip(self.names()) {
            if param.passing == "byval" {
                name = code.value(format_args!("load {}, ptr addrspace(5) {name}", param.ty));
            }
            code.fold(&param.ty, &name, &mut hash, param.is_signed());
        }
        code.effect(format_args!("store i64 {hash}, ptr addrspace(1) %out"));
        let (ty, head) = (&self.result.ty, self.head(&self.names(), "%out"));
        let result = code.fill(ty, &mut hash);
        self.module(format!(
            "define hidden {head} noinline{} {{\n{}  ret {ty} {result}\n}}",
            self.attributes, code.text
        ))
    }

    fn caller(&self) -> String {
        let mut code = Code::default();
        let entry = if self.is_graphics() {
            "amdgpu_cs void @main(ptr addrspace(1) inreg %out, i64 inreg %salt, i32 %id)"
        } else {
            code.effect("%id = call i32 @llvm.amdgcn.workitem.id.x()");
            "amdgpu_kernel void @main(ptr addrspace(1) %out, i64 %salt)"
        };
        code.effect("%lane = zext i32 %id to i64");
        code.effect("%spread = mul i64 %lane, 6148914691236517205");
        let mut arguments = Vec::new();
        for (index, Param { ty, passing, .. }) in self.params.iter().enumerate() {
            let base = code.value(format_args!("mul i64 %salt, {}", 2 * index + 1));
            let mut seed = if *passing == "inreg" { base } else { code.value(format_args!("xor i64 {base}, %spread")) };
            let mut argument = code.fill(ty, &mut seed);
            if *passing == "byval" {
                let copy = code.value(format_args!("alloca {ty}, addrspace(5)"));
                code.effect(format_args!("store {ty} {argument}, ptr addrspace(5) {copy}"));
                argument = copy;
            }
            arguments.push(argument);
        }
        code.effect("%seen = getelementptr [2 x i64], ptr addrspace(1) %out, i32 %id");
        code.effect("%returned = getelementptr i64, ptr addrspace(1) %seen, i32 1");
        let (result, mut hash) =
            (code.value(format_args!("call {}", self.head(&arguments, "%seen"))), "%lane".to_owned());
        code.fold(&self.result.ty, &result, &mut hash, self.result.is_signed());
        // LLVM counts a callee from another object as its module's largest function.
        let largest = "define hidden void @largest() #0 {
                         call void asm sideeffect \"\", \"~{v191},~{s101},~{vcc}\"()
                         ret void
                       }
                       attributes #0 = { \"amdgpu-flat-work-group-size\"=\"1,64\" }";
        let (declared, attributes, body) = (self.head(&self.names(), ""), &self.attributes, code.text);
        self.module(format!(
            "declare hidden {declared}{attributes}
             define {entry} #0 {{\n{body}  store i64 {hash}, ptr addrspace(1) %returned\n  ret void\n}}\n{largest}"
        ))
    }

    fn expected(&self, lane: u64) -> [u64; 2] {
        let mut hash = if self.is_graphics() { 1 } else { lane };
        for (param, index) in self.params.iter().zip(0u64..) {
            let spread = if param.passing == "inreg" { 0 } else { lane.wrapping_mul(0x5555_5555_5555_5555) };
            hash = param.ty.folded(SALT.wrapping_mul(2 * index + 1) ^ spread, hash, param.is_signed());
        }
        [hash, self.result.ty.folded(hash, lane, self.result.is_signed())]
    }

    fn run(&self, object: &[u8], processor: &str, makers: &str) {
        let context = format!("{processor}, {makers}: {}{}", self.head(&self.names(), ""), self.attributes);
        let (mut out, mut table) = ([[0u64; 2]; LANES as usize], [0u32; 4]);
        let mut arguments = vec![buffer(&mut out), value(SALT)];
        if self.is_graphics() {
            let more = [buffer(&mut table), value(0u32), value([0u32, 1, 2])];
            let places = [Place::Sgpr(2), Place::Sgpr(4), Place::Sgpr(0), Place::Sgpr(6), Place::Vgpr(0)];
            arguments =
                arguments.into_iter().chain(more).zip(places).map(|(argument, place)| argument.at(place)).collect();
        }
        let mut launch = launch(1, LANES);
        (launch.kernel, launch.strict) = (Some("main".into()), !makers.contains("LLVM"));
        harness::Code { object: CodeObject::load(object).unwrap(), processor: context.clone() }
            .run(&launch, &mut arguments);
        drop(arguments);
        assert_eq!(out, [0, 1, 2].map(|lane| self.expected(lane)), "{context}");
    }
}

#[test]
fn callers_and_callees_agree() {
    for_each_seed(|rng, processor| {
        let signature = Signature::random(rng);
        let modules = [signature.caller(), signature.callee()];
        let compile = |modules: &[String]| {
            let sources: Vec<Source> = modules.iter().map(|ir| Source::new("random.ll", ir.as_bytes())).collect();
            Compiler::new()
                .compile_sources(&sources, &options(processor))
                .unwrap_or_else(|error| panic!("{error:#}"))
                .bytes
        };
        signature.run(&compile(&modules), processor, "wavec alone");

        // Where scratch has a resource, LLVM's callers pass `inreg` arguments over it and its callees look past it.
        let has_resource = ["gfx900", "gfx90a", "gfx1030"].contains(&processor);
        let llvm_disagrees =
            has_resource && !signature.is_graphics() && signature.params.iter().any(|it| it.passing == "inreg");
        for (ours, makers) in
            [(0, "wavec calls LLVM"), (1, "LLVM calls wavec")].into_iter().take(2 - usize::from(llvm_disagrees))
        {
            let Some(Some(theirs)) = llvm_object(&modules[1 - ours], processor) else { continue };
            let mut objects = [&compile(&modules[ours..=ours])[..], &theirs];
            objects.rotate_left(ours);
            let Some(linked) = link(if signature.is_graphics() { "-r" } else { "-shared" }, &objects) else { continue };
            signature.run(&linked, processor, makers);
        }
    });
}
