//! Runs a launch of a kernel, before or after the ABI's pass.
//!
//! Workgroups run one after another, and the waves of a workgroup take turns. Each lane runs on its own until it comes
//! to an instruction that other lanes can observe: a convergent one, a fence, or an atomic or volatile access. Of the
//! waiting lanes of a wave, those that are least far along execute theirs together. So lanes reconverge as early as
//! the control flow allows. Memory is sequentially consistent.

mod access;
mod lane;
mod memory;
mod setup;
mod wave;

use std::cell::OnceCell;
use std::fmt;

use wavec_abi::ModuleAbi;
use wavec_base::IdVec;
use wavec_ir::{Attributes, Function, KnownBitsAnalysis, Loops, Module, Symbol};

use crate::{Datum, Evaluator, Unsupported};
use lane::Lane;
pub use memory::Byte;
use memory::{Global, Object};
use setup::Layout;
use wave::Wave;

/// A module of ordered functions.
#[derive(Clone, Copy)]
pub struct Program<'a> {
    pub module: &'a Module,
    /// What the ABI's pass decided, once it has run.
    pub abi: Option<&'a ModuleAbi>,
    pub platform: wavec_abi::Platform,
    pub waves: Waves,
}

/// What the IR can observe of the processor.
#[derive(Clone, Copy, Debug)]
pub struct Waves {
    pub size: u32,
    /// `ds.bpermute` stays within each half of a wave64, as on RDNA 1 to 3.
    pub permutes_within_halves: bool,
}

#[derive(Clone, Debug)]
pub enum Argument {
    Buffer(Vec<u8>),
    /// Little-endian bytes.
    Value(Vec<u8>),
    /// A pointer to this many bytes of LDS.
    Local(u32),
}

#[derive(Clone, Debug)]
pub struct Launch {
    /// It may be left out if the module has only one.
    pub kernel: Option<String>,
    pub groups: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_lds: u32,
    pub arguments: Vec<Argument>,
    /// The most instructions that all lanes together may run.
    pub limit: u64,
}

/// Two ways to settle what the IR leaves to the machine. A result that differs between them is open.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Schedule {
    Forward,
    /// Runs workgroups, waves and lanes from last to first, and gives LDS and stack objects other addresses.
    Backward,
}

impl Schedule {
    fn order<T>(self, items: impl Iterator<Item = T>) -> Vec<T> {
        let mut items: Vec<T> = items.collect();
        if self == Schedule::Backward {
            items.reverse();
        }
        items
    }

    /// Where LDS variables and the stack start.
    fn first_address(self) -> u64 {
        if self == Schedule::Backward { 0x1110 } else { 0 }
    }
}

/// What a launch leaves.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// For each argument its buffer, or nothing if it is none.
    pub buffers: Vec<Vec<Byte>>,
    /// The functions that ran.
    pub reached: Vec<Symbol>,
    /// A branch or an address depended on undefined bits or on rounding, so another outcome may be as right.
    pub took_open_path: bool,
}

/// Why a launch did not finish.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    Unsupported(Unsupported),
    /// The program has undefined behaviour, traps, or contradicts an analysis.
    Undefined(String),
    /// The launch does not fit the module.
    Launch(String),
    TooLong,
}

impl Stop {
    fn unsupported(what: impl Into<String>) -> Stop {
        Stop::Unsupported(Unsupported(what.into()))
    }
}

impl From<Unsupported> for Stop {
    fn from(unsupported: Unsupported) -> Stop {
        Stop::Unsupported(unsupported)
    }
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Stop::Unsupported(what) => what.fmt(f),
            Stop::Undefined(cause) | Stop::Launch(cause) => f.write_str(cause),
            Stop::TooLong => f.write_str("the launch ran past its limit of instructions"),
        }
    }
}

impl std::error::Error for Stop {}

/// A function that has been reached, with its analyses.
struct Body<'a> {
    symbol: Symbol,
    func: &'a Function,
    attributes: &'a Attributes,
    loops: Loops,
    known: KnownBitsAnalysis,
}

