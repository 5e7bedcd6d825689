//! Bytes that are no instructions.

use std::fmt::Write;

use super::Listing;
use super::names::expression;
use super::section::Chunk;

const LINE_BYTES: usize = 16;

impl Listing<'_> {
    pub(crate) fn data(&mut self, mut chunk: Chunk) {
        while let Some(relocation) = chunk.first_relocation() {
            self.numbers(chunk.take(relocation.offset - chunk.offset).bytes);
            let field = chunk.take(relocation.kind.bytes() as u64).bytes;
            if field.len() < relocation.kind.bytes() {
                return self.numbers(field);
            }
            let directive = if field.len() == 8 { "quad" } else { "long" };
            _ = write!(self.out, "\t.{directive} {}", expression(relocation));
            if relocation.symbol.is_none()
                && let Some(name) = self.addresses.within_symbol(relocation.addend as u64)
            {
                _ = write!(self.out, " ; {name}");
            }
            self.out.push('\n');
        }
        self.numbers(chunk.bytes);
    }

    pub(crate) fn zeroes(&mut self, count: u64) {
        if count > 0 {
            _ = writeln!(self.out, "\t.zero {count}");
        }
    }

    fn numbers(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let zeroes = bytes.iter().take_while(|&&byte| byte == 0).count();
            if zeroes >= LINE_BYTES || zeroes == bytes.len() {
                let count = if zeroes == bytes.len() { zeroes } else { zeroes - zeroes % 4 };
                self.zeroes(count as u64);
                bytes = &bytes[count..];
            } else {
                let count = if bytes.len() < 4 { bytes.len() } else { LINE_BYTES.min(bytes.len() / 4 * 4) };
                _ = writeln!(self.out, "\t{}", number_directive(&bytes[..count]));
                bytes = &bytes[count..];
            }
        }
    }
}

/// As dwords, unless they are fewer than four bytes.
pub(crate) fn number_directive(bytes: &[u8]) -> String {
    let (directive, numbers): (_, Vec<_>) = match bytes.as_chunks() {
        ([], few) => ("byte", few.iter().map(|byte| format!("{byte:#04x}")).collect()),
        (dwords, _) => ("long", dwords.iter().map(|&dword| format!("{:#010x}", u32::from_le_bytes(dword))).collect()),
    };
    format!(".{directive} {}", numbers.join(", "))
}
