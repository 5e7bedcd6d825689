//! What a runtime sets up for a launch under HSA. The layouts are from LLVM's "User Guide for AMDGPU Backend".

use wavec_abi::Kernargs;
use wavec_base::IdVec;
use wavec_ir::{Convention, Linkage, Module, Os, ParamFlags, Signature, Space, Symbol, Type};

use super::memory::{Byte, Global, decode};
use super::{Argument, Launch, Program, Schedule, Stop};
use crate::Datum;
use crate::pure::pointer::{LOCAL_APERTURE, PRIVATE_APERTURE};

/// Calls may pass it on, but what lies there has no model.
pub(super) const QUEUE_ADDRESS: u64 = 0x1000_0000;
const HIDDEN_BYTES: usize = 256;
const MAX_VARIABLE_BYTES: u64 = 1 << 28;

/// Where things lie. The first global objects are the arguments' buffers, in their order.
pub(super) struct Layout {
    pub kernel: Symbol,
    pub addresses: IdVec<Symbol, u64>,
    /// The global object of the first symbol.
    pub first_symbol: usize,
    pub kernarg: u64,
    pub hidden: u64,
    pub dispatch: u64,
    /// Where dynamic LDS starts.
    pub static_lds: u64,
    /// The kernel's `Param`s.
    pub params: Vec<Datum>,
}

fn signature(module: &Module, symbol: Symbol) -> Option<&Signature> {
    Some(&module.signatures[module.symbols[symbol].function()?.signature])
}

fn find_kernel(module: &Module, name: Option<&str>) -> Result<Symbol, Stop> {
    let is_meant = |&symbol: &Symbol| {
        module.bodies[symbol].is_some()
            && signature(module, symbol).is_some_and(|it| it.convention == Convention::Kernel)
            && name.is_none_or(|name| name == module.symbols[symbol].name)
    };
    match module.symbols.ids().filter(is_meant).collect::<Vec<_>>()[..] {
        [only] => Ok(only),
        [] => Err(Stop::Launch("the module has no such kernel".into())),
        _ => Err(Stop::Launch("the module has several kernels; name one".into())),
    }
}

fn put(bytes: &mut [u8], offset: usize, new: &[u8]) {
    bytes[offset..][..new.len()].copy_from_slice(new);
}

fn hidden_block(launch: &Launch, version: u32) -> [u8; HIDDEN_BYTES] {
    let mut block = [0; HIDDEN_BYTES];
    if version == 4 {
        return block;
    }
    for axis in 0..3 {
        put(&mut block, 4 * axis, &launch.groups[axis].to_le_bytes());
        put(&mut block, 12 + 2 * axis, &(launch.block[axis] as u16).to_le_bytes());
    }
    block[64] = dimensions(launch);
    put(&mut block, 120, &launch.dynamic_lds.to_le_bytes());
    put(&mut block, 192, &(PRIVATE_APERTURE as u32).to_le_bytes());
    put(&mut block, 196, &(LOCAL_APERTURE as u32).to_le_bytes());
    put(&mut block, 200, &QUEUE_ADDRESS.to_le_bytes());
    block
}

fn dimensions(launch: &Launch) -> u8 {
    (1..3).rfind(|&axis| launch.groups[axis] > 1 || launch.block[axis] > 1).map_or(1, |axis| axis as u8 + 1)
}

/// As far as the sizes of the grid. Those of the segments are for later passes to decide.
fn dispatch_packet(launch: &Launch) -> [u8; 24] {
    let mut packet = [0; 24];
    packet[2] = dimensions(launch);
    for axis in 0..3 {
        put(&mut packet, 4 + 2 * axis, &(launch.block[axis] as u16).to_le_bytes());
        put(&mut packet, 12 + 4 * axis, &launch.groups[axis].wrapping_mul(launch.block[axis]).to_le_bytes());
    }
    packet
}

