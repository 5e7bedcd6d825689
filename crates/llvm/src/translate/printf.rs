//! OpenCL's `printf`, which the host formats after the launch.
//!
//! A call takes a record from a buffer, and stores in it the number of its format and then its arguments. The formats
//! go into the code object's metadata as `NUMBER:COUNT:SIZE:...:FORMAT`. Both layouts are those of LLVM's
//! AMDGPUPrintfRuntimeBinding.cpp, which ROCm's runtime reads.

use std::fmt::Write;

use wavec_base::{Error, Result};
use wavec_ir::{Access, Build, Convention, Flags, IntPredicate, Op, Space, Type, Value};

use super::{Argument, Call, Callee, Operand, Translator, Ty, float_bits};
use crate::symbols::Global;

/// In ROCm's device libraries. It takes a size, and returns a record or null.
pub const PRINTF_ALLOCATOR: &[u8] = b"__printf_alloc";

/// What LLVM prints for `%s` of other than a literal, which OpenCL does not allow.
const UNKNOWN_STRING: &[u8] = b"???";
/// Tells the runtime an empty string from a null pointer.
const EMPTY_STRING: u32 = 0xffff_ff00;

/// The letter that ends each conversion of a format.
fn conversions(format: &[u8]) -> Vec<u8> {
    let (mut letters, mut bytes) = (Vec::new(), format.iter().copied());
    while bytes.any(|byte| byte == b'%') {
        letters.extend(bytes.find(|byte| b"%cdieEfFgGaAosuxXp".contains(byte)).filter(|&letter| letter != b'%'));
    }
    letters
}

/// The runtime splits an entry at colons, and undoes these escapes.
fn escape(format: &[u8]) -> String {
    let mut escaped = String::new();
    for character in String::from_utf8_lossy(format).chars() {
        match character {
            '\x07' => escaped.push_str("\\a"),
            '\x08' => escaped.push_str("\\b"),
            '\x0b' => escaped.push_str("\\v"),
            '\x0c' => escaped.push_str("\\f"),
            '\n' => escaped.push_str("\\n"),
            '\r' => escaped.push_str("\\r"),
            ':' => escaped.push_str("\\72"),
            _ => escaped.push(character),
        }
    }
    escaped
}

