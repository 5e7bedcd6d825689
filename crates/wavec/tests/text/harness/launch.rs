//! A launch on the emulator, with its arguments and what the buffers must hold afterwards.

use wavec::emulator::{self, Argument, CodeObject};

use crate::Result;

const INSTRUCTION_LIMIT: u64 = 1_000_000;

pub struct Launch {
    settings: emulator::Launch,
    arguments: Vec<Given>,
}

enum Given {
    Value(Vec<u8>),
    /// An expected element is `None` if it may be anything.
    Buffer {
        element: Element,
        before: Vec<u8>,
        expected: Option<Vec<Option<u64>>>,
    },
    Local(u32),
    Null,
}

#[derive(Clone, Copy)]
enum Element {
    Int { bits: u32 },
    F16,
    F32,
    F64,
}

impl Element {
    fn named(name: &str) -> Result<Element> {
        match name {
            "i8" | "u8" => Ok(Element::Int { bits: 8 }),
            "i16" | "u16" => Ok(Element::Int { bits: 16 }),
            "i32" | "u32" => Ok(Element::Int { bits: 32 }),
            "i64" | "u64" => Ok(Element::Int { bits: 64 }),
            "f16" => Ok(Element::F16),
            "f32" => Ok(Element::F32),
            "f64" => Ok(Element::F64),
            _ => Err(format!("unknown type `{name}`")),
        }
    }

    fn bytes(self) -> usize {
        match self {
            Element::Int { bits } => bits as usize / 8,
            Element::F16 => 2,
            Element::F32 => 4,
            Element::F64 => 8,
        }
    }

    fn bits_of(self, text: &str) -> Option<u64> {
        let mask = u64::MAX >> (64 - 8 * self.bytes());
        if let Some(digits) = text.strip_prefix("0x") {
            return u64::from_str_radix(digits, 16).ok().filter(|&bits| bits <= mask);
        }
        match self {
            Element::Int { bits } => {
                let number: i128 = text.parse().ok()?;
                (-(1 << (bits - 1))..1 << bits).contains(&number).then_some(number as u64 & mask)
            }
            Element::F16 => Some(half::f16::from_f64(text.parse().ok()?).to_bits().into()),
            Element::F32 => Some(text.parse::<f32>().ok()?.to_bits().into()),
            Element::F64 => Some(text.parse::<f64>().ok()?.to_bits()),
        }
    }

    fn show(self, bits: u64) -> String {
        match self {
            Element::Int { .. } => format!("{bits} ({bits:#x})"),
            Element::F16 => format!("{} ({bits:#x})", half::f16::from_bits(bits as u16)),
            Element::F32 => format!("{} ({bits:#x})", f32::from_bits(bits as u32)),
            Element::F64 => format!("{} ({bits:#x})", f64::from_bits(bits)),
        }
    }

    /// Reads a list such as `1, 0*4, _`.
    fn parse_list(self, list: &str) -> Result<Vec<Option<u64>>> {
        let mut elements = Vec::new();
        for item in list.split(',').map(str::trim) {
            let (text, count) = item.split_once('*').unwrap_or((item, "1"));
            let bits = match text.trim() {
                "_" => None,
                text => Some(self.bits_of(text).ok_or(format!("`{text}` is no number of its type"))?),
            };
            elements.extend(std::iter::repeat_n(bits, number(count)? as usize));
        }
        Ok(elements)
    }

    fn parse_bytes(self, list: &str) -> Result<Vec<u8>> {
        let elements: Option<Vec<u64>> = self.parse_list(list)?.into_iter().collect();
        let elements = elements.ok_or("only an answer may have `_`")?;
        Ok(elements.into_iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(self.bytes())).collect())
    }
}

fn number(text: &str) -> Result<u32> {
    text.trim().parse().map_err(|_| format!("`{text}` is no count"))
}

