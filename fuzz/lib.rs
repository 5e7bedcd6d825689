//! What the targets for text and for bitcode share.

use wavec_llvm::{Reader, Source};

/// Any bytes must give an error that can be placed, or bodies that pass the verifier.
pub fn read_ir(bytes: &[u8]) {
    let mut reader = Reader::default();
    match reader.add(Source { name: "input", bytes, library: false }).and_then(|()| reader.link(true)) {
        Err(error) => drop(reader.locate(error.pos())),
        Ok(mut module) => {
            for body in module.bodies.iter_mut().flatten() {
                for value in body.placed_values() { drop(reader.source_line(body[value].pos)); }
                wavec_ir::order(body);
                wavec_ir::verify(body).unwrap_or_else(|error| panic!("{error}\n{body}"));
            }
        }
    }
}
