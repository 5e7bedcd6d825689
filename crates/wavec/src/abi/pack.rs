//! Fills a kernarg segment for a launch.

use wavec_abi::ArgumentKind;

use super::{Argument, Kernel};
use crate::Error;

/// A pointer without an `align` attribute may still be used for the widest access.
const MIN_LDS_ALIGN: u32 = 16;

/// The shape of a launch. Start from [`Launch::new`], and set fields.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Launch {
    /// Whole workgroups along x, y and z.
    pub groups: [u32; 3],
    /// Work-items in a whole workgroup.
    pub block: [u32; 3],
    /// Work-items in one more, partial workgroup. 0 by default.
    pub remainder: [u32; 3],
    /// OpenCL's global offset. 0 by default.
    pub global_offset: [u64; 3],
    /// 1, 2 or 3. By default, as many as reach the last axis with more than one work-item.
    pub dimensions: Option<u16>,
    /// Bytes of LDS for an unsized array, as in HIP. They follow the static LDS.
    pub dynamic_lds: u32,
    /// Values of the hidden arguments that only a runtime can know, by kind, such as `hidden_printf_buffer`. Those that
    /// are not given are 0, and those that the kernel lacks are passed over.
    pub hidden: Vec<(String, u64)>,
}

/// What to pass for one explicit argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Value<'a> {
    /// Exactly as many bytes as the argument has, in little-endian order. A buffer's are its address on the device.
    Bytes(&'a [u8]),
    /// For a pointer to LDS: how many bytes to set aside for it.
    Lds(u32),
}

/// What [`Kernel::pack`] gives.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Packed {
    /// The whole kernarg segment. Padding is 0.
    pub kernargs: Vec<u8>,
    /// All the LDS that a workgroup needs, for the dispatch packet.
    pub lds_bytes: u32,
}

impl Launch {
    /// `groups` workgroups of `block` work-items.
    pub fn new(groups: [u32; 3], block: [u32; 3]) -> Launch {
        Launch {
            groups,
            block,
            remainder: [0; 3],
            global_offset: [0; 3],
            dimensions: None,
            dynamic_lds: 0,
            hidden: Vec::new(),
        }
    }

    fn global_size(&self, axis: usize) -> u64 {
        u64::from(self.groups[axis]) * u64::from(self.block[axis]) + u64::from(self.remainder[axis])
    }

    fn hidden_value(&self, kind: &str, dynamic_lds: u32) -> u64 {
        if let Some(&(_, value)) = self.hidden.iter().find(|(name, _)| name == kind) {
            return value;
        }
        let by_axis =
            ["_x", "_y", "_z"].into_iter().zip(0..).find_map(|(ending, axis)| Some((kind.strip_suffix(ending)?, axis)));
        let used_axes = || (1..3).rfind(|&axis| self.global_size(axis) > 1).map_or(1, |axis| axis as u16 + 1);
        match by_axis.unwrap_or((kind, 0)) {
            ("hidden_block_count", axis) => self.groups[axis].into(),
            ("hidden_group_size", axis) => self.block[axis].into(),
            ("hidden_remainder", axis) => self.remainder[axis].into(),
            ("hidden_global_size", axis) => self.global_size(axis),
            ("hidden_global_offset", axis) => self.global_offset[axis],
            ("hidden_grid_dims", _) => self.dimensions.unwrap_or_else(used_axes).into(),
            ("hidden_dynamic_lds_size", _) => dynamic_lds.into(),
            _ => 0,
        }
    }
}

impl Kernel {
    /// The kernarg segment for a launch, from one value for each explicit argument.
    ///
    /// It fails if the values do not fit the arguments, or if the kernel does not allow the launch's workgroup size.
    pub fn pack(&self, launch: &Launch, values: &[Value]) -> Result<Packed, Error> {
        let refuse = |cause: String| Error::options(format!("cannot launch '{}': {cause}", self.name));
        self.check(launch).map_err(refuse)?;
        let (hidden, explicit): (Vec<&Argument>, Vec<&Argument>) =
            self.arguments.iter().partition(|each| each.is_hidden());
        if explicit.len() != values.len() {
            return Err(refuse(format!("it takes {} arguments, not {}", explicit.len(), values.len())));
        }
        let mut kernargs = vec![0; self.kernarg_size as usize];
        let mut put = |argument: &Argument, bytes: &[u8]| {
            let room =
                kernargs.get_mut(argument.offset as usize..).and_then(|rest| rest.get_mut(..argument.size as usize));
            let room = room.ok_or_else(|| refuse("an argument lies outside the segment".to_owned()))?;
            if bytes.iter().skip(room.len()).any(|&byte| byte != 0) {
                return Err(refuse(format!("the value of {} does not fit in {} bytes", argument.kind, room.len())));
            }
            for (to, &byte) in room.iter_mut().zip(bytes) {
                *to = byte;
            }
            Ok(())
        };

        let mut lds_end = u64::from(self.resources.lds_bytes) + u64::from(launch.dynamic_lds);
        for (index, (argument, value)) in explicit.into_iter().zip(values).enumerate() {
            match *value {
                Value::Bytes(bytes) if bytes.len() == argument.size as usize => put(argument, bytes)?,
                Value::Bytes(bytes) => {
                    return Err(refuse(format!("argument {index} has {} bytes, not {}", argument.size, bytes.len())));
                }
                Value::Lds(bytes) if argument.kind == ArgumentKind::LDS_POINTER => {
                    let start = lds_end.next_multiple_of(argument.pointee_align.unwrap_or(1).max(MIN_LDS_ALIGN).into());
                    put(argument, &start.to_le_bytes())?;
                    lds_end = start + u64::from(bytes);
                }
                Value::Lds(_) => return Err(refuse(format!("argument {index} is no pointer to LDS"))),
            }
        }
        let lds_bytes = u32::try_from(lds_end).map_err(|_| refuse(format!("{lds_end} bytes of LDS are too many")))?;
        for argument in hidden {
            put(argument, &launch.hidden_value(&argument.kind, lds_bytes - self.resources.lds_bytes).to_le_bytes())?;
        }
        Ok(Packed { kernargs, lds_bytes })
    }

    fn check(&self, launch: &Launch) -> Result<(), String> {
        let (block, items) = (launch.block, launch.block.into_iter().fold(1, u32::saturating_mul));
        match self.required_workgroup_size {
            Some(required) if required != block => {
                Err(format!("its workgroup size must be {required:?}, not {block:?}"))
            }
            _ if items == 0 || items > self.max_workgroup_size => {
                Err(format!("a workgroup must have 1 to {} work-items, not {block:?}", self.max_workgroup_size))
            }
            _ if (0..3).any(|axis| launch.remainder[axis] >= block[axis]) => {
                Err(format!("the remainder {:?} must be less than the workgroup size {block:?}", launch.remainder))
            }
            _ if (0..3).any(|axis| !(1..=u32::MAX.into()).contains(&launch.global_size(axis))) => {
                Err("the grid must have 1 to 4294967295 work-items along each axis".to_owned())
            }
            _ if launch.dimensions.is_some_and(|count| !(1..=3).contains(&count)) => {
                Err("a grid has 1 to 3 dimensions".to_owned())
            }
            _ => Ok(()),
        }
    }
}
