//! Random types, and IR that fills values of them and folds them into one number.

use std::fmt::{self, Display, Write};

use fastrand::Rng;

#[derive(Clone, Copy, PartialEq)]
pub enum Scalar {
    Int(u32),
    Float(&'static str, u32),
    Pointer(u32),
}

#[derive(Clone)]
pub enum Type {
    Scalar(Scalar),
    Vector(u32, Scalar),
    Array(u32, Box<Type>),
    Struct { packed: bool, members: Vec<Type> },
}

const FLOATS: [Scalar; 4] =
    [Scalar::Float("half", 16), Scalar::Float("bfloat", 16), Scalar::Float("float", 32), Scalar::Float("double", 64)];
const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;

impl Scalar {
    fn random(rng: &mut Rng, widths: &[u32]) -> Scalar {
        match rng.u8(..8) {
            0..4 => Scalar::Int(*rng.choice(widths).unwrap()),
            4..7 => rng.choice(FLOATS).unwrap(),
            _ => Scalar::Pointer(rng.choice([0, 1, 3, 4, 5]).unwrap()),
        }
    }

    pub fn bits(self) -> u32 {
        match self {
            Scalar::Int(bits) | Scalar::Float(_, bits) => bits,
            Scalar::Pointer(3 | 5) => 32,
            Scalar::Pointer(_) => 64,
        }
    }

    /// The bits of a number that a value keeps. A float drops one of its exponent, and so is never a NaN.
    fn mask(self) -> u64 {
        let all = u64::MAX >> 64u32.saturating_sub(self.bits());
        if let Scalar::Float(_, bits) = self { all & !(1 << (bits - 2)) } else { all }
    }
}

impl Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Scalar::Int(bits) => write!(f, "i{bits}"),
            Scalar::Float(name, _) => f.write_str(name),
            Scalar::Pointer(space) => write!(f, "ptr addrspace({space})"),
        }
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Type::Scalar(scalar) => scalar.fmt(f),
            Type::Vector(lanes, scalar) => write!(f, "<{lanes} x {scalar}>"),
            Type::Array(length, element) => write!(f, "[{length} x {element}]"),
            Type::Struct { packed, members } => {
                let members = members.iter().map(Type::to_string).collect::<Vec<_>>().join(", ");
                if *packed { write!(f, "<{{{members}}}>") } else { write!(f, "{{{members}}}") }
            }
        }
    }
}

impl Type {
    /// With `odd`, integers may fill only part of their last byte.
    pub fn random(rng: &mut Rng, depth: u32, odd: bool) -> Type {
        let widths: &[u32] =
            if odd { &[1, 1, 7, 8, 8, 16, 16, 24, 32, 33, 48, 64, 65, 96, 128] } else { &[8, 16, 24, 32, 48, 64, 128] };
        match rng.u8(..if depth == 0 { 8 } else { 11 }) {
            0..5 => Type::Scalar(Scalar::random(rng, widths)),
            5..8 => {
                let element = Scalar::random(rng, &[1, 8, 8, 16, 16, 32, 64][usize::from(!odd)..]);
                Type::Vector(rng.choice([2, 2, 3, 3, 4, 5, 8, 16]).unwrap(), element)
            }
            8 if rng.u8(..4) == 0 => Type::Array(rng.u32(28..40), Box::new(Type::Scalar(Scalar::Int(32)))),
            8 => Type::Array(rng.u32(..4), Box::new(Type::random(rng, depth - 1, odd))),
            _ => Type::Struct {
                packed: rng.u8(..4) == 0,
                members: (0..rng.u8(..4)).map(|_| Type::random(rng, depth - 1, odd)).collect(),
            },
        }
    }

    fn members(&self) -> Vec<Type> {
        match self {
            Type::Scalar(_) => Vec::new(),
            Type::Vector(lanes, scalar) => vec![Type::Scalar(*scalar); *lanes as usize],
            Type::Array(length, element) => vec![(**element).clone(); *length as usize],
            Type::Struct { members, .. } => members.clone(),
        }
    }

    pub fn scalars(&self) -> Vec<Scalar> {
        if let Type::Scalar(scalar) = self {
            vec![*scalar]
        } else {
            self.members().iter().flat_map(Type::scalars).collect()
        }
    }

