//! The evaluator against the language reference's examples and the host's arithmetic.

use wavec_interp::{Datum, Element, Evaluator};
use wavec_ir::{Flags, Inst, Intrinsic, Op, Type};

fn run(inst: Inst, operand_type: Type, operands: &[u64]) -> Datum {
    let operands: Vec<Datum> = operands.iter().map(|&bits| Datum::splat(operand_type, bits)).collect();
    Evaluator::default().evaluate(&inst, &operands.iter().collect::<Vec<_>>()).unwrap()
}

#[test]
fn bytes_agree_with_the_host() {
    for (a, b) in (0..=255u8).step_by(5).flat_map(|a| [0, 1, 3, 7, 8, 127, 128, 200, 255u8].map(|b| (a, b))) {
        let (x, y, none) = (a as i8, b as i8, Flags::empty());
        let cases = [
            (Op::Add, Flags::NUW, a.checked_add(b)),
            (Op::Sub, Flags::NSW, x.checked_sub(y).map(i8::cast_unsigned)),
            (Op::Mul, none, Some(a.wrapping_mul(b))),
            (Op::SDiv, none, x.checked_div(y).map(i8::cast_unsigned)),
            (Op::SRem, none, x.checked_rem(y).map(i8::cast_unsigned)),
            (Op::AShr, none, x.checked_shr(b.into()).map(i8::cast_unsigned)),
            (Op::SSubSat, none, Some(x.saturating_sub(y) as u8)),
            (Op::SMulHi, none, Some(((i16::from(x) * i16::from(y)) >> 8) as u8)),
            (Op::Or, Flags::DISJOINT, (a & b == 0).then_some(a | b)),
        ];
        for (op, flags, expected) in cases {
            let result = run(Inst::new(op, Type::I8).with_flags(flags), Type::I8, &[a.into(), b.into()]);
            assert_eq!(result.to_u64(), expected.map(u64::from), "{op:?} {a} {b}");
        }
        let rotated = run(Inst::new(Op::FunnelShl, Type::I8), Type::I8, &[a.into(), a.into(), b.into()]);
        assert_eq!(rotated.to_u64(), Some(a.rotate_left(b.into()).into()));
    }
}

#[test]
fn doubles_agree_with_the_host() {
    let mut random = fastrand::Rng::with_seed(1);
    let edges = [0.0, -0.0, 1.0, -2.5, 5e-324, 1e308, f64::INFINITY, f64::NAN];
    let mut pick = || match random.u8(..3) {
        0 => edges[random.usize(..edges.len())],
        1 => random.f64() * 1e6 - 5e5,
        _ => f64::from_bits(random.u64(..)),
    };
    for _ in 0..300 {
        let [a, b, c] = [pick(), pick(), pick()];
        let cases = [
            (Op::FSub, 2, a - b),
            (Op::FMul, 2, a * b),
            (Op::FDiv, 2, a / b),
            (Op::FRem, 2, a % b),
            (Op::Fma, 3, a.mul_add(b, c)),
            (Op::Round, 1, a.round()),
        ];
        for (op, count, expected) in cases {
            let result = run(Inst::new(op, Type::F64), Type::F64, &[a, b, c].map(f64::to_bits)[..count]);
            assert!(result.allows(&Datum::splat(Type::F64, expected.to_bits())), "{op:?} {a} {b} {c}: {result:?}");
            assert_eq!(result.has_undefined_bits(), expected.is_nan());
        }
        let whole = run(Inst::new(Op::FloatToSIntSat, Type::I128), Type::F64, &[a.to_bits()]);
        assert_eq!(whole.to_bytes(), (a as i128).to_le_bytes());
        let back = Evaluator::default().evaluate(&Inst::new(Op::SIntToFloat, Type::F32), &[&whole]).unwrap();
        assert_eq!(back.to_u64(), Some((a as i128 as f32).to_bits().into()));
    }
}

#[test]
fn poison_stays_in_its_bits_until_arithmetic_spreads_it() {
    let mut evaluator = Evaluator::default();
    let half_poison = Datum { ty: Type::V2I16, elements: vec![Element::exact(3u8), Element::Poison] };
    let sum = evaluator.evaluate(&Inst::new(Op::Add, Type::V2I16), &[&half_poison, &half_poison]).unwrap();
    assert_eq!(sum.elements, [Element::exact(6u8), Element::Poison]);
    let joined = evaluator.evaluate(&Inst::new(Op::Bitcast, Type::I32), &[&sum]).unwrap();
    assert_eq!(evaluator.evaluate(&Inst::new(Op::Bitcast, Type::V2I16), &[&joined]).unwrap(), sum);
    assert_eq!(evaluator.evaluate(&Inst::new(Op::Abs, Type::I32), &[&joined]).unwrap(), Datum::poison(Type::I32));
    let frozen = evaluator.evaluate(&Inst::new(Op::Freeze, Type::I32), &[&joined]).unwrap();
    assert!(joined.allows(&frozen) && !frozen.allows(&joined) && !frozen.has_poison());

    let (no, one) = (Datum::splat(Type::I1, 0), Datum::splat(Type::V2I16, 1));
    assert_eq!(evaluator.evaluate(&Inst::new(Op::Select, Type::V2I16), &[&no, &sum, &one]).unwrap(), one);
}

#[test]
fn a_mask_removes_undefined_bits() {
    let mut evaluator = Evaluator::default();
    let wide = run(Inst::new(Op::AnyExt, Type::I32), Type::I8, &[5]);
    assert!(wide.allows(&Datum::splat(Type::I32, 0x705)) && !wide.allows(&Datum::splat(Type::I32, 6)));
    let masked = evaluator.evaluate(&Inst::new(Op::And, Type::I32), &[&wide, &Datum::splat(Type::I32, 0xff)]);
    assert_eq!(masked.unwrap(), Datum::splat(Type::I32, 5));
}

#[test]
fn an_intrinsic_without_a_model_is_named() {
    let inst = Inst::new(Op::Intrinsic, Type::I32).with_intrinsic(Intrinsic::Prng);
    let error = Evaluator::default().evaluate(&inst, &[&Datum::splat(Type::I32, 1)]).unwrap_err();
    assert!(error.to_string().contains("amdgcn.prng.b32"));
}