fn sizes(text: &str) -> Result<[u32; 3]> {
    let mut sizes = [1; 3];
    for (axis, size) in text.split(',').enumerate() {
        *sizes.get_mut(axis).ok_or("there are only three axes")? = number(size)?;
    }
    Ok(sizes)
}

impl Launch {
    pub fn parse(text: &str) -> Result<Launch> {
        let mut settings = emulator::Launch::new([1; 3], [1; 3]);
        settings.strict = true;
        settings.instruction_limit = INSTRUCTION_LIMIT;
        for setting in text.split_whitespace() {
            match setting.split_once('=') {
                Some(("kernel", name)) => settings.kernel = Some(name.to_owned()),
                Some(("groups", text)) => settings.groups = sizes(text)?,
                Some(("block", text)) => settings.block = sizes(text)?,
                Some(("dynamic-lds", bytes)) => settings.dynamic_lds = number(bytes)?,
                _ => return Err(format!("unknown setting `{setting}`")),
            }
        }
        Ok(Launch { settings, arguments: Vec::new() })
    }

    pub fn add_argument(&mut self, text: &str) -> Result {
        let (given, answer) = text.split_once("=>").map_or((text, None), |(given, answer)| (given, Some(answer)));
        let (head, list) = given.split_once(':').map_or((given.trim(), None), |(head, list)| (head.trim(), Some(list)));
        let Some((name, count)) = head.strip_suffix(']').and_then(|head| head.split_once('[')) else {
            self.arguments.push(match (head, list, answer) {
                ("null", None, None) => Given::Null,
                ("local", Some(bytes), None) => Given::Local(number(bytes)?),
                (name, Some(list), None) => Given::Value(Element::named(name)?.parse_bytes(list)?),
                _ => return Err(format!("cannot read the argument `{text}`")),
            });
            return Ok(());
        };
        let element = Element::named(name)?;
        let before = match (count, list) {
            ("", Some(list)) => element.parse_bytes(list)?,
            (count, None) => vec![0; number(count)? as usize * element.bytes()],
            _ => return Err("a buffer has a length or a list, not both".into()),
        };
        let expected = answer.map(|answer| element.parse_list(answer)).transpose()?;
        if expected.as_ref().is_some_and(|expected| expected.len() * element.bytes() != before.len()) {
            return Err("the answer must be as long as the buffer".into());
        }
        self.arguments.push(Given::Buffer { element, before, expected });
        Ok(())
    }

    pub fn has_answer(&self) -> bool {
        let has_answer = |given: &Given| matches!(given, Given::Buffer { expected: Some(all), .. } if all.iter().any(Option::is_some));
        self.arguments.iter().any(has_answer)
    }

    pub fn run(&self, code: &CodeObject) -> Result {
        let mut memory = vec![Vec::new(); self.arguments.len()];
        let mut arguments = Vec::new();
        for (given, bytes) in self.arguments.iter().zip(&mut memory) {
            arguments.push(match given {
                Given::Value(value) => Argument::value(value.clone()),
                Given::Buffer { before, .. } => {
                    bytes.clone_from(before);
                    Argument::buffer(bytes)
                }
                Given::Local(size) => Argument::local(*size),
                Given::Null => Argument::null(),
            });
        }
        code.run(&self.settings, &mut arguments).map_err(|error| error.to_string())?;
        drop(arguments);

        for (argument, (given, bytes)) in self.arguments.iter().zip(&memory).enumerate() {
            let Given::Buffer { element, expected: Some(expected), .. } = given else { continue };
            for (index, (bytes, &expected)) in bytes.chunks(element.bytes()).zip(expected).enumerate() {
                let found = bytes.iter().rev().fold(0, |high, &byte| high << 8 | u64::from(byte));
                if let Some(expected) = expected
                    && found != expected
                {
                    let (found, expected) = (element.show(found), element.show(expected));
                    return Err(format!("element {index} of argument {argument} is {found}, not {expected}"));
                }
            }
        }
        Ok(())
    }
}
