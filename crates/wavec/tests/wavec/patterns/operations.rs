//! The pure operations of LLVM's IR whose results are exact, at each type that selection treats in its own way.

use wavec_ir::Type;

pub const TYPES: &[Type] = &[
    Type::I1,
    Type::I8,
    Type::I16,
    Type::I32,
    Type::I64,
    Type::V2I16,
    Type::I8.vector(2),
    Type::I8.vector(4),
    Type::I16.vector(3),
    Type::V2I32,
    Type::F16,
    Type::BF16,
    Type::F32,
    Type::F64,
    Type::V2F16,
    Type::V2F32,
    Type::I1.vector(2),
];

#[derive(Clone, Copy)]
pub struct Operand {
    pub ty: Type,
    /// Most values would give poison here, so it is usually kept below this bound.
    pub bound: Option<u32>,
}

pub struct Operation {
    pub result: Type,
    pub operands: Vec<Operand>,
    /// `$0` to `$2` stand for the operands.
    pub text: String,
}

struct Catalogue {
    result: Type,
    operations: Vec<Operation>,
}

impl Catalogue {
    fn add(&mut self, operands: &[Type], text: String) -> &mut Operation {
        let operands = operands.iter().map(|&ty| Operand { ty, bound: None }).collect();
        self.operations.push_mut(Operation { result: self.result, operands, text })
    }

    fn binary(&mut self, name: &str, ty: Type) -> &mut Operation {
        self.add(&[ty; 2], format!("{name} {ty} $0, $1"))
    }

    fn cast(&mut self, name: &str, from: Type) {
        self.add(&[from], format!("{name} {from} $0 to {}", self.result));
    }

    fn intrinsic(&mut self, name: &str, operands: &[Type], rest: &str) {
        let list: Vec<String> = operands.iter().enumerate().map(|(index, ty)| format!("{ty} ${index}")).collect();
        let (ty, suffix) = (self.result, mangled(operands[0]));
        self.add(operands, format!("call {ty} @llvm.{name}.{suffix}({}{rest})", list.join(", ")));
    }

    fn integer_arithmetic(&mut self) {
        let ty = self.result;
        for name in ["and", "or", "xor", "add", "sub"] {
            self.binary(name, ty);
        }
        if ty.element() == Type::I1 {
            return;
        }
        for name in ["mul", "udiv", "srem"] {
            self.binary(name, ty);
        }
        for name in ["shl", "lshr", "ashr"] {
            self.binary(name, ty).operands[1].bound = Some(ty.element_bits());
        }
        for name in ["umin", "umax", "smin", "smax", "uadd.sat", "usub.sat", "sadd.sat", "ssub.sat"] {
            self.intrinsic(name, &[ty; 2], "");
        }
        for name in ["fshl", "fshr"] {
            self.intrinsic(name, &[ty; 3], "");
        }
        for name in ["abs", "ctlz", "cttz"] {
            self.intrinsic(name, &[ty], ", i1 false");
        }
        self.intrinsic("ctpop", &[ty], "");
        self.intrinsic("bitreverse", &[ty], "");
        if ty.element_bits() >= 16 {
            self.intrinsic("bswap", &[ty], "");
        }
    }

    fn float_arithmetic(&mut self) {
        let ty = self.result;
        for name in ["fadd", "fsub", "fmul"] {
            self.binary(name, ty);
        }
        self.add(&[ty], format!("fneg {ty} $0"));
        for name in ["fabs", "canonicalize", "floor", "ceil", "trunc", "rint"] {
            self.intrinsic(name, &[ty], "");
        }
        for name in ["copysign", "minnum", "maxnum", "minimum", "maximum"] {
            self.intrinsic(name, &[ty; 2], "");
        }
        self.intrinsic("fma", &[ty; 3], "");
        let exponent = ty.with_element(Type::I32);
        let name = format!("llvm.ldexp.{}.{}", mangled(ty), mangled(exponent));
        self.add(&[ty, exponent], format!("call {ty} @{name}({ty} $0, {exponent} $1)"));
    }

    fn comparisons(&mut self, of: Type) {
        if of.is_int() {
            for predicate in ["eq", "ne", "ult", "ule", "ugt", "slt", "sge", "sgt"] {
                self.binary(&format!("icmp {predicate}"), of);
            }
        } else {
            for predicate in ["oeq", "olt", "oge", "one", "uno", "ule", "ugt", "une"] {
                self.binary(&format!("fcmp {predicate}"), of);
            }
            self.intrinsic("is.fpclass", &[of], ", i32 348");
        }
    }

    fn conversions(&mut self, from: Type) {
        let (ty, widens) = (self.result, from.bits() < self.result.bits());
        let names: &[&str] = match (from.is_int(), ty.is_int()) {
            (true, true) if widens => &["zext", "sext"],
            (true, true) => &["trunc"],
            (true, false) => &["uitofp", "sitofp"],
            (false, true) if ty.element() == Type::I1 => &[],
            (false, true) => &["fptoui", "fptosi"],
            (false, false) if from.bits() == ty.bits() => &[],
            (false, false) if widens => &["fpext"],
            (false, false) => &["fptrunc"],
        };
        for name in names {
            self.cast(name, from);
        }
    }

    fn rearrangements(&mut self, other: Type) {
        let ty = self.result;
        if other != ty && other.bits() == ty.bits() {
            self.cast("bitcast", other);
        }
        if other.element() != ty.element() {
            return;
        }
        match (other.is_vector(), ty.is_vector()) {
            (true, false) => {
                for lane in 0..other.element_count() {
                    self.add(&[other], format!("extractelement {other} $0, i32 {lane}"));
                }
            }
            (false, true) => {
                for lane in 0..ty.element_count() {
                    self.add(&[ty, other], format!("insertelement {ty} $0, {other} $1, i32 {lane}"));
                }
            }
            (true, true) => {
                let (count, mask) = (other.element_count(), ty.with_element(Type::I32));
                for (first, step) in [(1, 0), (1, 1), (0, count + 1), (count - 1, 2 * count - 1)] {
                    let picks: Vec<_> = (0..ty.element_count())
                        .map(|lane| format!("i32 {}", (first + lane * step) % (2 * count)))
                        .collect();
                    self.add(
                        &[other; 2],
                        format!("shufflevector {other} $0, {other} $1, {mask} <{}>", picks.join(", ")),
                    );
                }
            }
            (false, false) => {}
        }
    }
}

fn mangled(ty: Type) -> String {
    let prefix = match ty.element() {
        Type::BF16 => "bf",
        _ if ty.is_float() => "f",
        _ => "i",
    };
    let lanes = if ty.is_vector() { format!("v{}", ty.element_count()) } else { String::new() };
    format!("{lanes}{prefix}{}", ty.element_bits())
}

/// The operations that give `ty`.
pub fn operations(ty: Type) -> Vec<Operation> {
    let mut catalogue = Catalogue { result: ty, operations: Vec::new() };
    if ty.is_int() {
        catalogue.integer_arithmetic();
    } else {
        catalogue.float_arithmetic();
    }
    catalogue.add(&[Type::I1, ty, ty], format!("select i1 $0, {ty} $1, {ty} $2"));
    if ty.element_count() == 2 {
        catalogue.add(&[Type::I1.vector(2), ty, ty], format!("select <2 x i1> $0, {ty} $1, {ty} $2"));
    }
    for &other in TYPES {
        catalogue.rearrangements(other);
        if other.element_count() == ty.element_count() && other != ty {
            catalogue.conversions(other);
            if ty.element() == Type::I1 {
                catalogue.comparisons(other);
            }
        }
    }
    catalogue.operations
}
