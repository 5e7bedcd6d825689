//! Accesses through buffer resources, and loads straight into LDS.

use crate::harness::{ALL, check};
use crate::waves::{each_lane, inputs, per_lane};

const WITH_LDS_LOADS: &[&str] = &["gfx900", "gfx90a", "gfx942", "gfx950", "gfx1030"];

/// The last dword of a resource that is checked by bytes, or by records.
const RAW: u32 = 0x3102_7000;
const INDEXED: u32 = 0x1102_7000;

/// `body` has `%buffer` over `%in`, and `%offset`, the bytes before this lane's dword.
fn with_buffer(stride: u32, records: u32, body: &str) -> String {
    let flags = if stride == 0 { RAW } else { INDEXED };
    let operands = format!("ptr addrspace(1) %in, i16 {stride}, i64 {records}, i32 {flags}");
    per_lane(&format!(
        "%buffer = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1({operands})
         %offset = shl i32 %id, 2
         {body}"
    ))
}

fn load(ty: &str, offset: &str) -> String {
    format!("call {ty} @llvm.amdgcn.raw.ptr.buffer.load(ptr addrspace(8) %buffer, i32 {offset}, i32 0, i32 0)")
}

#[test]
fn constant_offsets_count_towards_the_range() {
    let x: Vec<u32> = (1..1300).collect();
    for constant in [-8i32, 8, 5000] {
        let ir = with_buffer(0, 5040, &format!("%at = add i32 %offset, {constant}\n%r = {}", load("i32", "%at")));
        let read = |i: usize| x[..1260].get((i as i32 + constant / 4) as usize).copied().unwrap_or(0);
        check(ALL, &ir, 32, &x, &each_lane(read));
    }
}

#[test]
fn narrow_loads_extend_either_way() {
    let x = each_lane(|i| 0x1234_5600 + 9 * i as u32);
    let ir = |extension| with_buffer(0, 128, &format!("%b = {}\n%r = {extension} i8 %b to i32", load("i8", "%offset")));
    check(ALL, &ir("sext"), 32, &x, &each_lane(|i| x[i] as i8 as u32));
    check(ALL, &ir("zext"), 32, &x, &each_lane(|i| x[i] & 0xff));
}

#[test]
fn an_index_counts_records() {
    let x = inputs();
    for (offset, field) in [("4", None), ("%low", Some(4))] {
        let call = format!(
            "@llvm.amdgcn.struct.ptr.buffer.load.i32(ptr addrspace(8) %buffer, i32 %id, i32 {offset}, i32 0, i32 0)"
        );
        let ir = with_buffer(8, 10, &format!("%low = and i32 %offset, 4\n%r = call i32 {call}"));
        check(ALL, &ir, 32, &x, &each_lane(|i| if i < 10 { x[2 * i + field.map_or(1, |_| i % 2)] } else { 0 }));
    }
}

#[test]
fn atomics_give_the_old_value_and_store_the_new() {
    let x = inputs();
    let address = "ptr addrspace(8) %buffer, i32 %offset, i32 0, i32 0";
    let body = format!(
        "%old = call i32 @llvm.amdgcn.raw.ptr.buffer.atomic.cmpswap.i32(i32 500, i32 48, {address})
         %unused = call i32 @llvm.amdgcn.raw.ptr.buffer.atomic.add.i32(i32 %old, {address})
         %r = call i32 @llvm.amdgcn.raw.ptr.buffer.atomic.swap.i32(i32 %x, {address})"
    );
    assert!(x.contains(&48));
    check(ALL, &with_buffer(0, 128, &body), 32, &x, &each_lane(|i| x[i] + if x[i] == 48 { 500 } else { x[i] }));
}

#[test]
fn scalar_loads_take_any_offset() {
    let x: Vec<u32> = (100..200).collect();
    for (offset, step) in [("12", 0), ("%shifted", 1)] {
        let body = format!(
            "%bits = ptrtoint ptr addrspace(8) %buffer to i128
             %words = bitcast i128 %bits to <4 x i32>
             %shifted = add i32 %offset, 12
             %three = call <3 x i32> @llvm.amdgcn.s.buffer.load.v3i32(<4 x i32> %words, i32 {offset}, i32 0)
             %r = extractelement <3 x i32> %three, i32 2"
        );
        check(ALL, &with_buffer(0, 400, &body), 32, &x, &each_lane(|i| x[5 + step * i]));
    }
}

#[test]
fn loads_into_lds_are_waited_for() {
    let x: Vec<u32> = (100..140).collect();
    for transfer in [
        "global.load.lds(ptr addrspace(1) %next, ptr addrspace(3) @tile, i32 4, i32 8, i32 0)",
        "raw.ptr.buffer.load.lds(ptr addrspace(8) %buffer, ptr addrspace(3) @tile, i32 4, i32 %offset, i32 4, i32 8, i32 0)",
    ] {
        let body = format!(
            "%next = getelementptr i32, ptr addrspace(1) %from, i32 1
             call void @llvm.amdgcn.{transfer}
             %mirror = sub i32 33, %id
             %slot = getelementptr i32, ptr addrspace(3) @tile, i32 %mirror
             %r = load i32, ptr addrspace(3) %slot"
        );
        let ir = "@tile = internal addrspace(3) global [66 x i32] poison\n".to_owned() + &with_buffer(0, 160, &body);
        check(WITH_LDS_LOADS, &ir, 32, &x, &each_lane(|i| x[34 - i]));
    }
}
