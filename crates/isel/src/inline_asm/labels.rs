//! The labels of one statement, and the branches to them.
//!
//! A label is a name, or a number that may be defined many times: `1b` is the nearest `1:` before, and `1f` the nearest
//! after. The register allocator takes a statement for one instruction, so no branch may leave it.

use rustc_hash::FxHashMap;
use wavec_base::{Error, Result};
use wavec_isa::{self as isa, Op, Target};

#[derive(Default)]
pub(super) struct Labels<'a> {
    /// By name, the index of the instruction that follows each definition.
    definitions: FxHashMap<&'a str, Vec<usize>>,
    /// Each branch's index, and the label as it is written there.
    branches: Vec<(usize, &'a str)>,
}

fn is_numeric(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_digit())
}

impl<'a> Labels<'a> {
    /// Takes the labels and the branch, if any, that a line has. Returns what is left of it to assemble.
    pub fn read(&mut self, target: Target, line: &'a str, insts: &mut Vec<isa::Inst>) -> Result<&'a str> {
        let mut line = isa::without_comment(line);
        while let Some((name, rest)) = line.split_once(':')
            && let name = name.trim_end()
            && !name.is_empty()
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.'))
        {
            let definitions = self.definitions.entry(name).or_default();
            if !definitions.is_empty() && !is_numeric(name) {
                return Err(Error::new(format!("the label '{name}' is defined twice")));
            }
            definitions.push(insts.len());
            line = rest.trim_start();
        }

        let (mnemonic, label) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        match target.op_by_mnemonic(&mnemonic.to_ascii_lowercase()) {
            Some(
                op @ (Op::s_branch
                | Op::s_cbranch_scc0
                | Op::s_cbranch_scc1
                | Op::s_cbranch_vccz
                | Op::s_cbranch_vccnz
                | Op::s_cbranch_execz
                | Op::s_cbranch_execnz),
            ) => {
                self.branches.push((insts.len(), label.trim()));
                insts.push(isa::Inst::with_imm(op, 0));
                Ok("")
            }
            _ => Ok(line),
        }
    }

    /// Gives each branch its distance in instructions.
    pub fn resolve(&self, insts: &mut [isa::Inst]) -> Result<()> {
        for &(index, label) in &self.branches {
            let Some(target) = self.find(index, label) else {
                return Err(Error::new(format!(
                    "a branch must go to a label of its own statement, and '{label}' is none"
                )));
            };
            insts[index].mods.offset = target as i32 - index as i32;
        }
        Ok(())
    }

    fn find(&self, branch: usize, label: &str) -> Option<usize> {
        match label.strip_suffix(['b', 'f']) {
            Some(number) if is_numeric(number) => {
                let definitions = self.definitions.get(number)?;
                let (before, after) = definitions.split_at(definitions.partition_point(|&index| index <= branch));
                if label.ends_with('b') { before.last().copied() } else { after.first().copied() }
            }
            // A bare number is a distance in dwords, which inserted waits would change.
            _ if is_numeric(label) => None,
            _ => self.definitions.get(label)?.first().copied(),
        }
    }
}
