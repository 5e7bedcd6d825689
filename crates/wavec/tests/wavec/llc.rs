//! LLVM's compiler, as an oracle.

/// What `llc-22` makes of a module for a processor of the harness, as `obj` or `asm`. None if it is not installed.
#[track_caller]
pub fn compile(ir: &str, processor: &str, filetype: &str) -> Option<Vec<u8>> {
    let (mcpu, mattr) = processor.split_once(' ').unwrap_or((processor, ""));
    let flags = [
        "-mtriple=amdgcn-amd-amdhsa",
        &format!("-mcpu={mcpu}"),
        &format!("-mattr={mattr}"),
        &format!("-filetype={filetype}"),
    ];
    crate::oracle::tool("llc-22", &flags, ir.as_bytes())
}

/// All of the cases where oracles are required, and elsewhere a sample that keeps the tests quick.
pub fn sample<T>(cases: impl IntoIterator<Item = T>) -> impl Iterator<Item = T> {
    cases.into_iter().step_by(if std::env::var_os("WAVEC_REQUIRE_ORACLES").is_some() { 1 } else { 7 })
}

/// Makes a test of a function for one processor of each family, and for any others that are listed.
macro_rules! on_each_family {
    ($test:ident $(, $name:ident $processor:literal)*) => {
        on_each_family!(@each $test gfx900 "gfx900" gfx90a "gfx90a" gfx942 "gfx942" gfx950 "gfx950" gfx1030 "gfx1030"
            gfx1100 "gfx1100" gfx1201 "gfx1201" $($name $processor)*);
    };
    (@each $test:ident $($name:ident $processor:literal)*) => {
        mod $test {$(
            #[test]
            fn $name() {
                super::$test($processor);
            }
        )*}
    };
}
pub(crate) use on_each_family;
