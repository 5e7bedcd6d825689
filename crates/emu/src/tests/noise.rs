//! Any bytes may stand where code should. They get a fault, never a panic.

use super::{run_object, shader};

#[test]
fn random_instructions_never_panic() {
    let rounds = std::env::var("WAVEC_NOISE_ROUNDS").map_or(150, |rounds| rounds.parse().unwrap());
    let mut seed = 1u64;
    let mut random = move || {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (seed >> 32) as u32
    };
    for processor in ["gfx900", "gfx90a", "gfx950", "gfx1030", "gfx1100/64", "gfx1201"] {
        let mut object = shader(processor, &"s_nop 0;".repeat(3));
        // As many registers as a descriptor can ask for.
        object.entries[0].descriptor.rsrc1 |= 0x3ff;
        let (mut ran, mut decoded) = (0, 0);
        while decoded < rounds {
            // Sparse operand fields name the registers that hold something, and pass the decoder's checks.
            let words = [random() & (0xffff_0000 | random() & random()), random() & random() & random(), 0xbf80_0000];
            object.image.bytes = words.map(u32::to_le_bytes).concat();
            if wavec_isa::decode(super::target(processor), &object.image.bytes).is_some() {
                decoded += 1;
                ran += usize::from(run_object(&object, processor, 1).is_ok());
            }
        }
        assert!(ran > rounds / 20 && ran < rounds, "{processor}: {ran} of {rounds} ran");
    }
}
