//! Prints what a shader, or a kernel outside HSA, leaves to its driver.

use wavec::emulator::ShaderResults;

/// A dword for each lane, with `?` where it is undefined.
fn lanes(values: &[Option<u32>]) -> String {
    values.iter().map(|value| value.map_or(" ?".into(), |bits| format!(" {bits:#x}"))).collect()
}

/// One `NAME: VALUES` line for each register that holds anything, each exported channel, and each config key.
pub fn describe(results: &ShaderResults) -> String {
    let mut text = String::new();
    let sgprs =
        results.sgprs.iter().map(std::slice::from_ref).enumerate().map(|(number, values)| ('s', number, values));
    let vgprs = results.vgprs.iter().enumerate().map(|(number, values)| ('v', number, values.as_slice()));
    for (file, number, values) in sgprs.chain(vgprs).filter(|register| register.2.iter().any(Option::is_some)) {
        text += &format!("{file}{number}:{}\n", lanes(values));
    }
    for export in &results.exports {
        let flags =
            [(export.done, " done"), (export.valid_mask, " vm")].map(|(is_set, name)| if is_set { name } else { "" });
        text += &format!("export {}:{}\n", export.target, flags.concat());
        for (channel, values) in "xyzw".chars().zip(&export.channels).filter(|channel| !channel.1.is_empty()) {
            text += &format!("export {}.{channel}:{}\n", export.target, lanes(values));
        }
    }
    text.extend(results.scratch_address.map(|address| format!("scratch: {address:#x}\n")));
    text.extend(results.config.iter().map(|(key, value)| format!("config {key:#x}: {value:#x}\n")));
    text
}
