//! The lines of a trace: each instruction with the registers that it wrote.

use crate::base::registers::{EXEC, register_name};
use crate::base::value::Dword;
use crate::decode::{Instruction, Program};
use crate::exec::Wave;

/// Hexadecimal, with `?` for each digit that has an undefined bit.
fn digits(value: Dword) -> String {
    let digit = |at: u32| {
        if value.undefined >> at & 15 != 0 { '?' } else { char::from_digit(value.bits >> at & 15, 16).unwrap_or('?') }
    };
    let all: String = (0..8).rev().map(|index| digit(4 * index)).collect();
    format!("{:0>1}", all.trim_start_matches('0'))
}

pub fn line(program: &Program, [x, y, z]: [u32; 3], wave: &Wave, instruction: &Instruction) -> String {
    let mut line = format!(
        "({x},{y},{z}) w{} {:#06x}  {:<60}",
        wave.index,
        instruction.address,
        program.text(instruction.address)
    );
    let exec = wave.mask(EXEC).bits;
    for number in instruction.written() {
        let reg = wavec_isa::Reg(number as u16);
        let value = if reg.is_vector() {
            let register = &wave.vectors[program.allocation.vector_index(reg)];
            let lane = |lane: usize| if exec >> lane & 1 != 0 { digits(register.get(lane)) } else { "-".into() };
            let mut lanes: Vec<String> = (0..64 - exec.leading_zeros() as usize).map(lane).collect();
            if lanes.windows(2).all(|pair| pair[0] == pair[1]) {
                lanes.truncate(1);
            }
            format!("[{}]", lanes.join(" "))
        } else {
            digits(wave.scalars[number % 256])
        };
        line += &format!(" {}={value}", register_name(number));
    }
    format!("{}\n", line.trim_end())
}
