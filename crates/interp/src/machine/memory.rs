//! Memory as bytes that remember which of their bits are undefined or poison.

use num_bigint::BigUint;
use wavec_ir::Type;

use super::Stop;
use crate::datum::{Bits, Datum, Element, ones};

/// LDS and each lane's scratch end here.
const SEGMENT_BYTES: usize = 1 << 24;
/// With more objects, their addresses would reach the apertures.
const MAX_OBJECTS: usize = 30_000;

/// The fields mean what those of [`Bits`] do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Byte {
    pub value: u8,
    pub undefined: u8,
    pub poison: u8,
    pub approximate: bool,
}

impl Byte {
    pub(super) const UNWRITTEN: Byte = Byte { value: 0xa5, undefined: 0xff, poison: 0, approximate: false };

    pub fn exact(value: u8) -> Byte {
        Byte { value, ..Byte::default() }
    }

    /// Whether the IR allows this value alone.
    pub fn is_exact(self) -> bool {
        self == Byte::exact(self.value)
    }

    /// Whether `actual` refines this byte. An approximate one allows anything.
    pub fn allows(self, actual: Byte) -> bool {
        let differing = (self.value ^ actual.value) & !self.undefined | actual.poison;
        self.approximate || differing & !self.poison == 0
    }
}

pub(super) fn decode(ty: Type, bytes: &[Byte]) -> Datum {
    let join = |field: fn(&Byte) -> u8| BigUint::from_bytes_le(&bytes.iter().map(field).collect::<Vec<_>>());
    let element = |lane: u32| {
        let (start, width) = (lane * ty.element_bits(), ty.element_bits());
        bytes[start as usize / 8..(start + width).div_ceil(8) as usize].iter().any(|byte| byte.approximate)
    };
    let (value, undefined, poison) = (join(|it| it.value), join(|it| it.undefined), join(|it| it.poison));
    let mut datum =
        Datum::repack(ty, ty.bits(), &[Element::Bits(Bits { value, undefined, poison, approximate: false })]);
    for (lane, each) in (0..).zip(&mut datum.elements) {
        if let Element::Bits(bits) = each {
            bits.approximate = element(lane);
        }
    }
    datum
}

/// The last byte is padded with zeros.
pub(super) fn encode(datum: &Datum) -> Vec<Byte> {
    let (width, mut bytes) = (datum.ty.element_bits(), vec![Byte::default(); datum.ty.bytes() as usize]);
    for (lane, element) in (0..).zip(&datum.elements) {
        let bits = match element {
            Element::Bits(bits) => bits,
            Element::Poison => &Bits { poison: ones(width), ..Bits::default() },
        };
        let start = lane * width;
        let own = &mut bytes[start as usize / 8..(start + width).div_ceil(8) as usize];
        let [value, undefined, poison] =
            [&bits.value, &bits.undefined, &bits.poison].map(|field| (field << (start % 8)).to_bytes_le());
        for (index, byte) in own.iter_mut().enumerate() {
            let at = |field: &[u8]| field.get(index).copied().unwrap_or(0);
            byte.value |= at(&value);
            byte.undefined |= at(&undefined);
            byte.poison |= at(&poison);
            byte.approximate |= bits.approximate;
        }
    }
    bytes
}

/// A buffer, a variable, a workgroup's LDS or a lane's scratch.
pub(super) struct Object {
    pub name: String,
    /// What lies past them is unwritten.
    pub bytes: Vec<Byte>,
    size: usize,
}

impl Object {
    /// LDS or scratch. The variables within it are not told apart.
    pub fn segment(name: &str) -> Object {
        Object { name: name.into(), bytes: Vec::new(), size: SEGMENT_BYTES }
    }

    fn outside(&self, verb: &str, offset: u64, length: usize) -> Stop {
        Stop::Undefined(format!("a {verb} of {length} bytes at offset {} is outside {}", offset as i64, self.name))
    }

    /// A load may run past the end, as one that a pass has widened does.
    pub fn read(&self, offset: u64, length: usize) -> Result<Vec<Byte>, Stop> {
        if offset >= self.size as u64 || length > self.size.max(SEGMENT_BYTES) {
            return Err(self.outside("load", offset, length));
        }
        Ok((offset as usize..).take(length).map(|at| self.bytes.get(at).copied().unwrap_or(Byte::UNWRITTEN)).collect())
    }

    pub fn slice(&mut self, offset: u64, length: usize) -> Result<&mut [Byte], Stop> {
        let end = (offset as usize).checked_add(length).filter(|&end| end <= self.size);
        let end = end.ok_or_else(|| self.outside("store", offset, length))?;
        if self.bytes.len() < end {
            self.bytes.resize(end, Byte::UNWRITTEN);
        }
        Ok(&mut self.bytes[offset as usize..end])
    }
}

/// Global and constant memory. Objects lie far apart, and each starts just below a multiple of 4 GiB, so that a lost
/// carry shows.
#[derive(Default)]
pub(super) struct Global {
    pub objects: Vec<Object>,
}

impl Global {
    pub fn address(index: usize) -> u64 {
        ((index as u64 + 1) << 33) - 4096
    }

    /// The object nearest to an address, and the offset from its start.
    pub fn find(&self, address: u64) -> Option<(usize, u64)> {
        let index = ((address.checked_add(1 << 32)? >> 33) as usize).checked_sub(1)?;
        (index < self.objects.len()).then(|| (index, address.wrapping_sub(Global::address(index))))
    }

    /// Returns its address.
    pub fn add(&mut self, name: String, bytes: &[u8]) -> Result<u64, Stop> {
        if self.objects.len() == MAX_OBJECTS {
            return Err(Stop::unsupported(format!("more than {MAX_OBJECTS} symbols and buffers")));
        }
        self.objects.push(Object { name, size: bytes.len(), bytes: bytes.iter().copied().map(Byte::exact).collect() });
        Ok(Global::address(self.objects.len() - 1))
    }
}
