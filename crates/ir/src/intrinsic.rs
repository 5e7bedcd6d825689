//! The target's intrinsics, and what passes may assume of each.

use crate::Traits;

macro_rules! intrinsics {
    ($($(#[$doc:meta])* $intrinsic:ident $name:literal $($traits:ident)*;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u16)]
        pub enum Intrinsic { $($(#[$doc])* $intrinsic,)* }

        impl Intrinsic {
            pub const ALL: &[Intrinsic] = &[$(Intrinsic::$intrinsic,)*];

            /// LLVM's name, without `llvm.` and without type suffixes.
            pub fn name(self) -> &'static str {
                match self { $(Intrinsic::$intrinsic => $name,)* }
            }

            /// The inverse of [`Intrinsic::name`].
            pub fn from_name(name: &str) -> Option<Intrinsic> {
                match name { $($name => Some(Intrinsic::$intrinsic),)* _ => None }
            }

            #[inline]
            pub const fn traits(self) -> Traits {
                const TRAITS: &[Traits] = &[$(Traits::empty()$(.union(Traits::$traits))*,)*];
                TRAITS[self as usize]
            }
        }
    };
}

intrinsics! {
    Trap "trap" WRITES;

    Rcp "amdgcn.rcp";
    Rsq "amdgcn.rsq";
    Sqrt "amdgcn.sqrt";
    Exp2 "amdgcn.exp2";
    Log2 "amdgcn.log";
    Sin "amdgcn.sin";
    Cos "amdgcn.cos";
    Fract "amdgcn.fract";
    FrexpMant "amdgcn.frexp.mant";
    FrexpExp "amdgcn.frexp.exp";
    DivScale "amdgcn.div.scale";
    DivFmas "amdgcn.div.fmas";
    DivFixup "amdgcn.div.fixup";
    FMed3 "amdgcn.fmed3";
    Perm "amdgcn.perm";

    Barrier "amdgcn.s.barrier" READS WRITES CONVERGENT;
    Ballot "amdgcn.ballot" CONVERGENT UNIFORM;
    ReadFirstLane "amdgcn.readfirstlane" CONVERGENT UNIFORM;
    ReadLane "amdgcn.readlane" CONVERGENT UNIFORM;
    MbcntLo "amdgcn.mbcnt.lo" DIVERGENT;
    MbcntHi "amdgcn.mbcnt.hi" DIVERGENT;
    IsShared "amdgcn.is.shared";
    IsPrivate "amdgcn.is.private";
}
