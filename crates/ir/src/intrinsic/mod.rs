//! The target's intrinsics, and what passes may assume of each.

mod signature;
mod table;

pub use table::Intrinsic;

impl Intrinsic {
    /// Whether it changes memory that a load could read. Others with [`crate::Traits::WRITES`] only keep their order.
    pub fn stores(self) -> bool {
        use Intrinsic::*;
        (GlobalToLds..=DsConsume).contains(&self) || (BufferStore..=BufferToLds).contains(&self)
    }

    /// The inverse of [`Intrinsic::name`]. A buffer intrinsic has one row for its `raw` and `struct` forms, with or
    /// without `ptr`: the operands tell them apart.
    pub fn from_name(name: &str) -> Option<Intrinsic> {
        let Some(rest) = name.strip_prefix("amdgcn.") else { return Intrinsic::from_general_name(name) };
        match rest.strip_prefix("raw.").or_else(|| rest.strip_prefix("struct.")) {
            Some(rest) => Intrinsic::from_buffer_name(rest.strip_prefix("ptr.").unwrap_or(rest)),
            None => Intrinsic::from_amdgcn_name(rest),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Space, Type};

    #[test]
    fn every_name_finds_its_row() {
        for &intrinsic in Intrinsic::ALL {
            assert_eq!(Intrinsic::from_name(&intrinsic.name().replace('*', "raw.ptr")), Some(intrinsic));
        }
        assert_eq!(Intrinsic::from_name("amdgcn.struct.buffer.load"), Some(Intrinsic::BufferLoad));
        assert_eq!(Intrinsic::from_name("amdgcn.buffer.load"), None);
    }

    #[test]
    fn wrong_signatures_are_errors() {
        let message = |intrinsic: Intrinsic, results: &[Type], args: &[Type]| {
            intrinsic.check(results, args, |_| false).err().map(|error| error.message().to_owned())
        };
        let says = |found: Option<String>, expected: &str| assert!(found.unwrap().contains(expected));
        assert_eq!(message(Intrinsic::Rcp, &[Type::F64], &[Type::F64]), None);
        says(message(Intrinsic::Rcp, &[Type::F64], &[Type::F32]), "operand 1 of `llvm.amdgcn.rcp` must be double");
        says(message(Intrinsic::Rcp, &[], &[Type::F32]), "1 result");
        says(message(Intrinsic::Perm, &[Type::I32], &[Type::I32]), "3 operands");
        says(message(Intrinsic::Swizzle, &[Type::I32], &[Type::I32; 2]), "must be a constant");
    }

    #[test]
    fn a_buffer_index_is_optional() {
        let args = [Type::pointer(Space::BUFFER_RESOURCE), Type::I32, Type::I32, Type::I32, Type::I32, Type::I32];
        let accepted = |count| Intrinsic::BufferLoad.check(&[Type::F32], &args[..count], |_| true).is_ok();
        assert_eq!([3, 4, 5, 6].map(accepted), [false, true, true, false]);
    }
}
