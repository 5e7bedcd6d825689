//! The arguments and the report of a launch.

use serde_json::json;
use wavec::emulator::{self, Report};

use crate::foreign::{self, Argument};
use crate::outcome::Failure;

const BUFFER: i32 = 0;
const VALUE: i32 = 1;
const LOCAL: i32 = 2;
const NULL: i32 = 3;

fn check_buffers_apart(given: &[Argument]) -> Result<(), Failure> {
    let mut buffers: Vec<_> =
        given.iter().enumerate().filter(|(_, each)| each.kind == BUFFER && each.size > 0).collect();
    buffers.sort_by_key(|(_, buffer)| buffer.data);
    for &[(first, low), (second, high)] in buffers.array_windows() {
        if high.data.addr() - low.data.addr() < low.size {
            return Err(Failure::options(format!("the buffers of arguments {first} and {second} overlap")));
        }
    }
    Ok(())
}

/// Each buffer must be writable, and unused by others, for `'a`.
pub unsafe fn arguments<'a>(given: Vec<Argument>) -> Result<Vec<emulator::Argument<'a>>, Failure> {
    check_buffers_apart(&given)?;
    let mut arguments = Vec::with_capacity(given.len());
    for (index, &Argument { kind, data, size }) in given.iter().enumerate() {
        let what = format!("argument {index}");
        arguments.push(match kind {
            VALUE => emulator::Argument::value(unsafe { foreign::array(data.cast::<u8>(), size, &what) }?),
            LOCAL => emulator::Argument::local(size.try_into().unwrap_or(u32::MAX)),
            NULL => emulator::Argument::null(),
            BUFFER => emulator::Argument::buffer(&mut []),
            _ => return Err(Failure::options(format!("{what} has the unknown kind {kind}"))),
        });
    }
    // Buffers are borrowed last, because a value may lie in one.
    for (index, buffer) in given.iter().enumerate().filter(|(_, each)| each.kind == BUFFER && each.size > 0) {
        foreign::check_array(buffer.data.cast::<u8>(), buffer.size, &format!("argument {index}"))?;
        arguments[index] =
            emulator::Argument::buffer(unsafe { std::slice::from_raw_parts_mut(buffer.data.cast(), buffer.size) });
    }
    Ok(arguments)
}

pub fn report_as_json(report: &Report) -> String {
    let warnings: Vec<String> = report.warnings.iter().map(ToString::to_string).collect();
    let notes: Vec<String> = report.notes.iter().map(ToString::to_string).collect();
    json!({
        "waves": report.waves,
        "instructions": report.instructions,
        "cycles": report.cycles,
        "peak_stack": report.peak_stack,
        "warnings": warnings,
        "notes": notes,
    })
    .to_string()
}
