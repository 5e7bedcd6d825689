//! The passes, in order.

use crate::trace::Trace;
use crate::{Error, Options, Source};

/// Every name that is given to [`Trace::passed`], in order.
pub(crate) const PASSES: &[&str] = &["read"];

/// The buffers that passes keep from one function and module to the next.
#[derive(Default)]
pub(crate) struct Pipeline {}

impl Pipeline {
    pub fn run(&mut self, _sources: &[Source], _options: &Options, trace: &mut Trace) -> Result<Vec<u8>, Error> {
        trace.passed("read", String::new);
        Err(Error::input("reading IR is not supported yet"))
    }
}