impl Translator<'_> {
    /// The allocator, if this is a call of OpenCL's `printf`. A C library's takes its format in the flat space.
    pub(super) fn allocator_for_printf(&self, callee: Global, call: &Call) -> Option<Global> {
        let allocator = self.printf_allocator?;
        let entry = &self.symbols.entries[callee];
        let has_constant_format = call.args.first()?.operand.ty == Ty::Leaf(Type::pointer(Space::CONSTANT));
        (*entry.name == *b"printf" && !entry.defined && has_constant_format).then_some(allocator)
    }

    /// Returns 0, or -1 if the buffer is full.
    pub(super) fn printf(&mut self, allocator: Global, call: &Call) -> Result<Operand> {
        self.expect_type(Ty::I32, call.result)?;
        let Some(format) = self.constant_string(call.args[0].operand.value())? else {
            self.body
                .refusals
                .push((self.block, Error::at(self.pos, "the format of `printf` must be a constant string")));
            return self.undefined(Ty::I32);
        };
        let number = self.module.printf_formats.as_ref().map_or(0, Vec::len) + 1;
        let mut fields = vec![self.small_constant(Type::I32, number as u64)];
        let (mut sizes, mut count, mut total) = (String::new(), 0, 4u32);
        for (arg, conversion) in call.args[1..].iter().zip(conversions(&format)) {
            let values = self.printf_argument(arg.operand, conversion)?;
            let bytes: u32 = values.iter().map(|&value| self.func.ty(value).stride()).sum();
            _ = write!(sizes, "{bytes}:");
            (count, total) = (count + 1, total.saturating_add(bytes));
            fields.extend(values);
        }
        self.module.printf_formats.get_or_insert_default().push(format!("{number}:{count}:{sizes}{}", escape(&format)));

        let pointer = Type::pointer(Space::GLOBAL);
        let size = Argument { operand: self.scalar(Type::I32, total.into()), attributes: Default::default() };
        let allocation = Call {
            callee: Callee::Global(allocator),
            convention: Convention::C,
            flags: Flags::empty(),
            result: Ty::Leaf(pointer),
            result_attributes: Default::default(),
            function_type: None,
            args: &[size],
            metadata: None,
            strings: &[],
        };
        let (record, null) = (self.call(allocation)?.value(), self.small_constant(pointer, 0));
        let has_room = self.compare(IntPredicate::Ne, record, null);
        self.if_then(has_room, |translator| {
            let (mut cursor, mut offset) = (translator.cursor(), 0u32);
            for &field in &fields {
                cursor.store_at(record, offset, field, Access::plain(4));
                offset = offset.saturating_add(cursor.ty(field).stride());
            }
            Ok(())
        })?;
        let [success, failure] = [0, u64::MAX].map(|bits| self.small_constant(Type::I32, bits));
        Ok(Operand::leaf(Ty::I32, self.cursor().select(has_room, success, failure)))
    }

    /// What is stored for one argument. Each value fills whole dwords.
    fn printf_argument(&mut self, operand: Operand, conversion: u8) -> Result<Vec<Value>> {
        let (value, ty) = self.checked(operand, "a scalar or a vector as an argument of `printf`", |_| true)?;
        if conversion == b's' && ty.is_pointer() && !ty.is_vector() {
            let mut text = self.constant_string(value)?.unwrap_or_else(|| UNKNOWN_STRING.to_vec());
            if text.is_empty() {
                text.extend(EMPTY_STRING.to_le_bytes());
            } else {
                text.resize((text.len() + 1).next_multiple_of(4), 0);
            }
            let dwords = text.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes));
            return Ok(dwords.map(|dword| self.small_constant(Type::I32, dword.into())).collect());
        }
        if conversion == b'f' && ty == Type::F64 {
            // C widens a `float` argument to `double`. The runtime tells the two apart by their sizes.
            if let Some(bits) = self.func.constant(value)
                && f64::from(f64::from_bits(bits) as f32).to_bits() == bits
            {
                return Ok(vec![self.small_constant(Type::F32, float_bits(Type::F32, f64::from_bits(bits)))]);
            }
            if let Some([narrow]) = self.func.matches(value, Op::FloatCast)
                && self.func.ty(narrow) == Type::F32
            {
                return Ok(vec![narrow]);
            }
        }
        if ty.stride().is_multiple_of(4) {
            return Ok(vec![value]);
        }
        let bits = self.convert(Op::Bitcast, ty.with_element(Type::int(ty.element_bits())), value);
        let extend = if b"uxXo".contains(&conversion) { Op::ZExt } else { Op::SExt };
        Ok(vec![self.resize(extend, ty.with_element(Type::I32), bits)])
    }

    /// The text up to its NUL, if the pointer is a constant place in a constant array.
    fn constant_string(&mut self, mut pointer: Value) -> Result<Option<Vec<u8>>> {
        let mut offset = 0u64;
        while self.func.op(pointer) != Op::Symbol {
            self.spend(1)?;
            if let Some([uncast]) = self.func.matches(pointer, Op::SpaceCast) {
                pointer = uncast;
            } else if let Some((base, bytes)) = self.func.with_constant(pointer, Op::PtrAdd) {
                (pointer, offset) = (base, offset.wrapping_add(bytes));
            } else {
                return Ok(None);
            }
        }
        let array = self.strings.get(&Global::of_placeholder(self.func[pointer].symbol()));
        let Some(rest) = array.and_then(|bytes| bytes.get(offset as usize..)) else { return Ok(None) };
        let text: Vec<u8> = rest.iter().copied().take_while(|&byte| byte != 0).collect();
        self.spend(text.len() as u64 / 4)?;
        Ok(Some(text))
    }
}
