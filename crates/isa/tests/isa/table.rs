//! Holds each row of the table, in each form, against our own decoder and parser and against llvm-mc-22.

use std::collections::BTreeMap;
use std::io::Write;
use std::process::{Command, Stdio};

use wavec_isa::{
    Decoded, Encoded, Form, Generation, Inst, Op, Operand, Reg, Target, check, decode, encode, encode_dual, parse,
};

use crate::samples::{basic, samples, targets};

fn bytes(encoded: Encoded) -> Vec<u8> {
    let mut bytes = Vec::new();
    encoded.append_to(&mut bytes);
    bytes
}

fn all_samples(target: Target) -> Vec<Inst> {
    Op::all().iter().flat_map(|&op| samples(target, op)).collect()
}

fn pairs(target: Target) -> Vec<(Inst, Inst)> {
    let duals: Vec<Op> = Op::all().iter().copied().filter(|&op| target.supports_form(op, Form::Dual)).collect();
    let odd = |mut inst: Inst| {
        for operand in inst.defs.iter_mut().chain(&mut inst.srcs).filter(|operand| operand.is_vgpr()) {
            *operand = Operand::Reg(Reg(operand.regs().start as u16 + 1), 1);
        }
        inst
    };
    let firsts = duals.iter().filter(|op| op.dual_number() < Some(16));
    let ops = firsts.flat_map(|&x| duals.iter().map(move |&y| (x, y)));
    ops.map(|(x, y)| (basic(target, x, Form::Dual), odd(basic(target, y, Form::Dual)))).collect()
}

/// Fails with the first few faults of each target.
fn report(faults: &BTreeMap<String, Vec<String>>) {
    let shown =
        faults.iter().flat_map(|(target, list)| list.iter().take(10).map(move |fault| format!("{target}: {fault}")));
    assert!(faults.is_empty(), "{}", shown.collect::<Vec<_>>().join("\n"));
}

fn round_trip(target: Target, inst: &Inst) -> Result<(), String> {
    check(target, inst).map_err(|error| error.to_string())?;
    let (code, text) = (bytes(encode(target, inst).unwrap()), inst.display(target).to_string());
    let decoded = decode(target, &code);
    if decoded != Some(Decoded { inst: *inst, second: None, size: code.len() as u32 }) {
        return Err(format!("{text} decodes as {:?}", decoded.map(|decoded| decoded.display(target).to_string())));
    }
    let parsed = parse(target, &text, &mut |_| unreachable!()).map_err(|error| error.to_string())?.unwrap();
    if encode(target, &parsed).map(bytes) != Ok(code) {
        return Err(format!("{text} parses as {}", parsed.display(target)));
    }
    Ok(())
}

#[test]
fn every_form_survives_encoding_and_printing() {
    let mut faults: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for target in targets() {
        let insts = all_samples(target);
        assert!(insts.len() > 1000);
        for fault in insts.iter().filter_map(|inst| round_trip(target, inst).err()) {
            faults.entry(target.to_string()).or_default().push(fault);
        }
        for (x, y) in pairs(target) {
            let decoded = decode(target, &bytes(encode_dual(target, &x, &y).unwrap())).unwrap();
            assert_eq!((decoded.inst, decoded.second), (x, Some(y)));
        }
    }
    report(&faults);
}

/// The bytes of each line, or why it is refused. `None` without the tool.
fn assemble(target: Target, lines: &[&str], halves: bool) -> Option<Vec<Result<Vec<u8>, String>>> {
    let features = format!("-mattr=+wavefrontsize{}{}", target.wave_size(), if halves { ",+real-true16" } else { "" });
    let mut command = Command::new("llvm-mc-22");
    command.args(["-triple=amdgcn-amd-amdhsa", "-show-encoding", &format!("-mcpu={}", target.name()), &features]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().ok()?;
    child.stdin.take().unwrap().write_all(lines.join("\n").as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let (stdout, stderr) = (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap());
    let errors = stderr.lines().filter_map(|line| line.strip_prefix("<stdin>:")?.split_once(':'));
    let errors: BTreeMap<usize, &str> = errors.map(|(number, message)| (number.parse().unwrap(), message)).collect();
    let mut encodings = stdout.lines().filter_map(|line| line.split_once("encoding: [")?.1.strip_suffix(']'));
    let answer = |number| match errors.get(&number) {
        Some(message) => Err(message.to_string()),
        None => {
            let bytes = encodings.next().ok_or("no answer")?.split(',');
            Ok(bytes.map(|byte| u8::from_str_radix(&byte[2..], 16).unwrap()).collect())
        }
    };
    Some((1..=lines.len()).map(answer).collect())
}

#[test]
fn llvm_mc_assembles_every_form_to_the_same_bytes() {
    let mut faults: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for target in targets() {
        // gfx12's halves of registers need a flag, which would refuse the other spelling.
        let mut groups = [Vec::new(), Vec::new()];
        for inst in all_samples(target) {
            let text = inst.display(target);
            let needs_flag = target.generation() == Generation::Gfx12 && text.names_halves();
            if let (true, Ok(encoded)) = (needs_flag || text.reassembles(), encode(target, &inst)) {
                groups[usize::from(needs_flag)].push((text.to_string(), bytes(encoded)));
            }
        }
        for (x, y) in pairs(target) {
            let text = format!("{} :: {}", x.display(target), y.display(target));
            groups[0].push((text, bytes(encode_dual(target, &x, &y).unwrap())));
        }
        for (group, halves) in groups.iter().zip([false, true]).filter(|(group, _)| !group.is_empty()) {
            let lines: Vec<&str> = group.iter().map(|(text, _)| text.as_str()).collect();
            let Some(answers) = assemble(target, &lines, halves) else {
                assert!(std::env::var_os("WAVEC_REQUIRE_ORACLES").is_none(), "llvm-mc-22 is missing");
                return eprintln!("skipped: llvm-mc-22 is missing");
            };
            for ((text, ours), theirs) in
                group.iter().zip(answers).filter(|((_, ours), theirs)| theirs.as_ref() != Ok(ours))
            {
                faults.entry(target.to_string()).or_default().push(format!("{text}: {ours:02x?} but {theirs:02x?}"));
            }
        }
    }
    report(&faults);
}
