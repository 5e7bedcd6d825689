//! The short way through a vector instruction whose sources are all defined, and whose passes all have row kernels.

use super::operands::{Pass, Place, Source};
use crate::alu::rows::{Kernel, Operands};
use crate::program::Allocation;
use crate::wave::{EXEC, SPARE_VECTORS, Value, Wave};

type QuickPass = (Kernel, Operands);

pub struct Quick {
    /// In an order in which the second does not read what the first writes.
    first: QuickPass,
    second: Option<QuickPass>,
    /// The scalar and constant sources, each with the spare register that it is spread over.
    uniforms: Box<[(Source, usize)]>,
    /// The first scalar registers of lane masks. A VOPD pair can only read VCC, and writes none.
    mask_in: Option<u8>,
    mask_out: Option<u8>,
    writes_exec: bool,
    is_float: bool,
}

impl Quick {
    pub fn of(passes: &[Pass], allocation: Allocation) -> Option<Quick> {
        let (mut uniforms, mut mask_in, mut mask_out) = (Vec::new(), None, None);
        let mut quick: Vec<QuickPass> = Vec::new();
        for pass in passes {
            // A comparison's result goes to the last spare register.
            let result =
                if let Place::Vector(row) = pass.result.place { row } else { allocation.rows() + SPARE_VECTORS - 1 };
            let mut operands = [result as u16; 4];
            for (slot, source) in pass.sources.iter().enumerate() {
                operands[slot] = match source.field.place {
                    _ if slot >= pass.rule.arity => operands[0],
                    Place::Vector(row) => row as u16,
                    _ => {
                        let spare = allocation.rows() + uniforms.len();
                        uniforms.push((*source, spare));
                        spare as u16
                    }
                };
            }
            match pass.flags_in.place {
                Place::Scalar(first) => mask_in = Some(first as u8),
                Place::Constant(0) => {}
                _ => return None,
            }
            if let Place::Scalar(first) = pass.flags_out.place {
                mask_out = Some(first as u8);
            }
            quick.push((pass.kernel?, operands));
        }
        let feeds = |(_, writer): QuickPass, (_, reader): QuickPass| reader[..3].contains(&writer[3]);
        let (first, second) = match quick[..] {
            [only] => (only, None),
            [x, y] if !feeds(x, y) => (x, Some(y)),
            [x, y] if !feeds(y, x) => (y, Some(x)),
            _ => return None,
        };
        let is_float = passes.iter().any(|pass| pass.rule.sources[0].is_float() || pass.rule.result.is_float());
        Some(Quick {
            first,
            second,
            uniforms: uniforms.into(),
            mask_in,
            mask_out,
            writes_exec: passes[0].writes_exec,
            is_float,
        })
    }

    /// Says whether it could run the instruction. If not, only spare registers have changed.
    #[inline(never)]
    pub fn run(&self, wave: &mut Wave, exec: u64) -> bool {
        for (source, spare) in &self.uniforms {
            let value = source.value(source.field.whole(wave, 0));
            let (halves, spare) = (wave.lanes / 32, &mut wave.vectors[*spare]);
            spare.rows.iter_mut().take(halves).for_each(|row| *row = [value.bits as u32; 32]);
            spare.tainted = if value.undefined == 0 { 0 } else { u64::MAX };
        }
        let mask_in = self.mask_in.map_or(Value::new(0), |first| wave.mask(first.into()));
        let tainted = |row: u16| wave.vectors[usize::from(row)].tainted;
        let tainted = |&(_, [a, b, c, _]): &QuickPass| tainted(a) | tainted(b) | tainted(c);
        let tainted = mask_in.undefined | tainted(&self.first) | self.second.as_ref().map_or(0, tainted);
        if tainted & exec != 0 || (self.is_float && !wave.mode.is_host_like()) {
            return false;
        }
        let mask = self.run_half(wave, 0, exec, mask_in.bits) | self.run_half(wave, 1, exec, mask_in.bits);
        if let Some(first) = self.mask_out {
            wave.set_scalar(first.into(), wave.lanes == 64, Value::new(mask));
        }
        if self.writes_exec {
            wave.set_scalar(EXEC, wave.lanes == 64, Value::new(mask));
        }
        true
    }

    #[inline(always)]
    fn run_half(&self, wave: &mut Wave, half: usize, exec: u64, mask: u64) -> u64 {
        let (lanes, mask) = ((exec >> (32 * half)) as u32, (mask >> (32 * half)) as u32);
        if lanes == 0 {
            return 0;
        }
        let new_mask = (self.first.0)(&mut wave.vectors, &self.first.1, half, lanes, mask);
        if let Some((kernel, operands)) = &self.second {
            kernel(&mut wave.vectors, operands, half, lanes, mask);
        }
        u64::from(new_mask & lanes) << (32 * half)
    }
}
