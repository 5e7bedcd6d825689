//! Register numbers, in the instruction table's single number space for all register files.

use wavec_isa::Reg;

pub const VCC: usize = Reg::VCC.0 as usize;
pub const TTMP0: usize = Reg::TTMP0.0 as usize;
pub const M0: usize = Reg::M0.0 as usize;
pub const EXEC: usize = Reg::EXEC.0 as usize;
pub const SCC: usize = Reg::SCC.0 as usize;
pub const V0: usize = Reg::V0.0 as usize;
pub const A0: usize = Reg::A0.0 as usize;

/// SGPRs, VCC, the trap temporaries, M0 and `exec` all have numbers below this, so a `u128` holds a set of them.
pub const SCALAR_COUNT: usize = 128;

/// The assembler's name for a register's number.
pub fn register_name(number: usize) -> String {
    match number {
        VCC => "vcc_lo".into(),
        _ if number == VCC + 1 => "vcc_hi".into(),
        TTMP0..M0 => format!("ttmp{}", number - TTMP0),
        M0 => "m0".into(),
        EXEC => "exec_lo".into(),
        _ if number == EXEC + 1 => "exec_hi".into(),
        SCC => "scc".into(),
        V0..A0 => format!("v{}", number - V0),
        A0.. => format!("a{}", number - A0),
        _ => format!("s{number}"),
    }
}
