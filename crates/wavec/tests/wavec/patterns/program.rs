//! A kernel that computes many small expressions, and the comparison of its results with the interpreter's.

use std::fmt::Write;

use fastrand::Rng;
use wavec_interp::{Datum, Evaluator};
use wavec_ir::{Op, Type, Value};

use super::operations::{Operand, Operation};
use crate::harness::{buffer, compile, launch, options};

const GROUPS: usize = 3;
const GROUP_SIZE: usize = 8;
const ITEMS: usize = GROUPS * GROUP_SIZE;

/// Each load and each store has a row of the input or the output, with a slot for every work-item.
type Row = [u64; ITEMS];

pub struct Program<'a> {
    operations: &'a [Operation],
    rng: Rng,
    body: String,
    value_count: usize,
    inputs: Vec<Row>,
    /// The text of the expression that each store belongs to.
    outputs: Vec<String>,
    /// The values of the expression being written, which may be used again.
    reusable: Vec<(Type, String)>,
}

/// A number that is likely to sit on the edge of some pattern's condition.
fn edge_integer(rng: &mut Rng, bits: u32) -> u64 {
    let (power, byte) = (1u64 << rng.u32(..bits), 8 * rng.u32(..bits.div_ceil(8)));
    let choices = [rng.u64(..), rng.u64(..66), power, power - 1, power + 1, power.wrapping_neg(), u64::MAX];
    let bytewise = [u64::from(byte), 0xff << byte, (1 << byte) - 1, rng.u64(..18).wrapping_neg()];
    rng.choice([&choices[..], &bytewise].concat()).unwrap()
}

fn edge_element(rng: &mut Rng, ty: Type) -> u64 {
    if ty.is_int() {
        return edge_integer(rng, ty.element_bits()) & ty.mask();
    }
    let specials = [0.0, 0.5, 1.0, 2.0, 4.0, 255.0, 0.5 / std::f64::consts::PI, f64::INFINITY, f64::NAN];
    let magnitude = match rng.u32(..8) {
        0 => return rng.u64(1..70) | u64::from(rng.bool()) << (ty.element_bits() - 1),
        1..4 => rng.choice(specials).unwrap(),
        _ => rng.f64() * f64::from(1 << rng.u32(..12)),
    };
    let number = if rng.u32(..3) == 0 { -magnitude } else { magnitude };
    match ty.element() {
        Type::F16 => half::f16::from_f64(number).to_bits().into(),
        Type::BF16 => half::bf16::from_f64(number).to_bits().into(),
        Type::F32 => (number as f32).to_bits().into(),
        _ => number.to_bits(),
    }
}

fn edge_value(rng: &mut Rng, Operand { ty, bound }: Operand) -> u64 {
    let mut element = || edge_element(rng, ty) % bound.map_or(u64::MAX, u64::from);
    let first = element();
    let mut elements: Vec<u64> = (0..ty.element_count()).map(|_| element()).collect();
    if rng.u32(..3) == 0 {
        elements.fill(first);
    }
    (0..).zip(elements).map(|(lane, bits)| bits << (lane * ty.element_bits())).sum()
}

