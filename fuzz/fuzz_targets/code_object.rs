#![no_main]

use wavec::abi::{Description, Language};
use wavec::emulator::{Argument, CodeObject, Launch};

// All that `wavec abi`, `wavec dis` and `wavec run` do with a file.
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(description) = Description::of_code_object(bytes) {
        drop((description.to_string(), description.to_json(), description.host_code(Language::C)));
    }
    drop(wavec::disassemble(bytes, None));
    if let Ok(code) = CodeObject::load(bytes) {
        let mut launch = Launch::new([1, 1, 1], [2, 1, 1]);
        launch.instruction_limit = 200;
        drop(code.run(&launch, &mut [Argument::buffer(&mut [0; 64])]));
    }
});
