//! From an offset in an input to its line and column.

use crate::Source;
use crate::text::without_byte_order_mark;

/// A place in an input.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    pub file: String,
    /// From 1; 0 in bitcode.
    pub line: u32,
    /// In characters, from 1; in bitcode, the offset in bytes.
    pub column: u32,
    /// The line, without its ending; empty in bitcode.
    pub text: String,
}

pub fn locate(source: Source, offset: usize) -> Location {
    let file = source.name.to_owned();
    if source.is_bitcode() {
        return Location { file, line: 0, column: offset as u32, text: String::new() };
    }
    let bytes = without_byte_order_mark(source.bytes);
    let offset = offset.saturating_sub(source.bytes.len() - bytes.len());
    // The end of the file is shown where its last token ends.
    let offset = if offset >= bytes.len() { bytes.trim_ascii_end().len() } else { offset };
    let start = memchr::memrchr2(b'\n', b'\r', &bytes[..offset]).map_or(0, |ending| ending + 1);
    let end = memchr::memchr2(b'\n', b'\r', &bytes[offset..]).map_or(bytes.len(), |length| offset + length);
    let endings = memchr::memchr2_iter(b'\n', b'\r', &bytes[..start]).filter(|&at| !bytes[at..].starts_with(b"\r\n"));
    Location {
        file,
        line: endings.count() as u32 + 1,
        column: String::from_utf8_lossy(&bytes[start..offset]).chars().count() as u32 + 1,
        text: String::from_utf8_lossy(&bytes[start..end]).into_owned(),
    }
}