impl Layout {
    pub fn new(program: Program, launch: &Launch, schedule: Schedule) -> Result<(Layout, Global), Stop> {
        let module = program.module;
        if program.platform.os != Os::Hsa {
            return Err(Stop::unsupported("launches outside HSA"));
        }
        let (kernel, mut global) = (find_kernel(module, launch.kernel.as_deref())?, Global::default());
        for (index, argument) in launch.arguments.iter().enumerate() {
            let bytes = if let Argument::Buffer(bytes) = argument { &bytes[..] } else { &[] };
            global.add(format!("argument {index}"), bytes)?;
        }
        let first_symbol = global.objects.len();
        let (addresses, lds_end) = place_symbols(module, schedule, &mut global)?;
        let static_lds = program.abi.map_or(lds_end, |abi| abi.function(kernel).lds_bytes.into());

        let info = module.symbols[kernel].function().expect("a kernel is a function");
        let signature = &module.signatures[info.signature];
        let kernargs = Kernargs::new(program.platform, signature, &info.attributes)
            .map_err(|error| Stop::Launch(error.to_string()))?;
        let segment = kernarg_segment(&kernargs, launch, program.platform.version, static_lds)?;
        let kernarg = global.add("the kernarg segment".into(), &segment)?;
        let dispatch = global.add("the modelled part of the dispatch packet".into(), &dispatch_packet(launch))?;

        let segment: Vec<Byte> = segment.into_iter().map(Byte::exact).collect();
        let read = |ty: Type, offset: u32| decode(ty, &segment[offset as usize..][..ty.bytes() as usize]);
        let mut params = Vec::new();
        if let Some(abi) = program.abi {
            params.extend((0..abi.function(kernel).params.len() as u32).map(|it| read(Type::I32, 4 * it)));
        } else {
            for part in &signature.parts {
                let offset = kernargs.offsets[part.param as usize];
                params.push(match signature.params[part.param as usize].flags.contains(ParamFlags::BY_REF) {
                    true => Datum::splat(part.ty, kernarg + u64::from(offset)),
                    false => read(part.ty, offset + part.offset),
                });
            }
        }
        let hidden = kernarg + u64::from(kernargs.hidden_offset);
        Ok((Layout { kernel, addresses, first_symbol, kernarg, hidden, dispatch, static_lds, params }, global))
    }
}

/// Each symbol's address, and the end of static LDS. Every symbol gets a global object, if only an empty one.
fn place_symbols(module: &Module, schedule: Schedule, global: &mut Global) -> Result<(IdVec<Symbol, u64>, u64), Stop> {
    let (first, mut lds_end) = (global.objects.len(), schedule.first_address());
    let (mut addresses, mut dynamic) = (IdVec::new(), Vec::new());
    for (symbol, data) in module.symbols.pairs() {
        let (mut bytes, mut address) = (Vec::new(), Global::address(first + symbol.index()));
        match data.variable() {
            Some(variable) if variable.space == Space::LOCAL => {
                address = lds_end.next_multiple_of(variable.align.max(16).into());
                lds_end = address + variable.bytes.min(MAX_VARIABLE_BYTES);
                dynamic.extend((variable.bytes == 0).then_some(symbol));
            }
            Some(variable) if variable.bytes > MAX_VARIABLE_BYTES => {
                return Err(Stop::unsupported(format!("a variable as large as '{}'", data.name)));
            }
            Some(variable) if let Some(init) = &variable.init => {
                bytes.clone_from(&init.data);
                bytes.resize(variable.bytes as usize, 0);
                for pointer in &init.pointers {
                    let target = Global::address(first + pointer.symbol.index()).wrapping_add_signed(pointer.addend);
                    put(&mut bytes, pointer.offset as usize, &target.to_le_bytes());
                }
            }
            _ => {}
        }
        let is_defined = module.bodies[symbol].is_some() || data.variable().is_some_and(|it| it.init.is_some());
        let is_null = data.linkage == Linkage::Weak && !is_defined;
        global.add(format!("'{}'", data.name), &bytes)?;
        addresses.push(if is_null { 0 } else { address });
    }
    let lds_end = lds_end.next_multiple_of(1024);
    for symbol in dynamic {
        addresses[symbol] = lds_end;
    }
    Ok((addresses, lds_end))
}

fn kernarg_segment(kernargs: &Kernargs, launch: &Launch, version: u32, static_lds: u64) -> Result<Vec<u8>, Stop> {
    let (taken, given) = (kernargs.arguments.len(), launch.arguments.len());
    if taken != given {
        return Err(Stop::Launch(format!("the kernel takes {taken} arguments, not {given}")));
    }
    let mut segment = vec![0; kernargs.hidden_offset as usize];
    let mut lds_end = static_lds as u32 + launch.dynamic_lds;
    for (index, (slot, argument)) in kernargs.arguments.iter().zip(&launch.arguments).enumerate() {
        let bytes = match argument {
            Argument::Buffer(_) => Global::address(index).to_le_bytes().to_vec(),
            Argument::Value(bytes) => bytes.clone(),
            Argument::Local(bytes) => {
                let start = lds_end.next_multiple_of(slot.pointee_align.unwrap_or(1).max(16));
                lds_end = start.saturating_add(*bytes);
                start.to_le_bytes().to_vec()
            }
        };
        if bytes.len() > slot.size as usize {
            return Err(Stop::Launch(format!("argument {index} has {} bytes, not {}", slot.size, bytes.len())));
        }
        put(&mut segment, slot.offset as usize, &bytes);
    }
    segment.extend(hidden_block(launch, version));
    Ok(segment)
}
