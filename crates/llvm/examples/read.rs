//! Reads each file that is named, and verifies or prints its functions. It serves for profiling the readers.

use wavec_llvm::{Reader, Source};

fn main() -> std::io::Result<()> {
    let (flags, paths): (Vec<String>, Vec<String>) = std::env::args().skip(1).partition(|arg| arg.starts_with("--"));
    let has = |flag: &str| flags.iter().any(|each| each == flag);
    for path in &paths {
        let bytes = std::fs::read(path)?;
        let mut reader = Reader::default();
        let checked = reader.add(Source { name: path, bytes: &bytes, library: false }).and_then(|()| {
            let mut module = reader.link(true)?;
            for body in module.bodies.iter_mut().flatten() {
                if has("--print") {
                    println!("{}", wavec_ir::print(body, &module.symbols));
                }
                if has("--verify") {
                    wavec_ir::order(body);
                    wavec_ir::verify(body)?;
                }
            }
            Ok(())
        });
        if let Err(error) = checked {
            let (line, column) = reader.locate(error.pos()).map_or((0, 0), |place| (place.line, place.column));
            println!("{path}:{line}:{column}: {error}");
        }
    }
    Ok(())
}
