//! Seeded random input never makes the decoder, printer or parser panic.

use wavec_isa::{Op, Operand, Reg, check, decode, encode, parse};

use crate::samples::{samples, targets};

fn random(state: &mut u64) -> u64 {
    *state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
    *state >> 32
}

#[test]
fn random_bytes_decode_to_something_stable_or_nothing() {
    let (mut seed, mut decodable) = (1, 0);
    for target in targets() {
        for _ in 0..5000 {
            let code = [(); 3].map(|()| (random(&mut seed) as u32).to_le_bytes());
            let Some(decoded) = decode(target, code.as_flattened()) else { continue };
            decodable += 1;
            assert!(!decoded.display(target).to_string().is_empty());
            assert_eq!(decode(target, &code.as_flattened()[..decoded.size as usize - 1]), None);
            assert!(decoded.inst.defs.iter().chain(&decoded.inst.srcs).all(|operand| operand.regs().end <= Reg::COUNT));
            if decoded.second.is_none() && check(target, &decoded.inst).is_ok() {
                let mut again = Vec::new();
                encode(target, &decoded.inst).unwrap().append_to(&mut again);
                let again = decode(target, &again).unwrap().inst;
                assert_eq!((again.op, again.defs), (decoded.inst.op, decoded.inst.defs));
            }
        }
    }
    assert!(decodable > 10_000);
}

#[test]
fn damaged_text_is_parsed_or_refused() {
    let (mut seed, mut refused) = (2, 0);
    let scraps = ["", "-", "[", "]", ":", "$1", "|", "9999999999", "é", ",", " lds", ".h", "1e", "(", " glc", "null"];
    for target in targets() {
        for _ in 0..100 {
            let op = Op::all()[random(&mut seed) as usize % Op::COUNT];
            for inst in samples(target, op) {
                let mut text = inst.display(target).to_string();
                let at = random(&mut seed) as usize % text.len();
                text.replace_range(at..=at, scraps[random(&mut seed) as usize % scraps.len()]);
                let parsed = parse(target, &text, &mut |_| Ok(Operand::Const(3)));
                refused += u32::from(parsed.and_then(|inst| inst.map_or(Ok(()), |inst| check(target, &inst))).is_err());
            }
        }
    }
    assert!(refused > 1000);
}
