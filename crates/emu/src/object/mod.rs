//! Loads code objects, as a runtime or a driver would.
//!
//! The compiler's ELF writer and this reader share no code, so that a mistake in one shows up in the other.

pub mod descriptor;
pub mod entry;
pub mod image;
pub mod lines;
pub mod metadata;

use ::object::LittleEndian;
use ::object::read::elf::FileHeader;
use wavec_isa::{Setting, Target};

use crate::base::address_map::Window;
use crate::base::fault::Error;
use crate::base::hardware::{Feature, Hardware};
use entry::Entry;
use image::{Image, Malformed};

/// A loaded code object, shared or relocatable, from any compiler.
#[derive(Debug)]
pub struct CodeObject {
    pub(crate) target: Target,
    pub(crate) image: Image,
    pub(crate) entries: Vec<Entry>,
}

impl CodeObject {
    /// Loads the bytes of an ELF file.
    pub fn load(file: &[u8]) -> Result<CodeObject, Error> {
        CodeObject::read(file).map_err(|Malformed(cause)| Error::Object(cause))
    }

    fn read(file: &[u8]) -> Result<CodeObject, Malformed> {
        let header = image::header(file)?;
        let (mut flags, os_abi) = (header.e_flags(LittleEndian).0, header.e_ident().os_abi.0);
        if os_abi != entry::OSABI_HSA {
            // Outside HSA there is one bit each for XNACK and SRAM ECC, which is set unless it is off.
            let setting = |bit: u32| if flags >> bit & 1 != 0 { Setting::Any } else { Setting::Off } as u32;
            flags = flags & 0xff | setting(8) << 8 | setting(9) << 10;
        }
        let target = Target::from_e_flags(flags).map_err(|error| Malformed(error.to_string()))?;
        // Where `s_getpc_b64` gives only 48 bits, load into the top half of memory, so that code fails unless it
        // extends their sign.
        let half = if Hardware::of(target).has(Feature::GetpcZeroExtends) { u64::MAX << 47 } else { 0 };
        let image = Image::load(file, half | Window::Image.base())?;
        let entries = entry::find_all(&image, os_abi)?;
        Ok(CodeObject { target, image, entries })
    }

    /// The processor that the code is for, such as `gfx1100`.
    pub fn processor(&self) -> &str {
        self.target.name()
    }

    /// The names of the kernels and shaders that can be launched.
    pub fn kernels(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().map(|entry| entry.name.as_str())
    }

    pub(crate) fn entry(&self, name: Option<&str>) -> Result<&Entry, String> {
        let found = match (name, self.entries.as_slice()) {
            (None, [only]) => Some(only),
            _ => self.entries.iter().find(|entry| Some(entry.name.as_str()) == name),
        };
        found.ok_or_else(|| {
            let all = self.kernels().collect::<Vec<_>>().join(", ");
            match name {
                _ if all.is_empty() => "the code object has no kernel".into(),
                Some(name) => format!("there is no kernel '{name}'; the code object has: {all}"),
                None => format!("name the kernel to run; the code object has: {all}"),
            }
        })
    }

    pub(crate) fn is_internal_function(&self, offset: usize) -> bool {
        let symbols = &self.image.symbols;
        let before = &symbols[..symbols.partition_point(|symbol| symbol.extent.start <= offset)];
        let function = before.iter().rfind(|symbol| entry::is_function(symbol));
        // A private function has no symbol at all.
        function.is_none_or(|symbol| symbol.is_internal || !symbol.extent.contains(&offset))
    }

    /// An offset in the image as a function and an offset in it.
    pub(crate) fn location(&self, offset: usize) -> String {
        let function =
            self.image.symbols.iter().rfind(|symbol| entry::is_function(symbol) && symbol.extent.contains(&offset));
        function.map_or("a function with no symbol".into(), |symbol| {
            format!("{}+{:#x}", symbol.name, offset - symbol.extent.start)
        })
    }
}
