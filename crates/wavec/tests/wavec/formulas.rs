//! Runs many small formulas in one kernel, each work-item on one row of operands, and compares their results.

use std::fmt::Write;

use crate::harness::{buffer, compile, launch, options};

/// The operands `%a`, `%b` and `%c`.
pub type Row = [u128; 3];

const WORKGROUP: usize = 64;
const UNIFORM_ROWS: usize = 24;

pub struct Formula {
    /// Instructions, the last of which gives the result. `%_` starts a name of the formula's own.
    text: String,
    ty: String,
    bits: u32,
    /// The right result if the given one is not acceptable.
    judge: Box<dyn Fn(Row, u128) -> Option<u128>>,
}

impl Formula {
    pub fn judged(ty: &str, bits: u32, text: &str, judge: impl Fn(Row, u128) -> Option<u128> + 'static) -> Formula {
        Formula { text: text.to_owned(), ty: ty.to_owned(), bits, judge: Box::new(judge) }
    }

    /// `expected` gives none where the result is poison.
    pub fn exact(ty: &str, bits: u32, text: &str, expected: impl Fn(Row) -> Option<u128> + 'static) -> Formula {
        Formula::judged(ty, bits, text, move |row, found| {
            expected(row).map(|right| right & ones(bits)).filter(|&right| right != found)
        })
    }
}

pub fn ones(bits: u32) -> u128 {
    u128::MAX >> (128 - bits)
}

pub fn signed(bits: u32, value: u128) -> i128 {
    (value << (128 - bits)) as i128 >> (128 - bits)
}

/// Seeded numbers with every bit mixed.
pub fn noise(seed: u64) -> impl Iterator<Item = u128> {
    let step = |state: &u128| Some((state ^ state >> 61).wrapping_mul(0xda94_2042_e4dd_58b5_9e37_79b9_7f4a_7c15) + 1);
    std::iter::successors(Some(u128::from(seed) + 1), step).skip(3)
}

/// Each pair of `edges`, then `others` in threes.
pub fn rows(edges: &[u128], others: &[u128]) -> Vec<Row> {
    let pairs = (0..edges.len().pow(2)).map(|n| [n, n / edges.len(), n / 3].map(|index| edges[index % edges.len()]));
    pairs.chain(others.as_chunks().0.iter().copied()).collect()
}

fn module(operand: &str, attributes: &str, block: usize, formulas: &[Formula]) -> String {
    let lane = if block == 1 { "0" } else { "%lane" };
    let mut text = format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %in, ptr addrspace(1) %out) {attributes} {{
           %lane = call i32 @llvm.amdgcn.workitem.id.x()
           %group = call i32 @llvm.amdgcn.workgroup.id.x()
           %first = mul i32 %group, {block}
           %row = add i32 %first, {lane}\n"
    );
    for (index, name) in ["a", "b", "c"].iter().enumerate() {
        writeln!(text, "%{name}.at = getelementptr [3 x i128], ptr addrspace(1) %in, i32 %row, i32 {index}").unwrap();
        writeln!(text, "%{name} = load {operand}, ptr addrspace(1) %{name}.at, align 16").unwrap();
    }
    for (index, formula) in formulas.iter().enumerate() {
        let body = formula.text.replace("%_", &format!("%f{index}."));
        let (steps, last) = body.rsplit_once('\n').unwrap_or(("", &body));
        let place = format!("[{} x i128], ptr addrspace(1) %out, i32 %row, i32 {index}", formulas.len());
        writeln!(text, "{steps}\n%r{index} = {last}\n%to{index} = getelementptr {place}").unwrap();
        writeln!(text, "store {} %r{index}, ptr addrspace(1) %to{index}, align 16", formula.ty).unwrap();
    }
    text + "ret void\n}\n"
}

/// Runs each row in a lane of its own. Then it runs some in a wave of their own, where their operands are uniform.
pub fn check(processors: &[&str], operand: &str, attributes: &str, rows: &[Row], formulas: &[Formula]) {
    let in_lanes: Vec<Row> = rows.iter().copied().cycle().take(rows.len().next_multiple_of(WORKGROUP)).collect();
    let in_waves: Vec<Row> = rows.iter().copied().step_by(rows.len().div_ceil(UNIFORM_ROWS) | 1).collect();
    let runs = processors.iter().map(|processor| (processor, WORKGROUP, &in_lanes));
    let mut faults = Vec::new();
    for (processor, block, rows) in runs.chain(processors.last().map(|processor| (processor, 1, &in_waves))) {
        let mut results = vec![0u128; rows.len() * formulas.len()];
        let code = compile(&module(operand, attributes, block, formulas), &options(processor));
        let launch = launch((rows.len() / block) as u32, block as u32);
        code.run(&launch, &mut [buffer(&mut rows.concat()), buffer(&mut results)]);
        for (index, formula) in formulas.iter().enumerate() {
            faults.extend(rows.iter().zip(results.chunks(formulas.len())).find_map(|(&row, results)| {
                let found = results[index] & ones(formula.bits);
                let right = (formula.judge)(row, found)?;
                Some(format!(
                    "{processor}, in groups of {block}: `{}` of {row:x?} is {right:#x}, not {found:#x}",
                    formula.text
                ))
            }));
        }
    }
    assert!(faults.is_empty(), "{attributes}\n{}", faults.join("\n"));
}