/// What all lanes share.
struct Machine<'a> {
    program: Program<'a>,
    launch: &'a Launch,
    schedule: Schedule,
    bodies: &'a IdVec<Symbol, OnceCell<Body<'a>>>,
    layout: Layout,
    global: Global,
    lds: Object,
    group: [u32; 3],
    evaluator: Evaluator,
    steps: u64,
    took_open_path: bool,
}

/// The points of a grid, with x running fastest.
fn grid([width, height, depth]: [u32; 3]) -> impl Iterator<Item = [u32; 3]> {
    (0..depth).flat_map(move |z| (0..height).flat_map(move |y| (0..width).map(move |x| [x, y, z])))
}

impl Program<'_> {
    pub fn run(self, launch: &Launch, schedule: Schedule) -> Result<Outcome, Stop> {
        let bodies: IdVec<Symbol, OnceCell<Body>> = self.module.symbols.ids().map(|_| OnceCell::new()).collect();
        let (layout, global) = Layout::new(self, launch, schedule)?;
        let mut machine = Machine {
            program: self,
            launch,
            schedule,
            bodies: &bodies,
            layout,
            global,
            lds: Object::segment("LDS"),
            group: [0; 3],
            evaluator: Evaluator::default(),
            steps: 0,
            took_open_path: false,
        };
        // The legalizer relies on it.
        machine.evaluator.conversions_saturate = self.abi.is_some();
        for group in schedule.order(grid(launch.groups)) {
            machine.run_group(group)?;
        }
        let buffers = machine.global.objects.drain(..launch.arguments.len()).map(|object| object.bytes).collect();
        let reached = bodies.iter().filter_map(|body| Some(body.get()?.symbol)).collect();
        Ok(Outcome { buffers, reached, took_open_path: machine.took_open_path })
    }
}

impl<'a> Machine<'a> {
    fn body(&self, symbol: Symbol) -> Result<&'a Body<'a>, Stop> {
        let data = &self.program.module.symbols[symbol];
        let (Some(func), Some(info)) = (&self.program.module.bodies[symbol], data.function()) else {
            return Err(Stop::unsupported(format!("'{}', which has no body", data.name)));
        };
        Ok(self.bodies[symbol].get_or_init(|| {
            let mut known = KnownBitsAnalysis::default();
            known.compute(func, &info.attributes);
            Body { symbol, func, attributes: &info.attributes, loops: Loops::new(func), known }
        }))
    }

    fn function_at(&mut self, address: &Datum) -> Result<Symbol, Stop> {
        let address = self.decide(address, "a callee")?;
        let object = self.global.find(address).filter(|&(_, offset)| offset == 0);
        let number = object.and_then(|(index, _)| index.checked_sub(self.layout.first_symbol));
        let symbol = number.filter(|&number| number < self.bodies.len()).map(Symbol::new);
        let symbol = symbol.ok_or_else(|| Stop::Undefined(format!("{address:#x} is no function")))?;
        self.body(symbol).map(|_| symbol)
    }

    fn run_group(&mut self, group: [u32; 3]) -> Result<(), Stop> {
        self.group = group;
        self.lds.bytes.clear();
        let mut waves: Vec<Wave> = Vec::new();
        for (index, ids) in (0..).zip(grid(self.launch.block)) {
            if index % self.program.waves.size == 0 {
                waves.push(Wave::default());
            }
            let lane = Lane::new(self, index, ids)?;
            waves.last_mut().expect("the first lane starts a wave").lanes.push(lane);
        }
        let mut waves = self.schedule.order(waves.into_iter());
        while !waves.is_empty() {
            for wave in waves.iter_mut().filter(|wave| !wave.is_at_barrier) {
                wave.take_turn(self)?;
            }
            waves.retain(|wave| !wave.has_ended());
            if waves.iter().all(|wave| wave.is_at_barrier) {
                for wave in waves.iter_mut() {
                    wave.is_at_barrier = false;
                }
            }
        }
        Ok(())
    }
}