impl<'a> Program<'a> {
    pub fn new(operations: &'a [Operation], rng: Rng) -> Program<'a> {
        let (inputs, outputs, reusable) = Default::default();
        Program { operations, rng, body: String::new(), value_count: 0, inputs, outputs, reusable }
    }

    fn define(&mut self, text: &str) -> String {
        self.value_count += 1;
        writeln!(self.body, "%v{} = {text}", self.value_count).unwrap();
        format!("%v{}", self.value_count)
    }

    fn address(&mut self, base: &str, row: usize) -> String {
        self.define(&format!("getelementptr inbounds [{ITEMS} x i64], ptr addrspace(1) {base}, i32 {row}"))
    }

    fn constant(&mut self, operand: Operand) -> String {
        let (ty, bits) = (operand.ty, edge_value(&mut self.rng, operand));
        self.define(&format!("bitcast i{} {bits} to {ty}", ty.bits()))
    }

    fn load(&mut self, operand: Operand, is_uniform: bool) -> String {
        let mut row: Row = std::array::from_fn(|_| edge_value(&mut self.rng, operand));
        if is_uniform {
            row = std::array::from_fn(|item| row[item / GROUP_SIZE]);
        }
        let address = self.address(if is_uniform { "%uniform" } else { "%divergent" }, self.inputs.len());
        self.inputs.push(row);
        self.define(&format!("load {}, ptr addrspace(1) {address}, align 8", operand.ty))
    }

    /// An operand that the enumeration leaves open. `uniform_odds` is out of 4.
    fn any_operand(&mut self, operand: Operand, uniform_odds: u32, may_nest: bool) -> String {
        let earlier: Vec<&String> =
            self.reusable.iter().filter(|(ty, _)| *ty == operand.ty).map(|(_, name)| name).collect();
        let name = match self.rng.u32(..10) {
            0 | 1 if !earlier.is_empty() && operand.bound.is_none() => self.rng.choice(earlier).unwrap().clone(),
            2 if may_nest && operand.bound.is_none() => {
                let candidates: Vec<_> = self.operations.iter().filter(|each| each.result == operand.ty).collect();
                let operation = self.rng.choice(candidates).unwrap();
                self.apply(operation, None, uniform_odds, false)
            }
            3..6 => self.constant(operand),
            _ => {
                let is_uniform = self.rng.u32(..4) < uniform_odds;
                self.load(operand, is_uniform)
            }
        };
        self.reusable.push((operand.ty, name.clone()));
        name
    }

    fn apply(&mut self, operation: &Operation, given: Option<(usize, &str)>, odds: u32, may_nest: bool) -> String {
        let mut text = operation.text.clone();
        for (index, &operand) in operation.operands.iter().enumerate() {
            let name = match (given, operand.bound) {
                (Some((position, name)), None) if position == index => name.to_owned(),
                (Some((position, name)), Some(bound)) if position == index => {
                    let (ty, mask) = (operand.ty, bound - 1);
                    let mask =
                        if ty.is_vector() { format!("splat ({} {mask})", ty.element()) } else { mask.to_string() };
                    self.define(&format!("and {ty} {name}, {mask}"))
                }
                _ => self.any_operand(operand, odds, may_nest),
            };
            text = text.replace(&format!("${index}"), &name);
        }
        self.define(&text)
    }

    pub fn add_expression(&mut self, outer: &Operation, position: usize, inner: &Operation) {
        let start = self.body.len();
        self.reusable.clear();
        let uniform_odds = self.rng.choice([0, 2, 4]).unwrap();
        let inner_value = self.apply(inner, None, uniform_odds, true);
        let outer_value = self.apply(outer, Some((position, &inner_value)), uniform_odds, true);
        let lines: Vec<&str> = self.body[start..].lines().filter(|line| !line.contains("getelementptr")).collect();
        let text = lines.join("\n");
        let mut results = vec![(outer.result, outer_value)];
        // A pattern must leave alone what has another user.
        if self.rng.u32(..4) == 0 {
            results.push(self.rng.choice([&self.reusable[..], &[(inner.result, inner_value)]].concat()).unwrap());
        }
        for (ty, name) in results {
            let address = self.address("%results", self.outputs.len());
            writeln!(self.body, "store {ty} {name}, ptr addrspace(1) {address}, align 8").unwrap();
            self.outputs.push(format!("{name} of\n{text}"));
        }
    }

    fn kernel(&self) -> String {
        format!(
            "define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, ptr addrspace(1) noalias %in) {{
               %lane = call i32 @llvm.amdgcn.workitem.id.x()
               %group = call i32 @llvm.amdgcn.workgroup.id.x()
               %first = mul i32 %group, {GROUP_SIZE}
               %item = add i32 %first, %lane
               %uniform = getelementptr i64, ptr addrspace(1) %in, i32 %first
               %divergent = getelementptr i64, ptr addrspace(1) %in, i32 %item
               %results = getelementptr i64, ptr addrspace(1) %out, i32 %item
               {}
               ret void
             }}",
            self.body
        )
    }

    /// Describes each wrong result in `faults`, and returns how many results were compared.
    pub fn check(mut self, processor: &str, faults: &mut Vec<String>) -> usize {
        let text = self.kernel();
        let mut results = vec![[0; ITEMS]; self.outputs.len()];
        let code = compile(&text, &options(processor));
        code.run(&launch(GROUPS as u32, GROUP_SIZE as u32), &mut [buffer(&mut results), buffer(&mut self.inputs)]);

        let module = wavec_llvm::parse(&text).unwrap();
        let func = module.bodies.iter().flatten().next().unwrap();
        let all = |op| func.placed_values().filter(|&value| func.op(value) == op).collect::<Vec<Value>>();
        let (loads, stores) = (all(Op::Load), all(Op::Store));
        assert_eq!((loads.len(), stores.len()), (self.inputs.len(), self.outputs.len()));
        let datum = |value: Value, bits: u64| Datum::from_bytes(func.ty(value), &bits.to_le_bytes());

        let (mut evaluator, mut compared) = (Evaluator::default(), 0);
        for ((store, row), description) in stores.into_iter().zip(results).zip(&self.outputs) {
            let stored = func.arg(store, 1);
            for (item, bits) in row.into_iter().enumerate() {
                let mut operands = Vec::new();
                let mut loaded = |value| {
                    let row = loads.binary_search(&value).ok()?;
                    Some(operands.push_mut(datum(value, self.inputs[row][item])).clone())
                };
                let expected = evaluator.expression(func, stored, &mut loaded).unwrap();
                if expected.is_approximate() {
                    continue;
                }
                compared += usize::from(!expected.has_poison());
                let found = datum(stored, bits);
                if !expected.allows(&found) {
                    faults
                        .push(format!("{processor}: {description}\nwith {operands:?}\nis {expected:?}, not {found:?}"));
                    break;
                }
            }
        }
        compared
    }
}
