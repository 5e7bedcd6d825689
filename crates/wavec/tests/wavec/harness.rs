//! Compiles IR with the verifiers on, and runs it on the emulator with warnings as errors.

use wavec::emulator::{Argument, CodeObject, Error, Launch, Place, Report};
use wavec::{Compiler, Options, OutputKind};

/// One processor of each family, and RDNA in wave64.
pub const ALL: &[&str] = &[
    "gfx900",
    "gfx906",
    "gfx90a",
    "gfx942",
    "gfx950",
    "gfx1030",
    "gfx1100",
    "gfx1151",
    "gfx1201",
    "gfx1100 +wavefrontsize64",
];
/// [`check`] runs their code on every member.
pub const GENERIC: &[&str] = &["gfx9-generic", "gfx9-4-generic", "gfx10-3-generic", "gfx11-generic", "gfx12-generic"];
/// One wave64 and one wave32 processor, for tests in which little depends on the processor.
pub const BOTH: &[&str] = &["gfx942", "gfx1100"];

/// The options for a processor, which features can follow after a space.
pub fn options(processor: &str) -> Options {
    let (mcpu, mattr) = processor.split_once(' ').unwrap_or((processor, ""));
    let mut options = Options::new(mcpu);
    options.mattr = mattr.into();
    options.stress.verify = true;
    // Only this kind exists outside HSA too.
    options.output = OutputKind::Relocatable;
    options
}

/// A compiled module.
pub struct Code {
    pub object: CodeObject,
    /// What it was compiled for, for messages.
    pub processor: String,
}

#[track_caller]
pub fn compile(ir: &str, options: &Options) -> Code {
    let processor = format!("{} {}", options.mcpu.as_deref().unwrap_or_default(), options.mattr).trim_end().to_owned();
    let output = Compiler::new().compile(ir, options).unwrap_or_else(|error| panic!("{processor}: {error:#}"));
    Code { object: CodeObject::load(&output.bytes).unwrap_or_else(|error| panic!("{processor}: {error}")), processor }
}

/// The code for each processor that runs it: the members of a generic target, or else the one that it is compiled for.
#[track_caller]
pub fn compile_for_members(ir: &str, options: &Options) -> Vec<Code> {
    let is_named = |processor: &wavec::Processor| Some(processor.name) == options.mcpu.as_deref();
    let Some(generic) = wavec::processors().into_iter().find(|each| is_named(each) && !each.members.is_empty()) else {
        return vec![compile(ir, options)];
    };
    let output = Compiler::new().compile(ir, options).unwrap_or_else(|error| panic!("{}: {error:#}", generic.name));
    let load = |member: &&str| Code {
        object: CodeObject::load_on(&output.bytes, member).unwrap(),
        processor: format!("{} as {member} {}", generic.name, options.mattr).trim_end().to_owned(),
    };
    generic.members.iter().map(load).collect()
}

/// A strict launch of the only kernel, in one dimension.
pub fn launch(groups: u32, block: u32) -> Launch {
    let mut launch = Launch::new([groups, 1, 1], [block, 1, 1]);
    launch.strict = true;
    launch.instruction_limit = 1_000_000;
    launch
}

impl Code {
    pub fn try_run(&self, launch: &Launch, arguments: &mut [Argument]) -> Result<Report, Error> {
        let mut launch = launch.clone();
        launch.wave64 = self.processor.contains("+wavefrontsize64");
        self.object.run(&launch, arguments)
    }

    #[track_caller]
    pub fn run(&self, launch: &Launch, arguments: &mut [Argument]) -> Report {
        self.try_run(launch, arguments).unwrap_or_else(|error| panic!("{}: {error}", self.processor))
    }
}

/// A buffer of numbers, as an argument. Afterwards the slice holds what the kernel left.
pub fn buffer<T: bytemuck::Pod>(numbers: &mut [T]) -> Argument<'_> {
    Argument::buffer(bytemuck::cast_slice_mut(numbers))
}

/// A number, or an array of them for a vector, as an argument.
pub fn value<T: bytemuck::Pod>(number: T) -> Argument<'static> {
    Argument::value(bytemuck::bytes_of(&number))
}

/// Runs one workgroup of `block` work-items of a kernel that takes `(ptr %out, ptr %in)` on each processor, and
/// compares `%out`, which starts as zeros, with `expected`.
#[track_caller]
pub fn check<In, Out>(processors: &[&str], ir: &str, block: u32, input: &[In], expected: &[Out])
where
    In: bytemuck::Pod,
    Out: bytemuck::Pod + PartialEq + std::fmt::Debug,
{
    for processor in processors {
        for code in compile_for_members(ir, &options(processor)) {
            let mut out = vec![Out::zeroed(); expected.len()];
            code.run(&launch(1, block), &mut [buffer(&mut out), buffer(&mut input.to_vec())]);
            assert_eq!(out, expected, "on {}", code.processor);
        }
    }
}

/// What the first kernel uses.
pub fn resources(ir: &str, processor: &str) -> wavec::abi::Resources {
    let mut options = options(processor);
    options.describe = true;
    Compiler::new().compile(ir, &options).unwrap().description.unwrap().kernels.remove(0).resources
}

/// What `LANES` lanes of a `mesa3d` compute shader `@main(ptr addrspace(1) inreg %out, i32 %id)` leave in `%out`.
#[track_caller]
pub fn run_shader<const LANES: usize>(ir: &str, processor: &str) -> [u32; LANES] {
    let (mut out, mut table, mut launch) = ([0u32; LANES], [0u32; 4], launch(1, LANES as u32));
    launch.kernel = Some("main".into());
    let ids: Vec<u32> = (0..LANES as u32).collect();
    let mut arguments = [
        buffer(&mut table).at(Place::Sgpr(0)),
        buffer(&mut out).at(Place::Sgpr(2)),
        value(0u32).at(Place::Sgpr(4)),
        Argument::value(bytemuck::cast_slice(&ids)).at(Place::Vgpr(0)),
    ];
    compile(ir, &options(processor)).run(&launch, &mut arguments);
    drop(arguments);
    out
}
