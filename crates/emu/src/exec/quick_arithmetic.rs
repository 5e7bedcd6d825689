//! The short way through a vector instruction whose sources are all defined, and whose passes all have row kernels.

use super::operands::{Pass, Place, Source};
use crate::alu::rows::{self, Kernel, Row};
use crate::program::Allocation;
use crate::wave::{EXEC, Value, Wave};

struct QuickPass {
    kernel: Kernel,
    /// Indices into [`Wave::vectors`].
    sources: [usize; 3],
    result: Option<usize>,
}

pub struct Quick {
    first: QuickPass,
    second: Option<QuickPass>,
    /// The scalar and constant sources, each with the spare register that it is spread over.
    uniforms: Vec<(Source, usize)>,
    /// The first scalar registers of lane masks. A VOPD pair can only read VCC, and writes none.
    mask_in: Option<usize>,
    mask_out: Option<usize>,
    writes_exec: bool,
    is_float: bool,
}

impl Quick {
    pub fn of(passes: &[Pass], allocation: Allocation) -> Option<Quick> {
        let (mut uniforms, mut mask_in, mut mask_out) = (Vec::new(), None, None);
        let mut quick = Vec::new();
        for pass in passes {
            let mut sources = [0; 3];
            for (slot, source) in pass.sources.iter().enumerate() {
                sources[slot] = match source.field.place {
                    _ if slot >= pass.rule.arity => sources[0],
                    Place::Vector(row) => row,
                    _ => {
                        uniforms.push((*source, allocation.rows() + uniforms.len()));
                        allocation.rows() + uniforms.len() - 1
                    }
                };
            }
            match pass.flags_in.place {
                Place::Scalar(first) => mask_in = Some(first),
                Place::Constant(0) => {}
                _ => return None,
            }
            if let Place::Scalar(first) = pass.flags_out.place {
                mask_out = Some(first);
            }
            let result = if let Place::Vector(row) = pass.result.place { Some(row) } else { None };
            quick.push(QuickPass { kernel: pass.kernel?, sources, result });
        }
        let mut quick = quick.into_iter();
        let is_float = passes.iter().any(|pass| pass.rule.sources[0].is_float() || pass.rule.result.is_float());
        Some(Quick {
            first: quick.next()?,
            second: quick.next(),
            uniforms,
            mask_in,
            mask_out,
            writes_exec: passes[0].writes_exec,
            is_float,
        })
    }

    /// Says whether it could run the instruction. If not, only spare registers have changed.
    #[inline(never)]
    pub fn run(&self, wave: &mut Wave, exec: u64, [first_out, second_out]: &mut [Row; 2]) -> bool {
        for (source, spare) in &self.uniforms {
            let value = source.value(source.field.whole(wave, 0));
            let (halves, spare) = (wave.lanes / 32, &mut wave.vectors[*spare]);
            spare.rows.iter_mut().take(halves).for_each(|row| *row = [value.bits as u32; 32]);
            spare.tainted = if value.undefined == 0 { 0 } else { u64::MAX };
        }
        let mask_in = self.mask_in.map_or(Value::new(0), |first| wave.mask(first));
        let tainted = |QuickPass { sources: [a, b, c], .. }: &QuickPass| {
            wave.vectors[*a].tainted | wave.vectors[*b].tainted | wave.vectors[*c].tainted
        };
        let tainted = mask_in.undefined | tainted(&self.first) | self.second.as_ref().map_or(0, tainted);
        if tainted & exec != 0 || (self.is_float && !wave.mode.is_host_like()) {
            return false;
        }
        let mut mask = 0;
        for half in 0..2usize.min(wave.lanes / 32) {
            let (lanes, mask_in) = ((exec >> (32 * half)) as u32, (mask_in.bits >> (32 * half)) as u32);
            if lanes == 0 {
                continue;
            }
            mask |= u64::from(self.first.compute(wave, half, mask_in, first_out) & lanes) << (32 * half);
            if let Some(second) = &self.second {
                second.compute(wave, half, mask_in, second_out);
                second.write(wave, half, lanes, second_out);
            }
            self.first.write(wave, half, lanes, first_out);
        }
        if let Some(first) = self.mask_out {
            wave.set_scalar(first, wave.lanes == 64, Value::new(mask));
        }
        if self.writes_exec {
            wave.set_scalar(EXEC, wave.lanes == 64, Value::new(mask));
        }
        true
    }
}

impl QuickPass {
    #[inline(always)]
    fn compute(&self, wave: &Wave, half: usize, mask: u32, out: &mut Row) -> u32 {
        let row = |slot: usize| &wave.vectors[self.sources[slot]].rows[half];
        (self.kernel)(out, row(0), row(1), row(2), mask)
    }

    #[inline(always)]
    fn write(&self, wave: &mut Wave, half: usize, lanes: u32, out: &Row) {
        if let Some(row) = self.result {
            let register = &mut wave.vectors[row];
            rows::blend(&mut register.rows[half], out, lanes);
            register.tainted &= !(u64::from(lanes) << (32 * half));
        }
    }
}