    /// What [`Code::fold`] makes of the value that [`Code::fill`] makes from `seed`.
    pub fn folded(&self, mut seed: u64, mut hash: u64, signed: bool) -> u64 {
        for scalar in self.scalars() {
            seed = seed.wrapping_add(MULTIPLIER);
            let (value, spare) = (seed & scalar.mask(), 64u32.saturating_sub(scalar.bits()));
            let low = if signed { ((value << spare) as i64 >> spare) as u64 } else { value };
            hash = hash.rotate_left(7) ^ low;
            if scalar.bits() > 64 {
                hash = hash.rotate_left(7) ^ (!seed & Scalar::Int(scalar.bits() - 64).mask());
            }
        }
        hash
    }
}

/// The body of a function, being written.
#[derive(Default)]
pub struct Code {
    pub text: String,
    values: u32,
}

impl Code {
    pub fn effect(&mut self, instruction: impl Display) {
        writeln!(self.text, "  {instruction}").unwrap();
    }

    pub fn value(&mut self, instruction: impl Display) -> String {
        self.values += 1;
        let name = format!("%v{}", self.values);
        self.effect(format_args!("{name} = {instruction}"));
        name
    }

    fn resize(&mut self, value: &str, from: u32, to: u32, extend: &str) -> String {
        let op = if to < from { "trunc" } else { extend };
        if from == to { value.into() } else { self.value(format_args!("{op} i{from} {value} to i{to}")) }
    }

    /// A value whose scalars come from the `i64` `seed`, which moves on.
    pub fn fill(&mut self, ty: &Type, seed: &mut String) -> String {
        let &Type::Scalar(scalar) = ty else {
            let mut whole = "zeroinitializer".to_owned();
            for (index, member) in ty.members().iter().enumerate() {
                let part = self.fill(member, seed);
                whole = self.value(match ty {
                    Type::Vector(..) => format!("insertelement {ty} {whole}, {member} {part}, i32 {index}"),
                    _ => format!("insertvalue {ty} {whole}, {member} {part}, {index}"),
                });
            }
            return whole;
        };
        *seed = self.value(format_args!("add i64 {seed}, {}", MULTIPLIER as i64));
        let (bits, kept) = (scalar.bits(), self.value(format_args!("and i64 {seed}, {}", scalar.mask() as i64)));
        let mut number = self.resize(&kept, 64, bits, "zext");
        if bits > 64 {
            let inverse = self.value(format_args!("xor i64 {seed}, -1"));
            let wide = self.resize(&inverse, 64, bits, "zext");
            let high = self.value(format_args!("shl i{bits} {wide}, 64"));
            number = self.value(format_args!("or i{bits} {number}, {high}"));
        }
        match scalar {
            Scalar::Int(_) => number,
            Scalar::Float(..) => self.value(format_args!("bitcast i{bits} {number} to {scalar}")),
            Scalar::Pointer(_) => self.value(format_args!("inttoptr i{bits} {number} to {scalar}")),
        }
    }

    fn mix(&mut self, hash: &mut String, number: &str) {
        let turned = self.value(format_args!("call i64 @llvm.fshl.i64(i64 {hash}, i64 {hash}, i64 7)"));
        *hash = self.value(format_args!("xor i64 {turned}, {number}"));
    }

    /// Mixes every bit of a value into the `i64` `hash`.
    pub fn fold(&mut self, ty: &Type, value: &str, hash: &mut String, signed: bool) {
        let &Type::Scalar(scalar) = ty else {
            for (index, member) in ty.members().iter().enumerate() {
                let part = self.value(match ty {
                    Type::Vector(..) => format!("extractelement {ty} {value}, i32 {index}"),
                    _ => format!("extractvalue {ty} {value}, {index}"),
                });
                self.fold(member, &part, hash, signed);
            }
            return;
        };
        let bits = scalar.bits();
        let number = match scalar {
            Scalar::Int(_) => value.to_owned(),
            Scalar::Float(..) => self.value(format_args!("bitcast {scalar} {value} to i{bits}")),
            Scalar::Pointer(_) => self.value(format_args!("ptrtoint {scalar} {value} to i{bits}")),
        };
        let low = self.resize(&number, bits, 64, if signed { "sext" } else { "zext" });
        self.mix(hash, &low);
        if bits > 64 {
            let shifted = self.value(format_args!("lshr i{bits} {number}, 64"));
            let high = self.resize(&shifted, bits, 64, "zext");
            self.mix(hash, &high);
        }
    }
}
