//! Two 16-bit values that share a register.

use crate::harness::{ALL, check};

fn kernel(body: &str) -> String {
    format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {{
            %id = call i32 @llvm.amdgcn.workitem.id.x()
            %near = getelementptr i32, ptr addrspace(1) %in, i32 %id
            %far = getelementptr i32, ptr addrspace(1) %near, i32 2
            {body}
            %one = insertelement <2 x half> poison, half %low, i32 0
            %both = insertelement <2 x half> %one, half %high, i32 1
            %at = getelementptr i32, ptr addrspace(1) %out, i32 %id
            store <2 x half> %both, ptr addrspace(1) %at
            ret void
        }}"
    )
}

#[test]
fn loads_fill_the_halves_in_either_order() {
    let [low, high] = ["%low = load half, ptr addrspace(1) %near\n", "%high = load half, ptr addrspace(1) %far\n"];
    for body in [[low, high], [high, low]] {
        check(ALL, &kernel(&body.concat()), 2, &[1u16, 9, 2, 9, 3, 9, 4, 9], &[1u16, 3, 2, 4]);
    }
}

#[test]
fn a_conversion_keeps_the_low_half() {
    let body = "%a = load float, ptr addrspace(1) %near
        %b = load float, ptr addrspace(1) %far
        %low = fptrunc float %a to half
        %high = fptrunc float %b to half";
    check(ALL, &kernel(body), 2, &[1.0f32, 2.0, -1.0, 0.5], &[0x3c00u16, 0xbc00, 0x4000, 0x3800]);
}

#[test]
fn selects_read_high_halves() {
    let body = "%a = load <2 x half>, ptr addrspace(1) %near
        %b = load <2 x half>, ptr addrspace(1) %far
        %a.high = extractelement <2 x half> %a, i32 1
        %b.low = extractelement <2 x half> %b, i32 0
        %b.high = extractelement <2 x half> %b, i32 1
        %first = icmp eq i32 %id, 0
        %low = select i1 %first, half %b.high, half 0xH0777
        %high = select i1 %first, half %a.high, half %b.low";
    check(ALL, &kernel(body), 2, &[1u16, 2, 3, 4, 5, 6, 7, 8], &[6u16, 2, 0x777, 7]);
}
