//! Random mixes of asynchronous copies, marks, waits and other accesses. The emulator faults if LDS is read too early.

use std::fmt::Write;

use crate::harness::check;
use crate::waves::per_lane;

const LANES: u32 = 32;
const ROWS: u32 = 24;

/// A body that sums rows of `%in` through LDS, and which rows those are.
fn program(random: &mut fastrand::Rng) -> (String, Vec<u32>) {
    let mut text = "%flag = load i32, ptr addrspace(1) %in\n%never = icmp eq i32 %flag, 99\n%sum0 = add i32 0, 0
         %flat = call ptr asm \"\", \"=v,0\"(ptr addrspace(1) %to)\n"
        .to_owned();
    // The marked groups that no wait has finished, and the copies since the last mark.
    let (mut groups, mut unmarked, mut read) = (Vec::<Vec<u32>>::new(), Vec::new(), Vec::new());
    for row in 0..ROWS {
        let (global, lds) = (row * LANES, row * 64);
        writeln!(text, "%g{row} = getelementptr i32, ptr addrspace(1) %from, i32 {global}").unwrap();
        writeln!(text, "%l{row} = getelementptr i32, ptr addrspace(3) @lds, i32 {lds}").unwrap();
        let copy = format!(
            "call void @llvm.amdgcn.global.load.async.lds(ptr addrspace(1) %g{row}, ptr addrspace(3) %l{row}, i32 4, i32 0, i32 0)"
        );
        match random.u32(..8) {
            0 if random.bool() => writeln!(text, "store i32 {row}, ptr addrspace(1) %to"),
            // A flat access may finish out of order.
            0 => writeln!(text, "store i32 {row}, ptr %flat"),
            // A path that the wave does not take must not be counted on.
            1 => {
                writeln!(text, "br i1 %never, label %a{row}, label %b{row}\na{row}:\n{copy}\nbr label %b{row}\nb{row}:")
            }
            2 | 3 => {
                groups.push(std::mem::take(&mut unmarked));
                writeln!(text, "call void @llvm.amdgcn.asyncmark()")
            }
            4 => {
                let allowed = random.usize(..3);
                writeln!(text, "call void @llvm.amdgcn.wait.asyncmark(i16 {allowed})").unwrap();
                for done in groups.drain(..groups.len().saturating_sub(allowed)).flatten() {
                    writeln!(text, "%at{done} = getelementptr i32, ptr addrspace(3) %l{done}, i32 %id").unwrap();
                    writeln!(text, "%v{done} = load i32, ptr addrspace(3) %at{done}").unwrap();
                    writeln!(text, "%sum{} = add i32 %sum{}, %v{done}", read.len() + 1, read.len()).unwrap();
                    read.push(done);
                }
                Ok(())
            }
            _ => {
                unmarked.push(row);
                writeln!(text, "{copy}")
            }
        }
        .unwrap();
    }
    writeln!(text, "%r = add i32 %sum{}, 0", read.len()).unwrap();
    (text, read)
}

#[test]
fn each_wait_covers_the_groups_that_it_should() {
    let input: Vec<u32> = (0..ROWS * LANES).map(|index| index * index).collect();
    let mut rows_read = 0;
    for seed in 0..24 {
        let (body, read) = program(&mut fastrand::Rng::with_seed(seed));
        rows_read += read.len();
        let ir = format!("@lds = addrspace(3) global [{} x i32] poison\n{}", 64 * ROWS, per_lane(&body));
        let sum = |lane: u32| read.iter().map(|row| input[(row * LANES + lane) as usize]).sum();
        check(&["gfx90a", "gfx950", "gfx1030"], &ir, LANES, &input, &(0..LANES).map(sum).collect::<Vec<u32>>());
    }
    assert!(rows_read > 50);
}
