//! Reads all of each file that is named and does no more, for profiling the readers.

use wavec_llvm::{Reader, Source};

fn main() -> std::io::Result<()> {
    for path in std::env::args().skip(1) {
        let bytes = std::fs::read(&path)?;
        let mut reader = Reader::default();
        let source = Source { name: &path, bytes: &bytes, library: false };
        if let Err(error) = reader.add(source).and_then(|()| reader.link(true)) {
            let (line, column) = reader.locate(error.pos()).map_or((0, 0), |place| (place.line, place.column));
            println!("{path}:{line}:{column}: {error}");
        }
    }
    Ok(())
}
