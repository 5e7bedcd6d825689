//! Warnings: options and attributes that have no effect on the output, which still computes the right results.

use wavec_abi::{Platform, Targets};
use wavec_base::Error;
use wavec_codeobject::CompiledModule;
use wavec_ir::{Module, Os};
use wavec_isa::{Feature, FeatureList};

use crate::{Options, Source};

/// An empty file is valid IR, but it is also what a front end that failed leaves.
pub(crate) fn empty_inputs(sources: &[Source]) -> impl Iterator<Item = Error> {
    let empty = sources.iter().filter(|source| source.bytes.trim_ascii().is_empty());
    empty.map(|source| Error::new(format!("`{}` is empty", source.name)))
}

/// The register limits that entry points had to exceed, for an instruction or for the calling convention.
pub(crate) fn register_limits(program: &CompiledModule) -> Vec<Error> {
    let mut found = Vec::new();
    for symbol in program.functions.iter().map(|compiled| compiled.symbol) {
        let (data, function, usage) =
            (&program.module.symbols[symbol], program.abi.function(symbol), &program.usage[symbol]);
        if !function.convention.is_entry() {
            continue;
        }
        let attributes = &data.function().expect("only functions have code").attributes;
        // Where AGPRs share the file, the attribute counts one half of it.
        let files = 1 + u32::from(function.target.has(Feature::Agprs));
        let counts = [
            ("amdgpu-num-sgpr", usage.sgpr_count(function.target)),
            ("amdgpu-num-vgpr", usage.vgpr_count().div_ceil(files)),
        ];
        for (key, used) in counts {
            let asked = attributes.get(key).and_then(|text| text.parse::<u32>().ok());
            if let Some(asked) = asked.filter(|asked| (1..used).contains(asked)) {
                found.push(Error::at(
                    data.pos,
                    format!("'{}' needs {used} registers, though \"{key}\" allows {asked}", data.name),
                ));
            }
        }
    }
    found
}

/// `Error` serves here as a message with a position. No message comes twice.
pub(crate) fn requests(module: &Module, platform: Platform, targets: &Targets, options: &Options) -> Vec<Error> {
    let mattr = FeatureList::parse(&options.mattr).expect("the targets were made from this list");
    let mut found: Vec<Error> = mattr.warnings(targets.module).map(Error::new).collect();
    if let Some(asked) = options.code_object_version.filter(|&asked| asked != platform.version) {
        let version = platform.version;
        found.push(Error::new(format!("code object version {asked} is ignored: the module asks for {version}")));
    }
    if platform.clover && platform.os == Os::Hsa {
        found.push(Error::new("the Clover layout is ignored: it does not apply under HSA"));
    }
    found.extend(targets.warnings.iter().cloned());
    for (data, _) in module.symbols.iter().zip(module.bodies.iter()).filter(|(_, body)| body.is_some()) {
        let attributes = &data.function().expect("only functions have bodies").attributes;
        if attributes.names_section {
            found.push(Error::at(data.pos, "a function's section is ignored: all code goes in .text"));
        }
        if attributes.workgroup_size.is_none() && attributes.get("amdgpu-flat-work-group-size").is_some() {
            let message = "\"amdgpu-flat-work-group-size\" is ignored: it must be a range within 1 to 1024";
            found.push(Error::at(data.pos, message));
        }
    }
    let mut seen = rustc_hash::FxHashSet::default();
    found.retain(|each| seen.insert(each.message().to_owned()));
    found
}
