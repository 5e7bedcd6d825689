//! Random expressions in whole-wave mode give their answer, and leave alone what the inactive lanes hold.

use std::fmt::Write;

use crate::harness::{ALL, buffer, compile, launch, options};
use crate::waves::per_lane;

const LANES: usize = 32;
type Lanes = [u32; LANES];

/// Defines `%y` from `%x` in whole-wave mode, with its value in each lane.
fn expression(random: &mut fastrand::Rng, x: &Lanes, active: u32) -> (String, Lanes) {
    let filler = random.u32(..100);
    let mut text =
        format!("%v0 = call i32 @llvm.amdgcn.set.inactive.i32(i32 %x, i32 {filler})\n%v1 = add i32 %uniform, 0\n");
    let mut values: Vec<Lanes> =
        vec![std::array::from_fn(|lane| if active >> lane & 1 != 0 { x[lane] } else { filler }), [x[0]; LANES]];
    for n in 2..12 {
        let (i, j) = (if n == 2 { 0 } else { n - 1 }, random.usize(..n));
        let (a, b, pick) = (values[i], values[j], random.usize(..256));
        let (line, lane): (String, &dyn Fn(usize) -> u32) = match random.u32(..8) {
            6 => (format!("%v{n} = call i32 asm sideeffect \"; {n}\", \"=v,0\"(i32 %v{i})"), &|l| a[l]),
            0 => (format!("%v{n} = add i32 %v{i}, %v{j}"), &|l| a[l].wrapping_add(b[l])),
            1 => {
                (format!("%c{n} = icmp ult i32 %v{i}, %v{j}\n%v{n} = select i1 %c{n}, i32 %v{j}, i32 1234567"), &|l| {
                    if a[l] < b[l] { b[l] } else { 1234567 }
                })
            }
            2 => (
                format!("%v{n} = call i32 @llvm.amdgcn.mov.dpp.i32(i32 %v{i}, i32 {pick}, i32 15, i32 15, i1 true)"),
                &|l| a[l & !3 | pick >> (2 * (l & 3)) & 3],
            ),
            // A shift right by one within each row, whose first lane keeps the old value.
            3 => (
                format!(
                    "%v{n} = call i32 @llvm.amdgcn.update.dpp.i32(i32 %v{j}, i32 %v{i}, i32 273, i32 15, i32 15, i1 false)"
                ),
                &|l| if l % 16 == 0 { b[l] } else { a[l - 1] },
            ),
            4 => (
                format!(
                    "%s{n} = call i32 @llvm.amdgcn.readlane.i32(i32 %v{i}, i32 {})\n%v{n} = xor i32 %s{n}, %v{j}",
                    pick % LANES
                ),
                &|l| a[pick % LANES] ^ b[l],
            ),
            5 => (
                format!("%v{n} = call i32 @llvm.amdgcn.ds.swizzle(i32 %v{i}, i32 {})", 31 | (pick % LANES) << 10),
                &|l| a[l ^ (pick % LANES)],
            ),
            _ => (
                format!(
                    "%a{n} = zext i32 %v{i} to i64\n%p{n} = mul i64 %a{n}, 81985529216486895\n%h{n} = lshr i64 %p{n}, 29\n%v{n} = trunc i64 %h{n} to i32"
                ),
                &|l| (u64::from(a[l]).wrapping_mul(81985529216486895) >> 29) as u32,
            ),
        };
        writeln!(text, "{line}").unwrap();
        values.push(std::array::from_fn(lane));
    }
    (text + "%y = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %v11)\n", values[11])
}

#[test]
fn random_expressions_see_all_lanes_and_spare_the_other_path() {
    for seed in 0..30 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (x, active): (Lanes, u32) = (std::array::from_fn(|_| random.u32(..)), random.u32(..) | 2);
        let (text, y) = expression(&mut random, &x, active);
        // Every third program does the work in a callee, which must save the inactive lanes of what it uses.
        let (work, callee) = match seed % 3 {
            0 => (
                "%y = call i32 @f(i32 %x, i32 inreg %uniform)".to_owned(),
                format!("\ndefine i32 @f(i32 %x, i32 inreg %uniform) noinline convergent {{\n{text}ret i32 %y\n}}"),
            ),
            _ => (text, String::new()),
        };
        let body = format!(
            "%uniform = load volatile i32, ptr addrspace(1) %in
             %other = call i32 asm \"v_not_b32 $0, $1\", \"=v,v\"(i32 %x)
             %bit = lshr i32 {active}, %id
             %is_active = trunc i32 %bit to i1
             br i1 %is_active, label %then, label %join
             then:
             {work}
             br label %join
             join:
             %r = phi i32 [%y, %then], [%other, %entry]"
        );
        let expected: Lanes = std::array::from_fn(|lane| if active >> lane & 1 != 0 { y[lane] } else { !x[lane] });
        let processors = [ALL[seed as usize % ALL.len()], ALL[(seed as usize * 7 + 3) % ALL.len()]];
        for processor in processors {
            let (mut options, mut out) = (options(processor), [0u32; LANES]);
            options.stress.max_vgprs = (seed % 4 == 1).then_some(16);
            let code = compile(&(per_lane(&body) + &callee), &options);
            code.run(&launch(1, LANES as u32), &mut [buffer(&mut out), buffer(&mut { x })]);
            assert_eq!(out, expected, "seed {seed} on {processor}");
        }
    }
}
