//! Conversions of 4-, 6- and 8-bit floats agree with a search through each format's values.

use crate::harness::check;

/// The name, the bits of the exponent and of the fraction, the bias, and the greatest finite value.
const FORMATS: [(&str, u32, u32, i32, f32); 10] = [
    ("Float8E5M2", 5, 2, 15, 57344.0),
    ("Float8E4M3", 4, 3, 7, 240.0),
    ("Float8E3M4", 3, 4, 3, 15.5),
    ("Float8E4M3FN", 4, 3, 7, 448.0),
    ("Float8E5M2FNUZ", 5, 2, 16, 57344.0),
    ("Float8E4M3FNUZ", 4, 3, 8, 240.0),
    ("Float8E4M3B11FNUZ", 4, 3, 11, 30.0),
    ("Float6E3M2FN", 3, 2, 3, 28.0),
    ("Float6E2M3FN", 2, 3, 1, 7.5),
    ("Float4E2M1FN", 2, 1, 1, 6.0),
];

/// `body` makes the `i32` `%r` from the `i32` `%a`.
fn gives(body: &str, inputs: &[u32], expected: &[u32]) {
    let ir = format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {{
           %id = call i32 @llvm.amdgcn.workitem.id.x()
           %from = getelementptr i32, ptr addrspace(1) %in, i32 %id
           %a = load i32, ptr addrspace(1) %from
           {body}
           %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
           store i32 %r, ptr addrspace(1) %to
           ret void
         }}"
    );
    check(&["gfx942"], &ir, inputs.len() as u32, inputs, expected);
}

/// The finite values from zero up, whose codes are their places.
fn magnitudes(fraction_bits: u32, bias: i32, greatest: f32) -> Vec<f32> {
    let value = |code: i32| {
        let (exponent, fraction) = (code >> fraction_bits, code % (1 << fraction_bits));
        let significand = if exponent == 0 { fraction } else { fraction + (1 << fraction_bits) };
        significand as f32 * 2f32.powi(exponent.max(1) - bias - fraction_bits as i32)
    };
    (0..).map(value).take_while(|&value| value <= greatest).collect()
}

fn widen(name: &str, bits: u32) -> String {
    format!(
        "%code = trunc i32 %a to i{bits}
         %x = call float @llvm.convert.from.arbitrary.fp(i{bits} %code, metadata !\"{name}\")
         %is.nan = fcmp uno float %x, %x
         %bits = bitcast float %x to i32
         %r = select i1 %is.nan, i32 -1, i32 %bits"
    )
}

#[test]
fn every_code_widens_to_its_value() {
    for (name, exponent_bits, fraction_bits, bias, greatest) in FORMATS {
        let (values, sign) = (magnitudes(fraction_bits, bias, greatest), 1 << (exponent_bits + fraction_bits));
        let expected = |code: u32| match values.get((code % sign) as usize) {
            _ if code == sign && name.ends_with("UZ") => u32::MAX,
            Some(value) => value.to_bits() | (code / sign) << 31,
            None if (code % sign) as usize == values.len() && !name.ends_with("FN") => {
                0x7f80_0000 | (code / sign) << 31
            }
            None => u32::MAX,
        };
        let codes: Vec<u32> = (0..2 * sign).collect();
        gives(&widen(name, sign.ilog2() + 1), &codes, &codes.iter().map(|&code| expected(code)).collect::<Vec<_>>());
    }
    gives(&widen("Float8E8M0FNU", 8), &[0, 127, 254, 255], &[1 << 22, 0x3f80_0000, 0x7f00_0000, u32::MAX]);
}

fn narrow(name: &str, bits: u32, source: &str, mode: &str, saturates: bool) -> String {
    let cast = if source == "double" { "fpext" } else { "bitcast" };
    format!(
        "%float = bitcast i32 %a to float
         %x = {cast} float %float to {source}
         %code = call i{bits} @llvm.convert.to.arbitrary.fp({source} %x, metadata !\"{name}\", metadata !\"round.{mode}\", i1 {saturates})
         %r = zext i{bits} %code to i32"
    )
}

#[test]
fn narrowing_rounds_in_each_mode_and_saturates() {
    for (index, (name, exponent_bits, fraction_bits, bias, greatest)) in FORMATS.into_iter().enumerate() {
        let (values, sign) = (magnitudes(fraction_bits, bias, greatest), 1 << (exponent_bits + fraction_bits));
        let near_ties = values.windows(2).flat_map(|pair| {
            let tie = (pair[0] + pair[1]) / 2.0;
            [pair[0], tie.next_down(), tie, tie.next_up()]
        });
        let inputs: Vec<f32> = near_ties.chain([1e-40, greatest, 1e30, f32::INFINITY]).flat_map(|x| [x, -x]).collect();
        for mode in ["tonearest", "tonearestaway", "towardzero", "upward", "downward"] {
            let expected = |&x: &f32| {
                let below = values.iter().rposition(|&value| value <= x.abs()).unwrap();
                let above = if values[below] == x.abs() { below } else { (below + 1).min(values.len() - 1) };
                let tie = (values[below] + values[above]) / 2.0;
                let goes_up = match mode {
                    "tonearest" => x.abs() > tie || x.abs() == tie && below % 2 == 1,
                    "tonearestaway" => x.abs() >= tie,
                    "towardzero" => false,
                    _ => (mode == "upward") == (x > 0.0),
                };
                let code = if goes_up { above } else { below } as u32;
                if x.is_sign_negative() && (code != 0 || !name.ends_with("UZ")) { code | sign } else { code }
            };
            let body = narrow(name, sign.ilog2() + 1, ["float", "double"][index % 2], mode, true);
            gives(&body, bytemuck::cast_slice(&inputs), &inputs.iter().map(expected).collect::<Vec<_>>());
        }
    }
}

#[test]
fn narrowing_keeps_what_is_not_finite() {
    let inputs = [61439.0, 61440.0, f32::NEG_INFINITY, f32::NAN].map(f32::to_bits);
    gives(&narrow("Float8E5M2", 8, "float", "tonearest", false), &inputs, &[0x7b, 0x7c, 0xfc, 0x7e]);
    gives(&narrow("Float8E4M3FN", 8, "float", "tonearest", true), &inputs, &[0x7e, 0x7e, 0xfe, 0x7f]);
    gives(&narrow("Float8E4M3FNUZ", 8, "float", "tonearest", true), &inputs, &[0x7f, 0x7f, 0xff, 0x80]);
}
