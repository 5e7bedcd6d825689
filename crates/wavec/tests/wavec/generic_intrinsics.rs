//! The target-neutral intrinsics that the reader expands: masked, predicated, vector, fixed-point and constrained.

use std::array::from_fn;

use crate::harness::{ALL, BOTH, buffer, check, compile, launch, options};

type Four = [i32; 4];

const LANES: usize = 64;

/// Two vectors for each lane, of extreme, small and arbitrary numbers.
fn inputs() -> Vec<[Four; 2]> {
    let mut state = 1u64;
    let mut next = || {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        match state >> 61 {
            0 => [0, i32::MAX, i32::MIN, -1][(state >> 40) as usize % 4],
            1..=3 => (state >> 40) as i32 % 5,
            4 => (state >> 32) as i32 >> 14,
            _ => (state >> 28) as i32,
        }
    };
    (0..LANES).map(|_| from_fn(|_| from_fn(|_| next()))).collect()
}

/// What a lane has: `%a` and `%b`, the mask `%m` that counts through all sixteen, and `%n` from 0 to 4.
struct Lane {
    a: Four,
    b: Four,
    m: [bool; 4],
    n: usize,
}

impl Lane {
    fn active(&self) -> impl Iterator<Item = usize> {
        (0..4).filter(|&i| self.m[i])
    }
}

/// `body` makes `%r`, or stores to `%to`, which starts as zeros. `%from` points at `%a`, and `%b` follows it.
/// `V` is short for `<4 x i32>`, `M` for `<4 x i1>`, and `P` for `ptr addrspace(1)`.
#[track_caller]
fn gives(body: &str, expected: impl Fn(&Lane) -> Four) {
    let store = if body.contains("%r =") { "store V %r, P %to" } else { "" };
    let ir = format!(
        "define amdgpu_kernel void @k(P %out, P %in) {{
           %id = call i32 @llvm.amdgcn.workitem.id.x()
           %from = getelementptr [2 x V], P %in, i32 %id
           %to = getelementptr V, P %out, i32 %id
           %a = load V, P %from
           %second = getelementptr V, P %from, i32 1
           %b = load V, P %second
           %low = trunc i32 %id to i4
           %m = bitcast i4 %low to M
           %n = urem i32 %id, 5
           {body}
           {store}
           ret void
         }}"
    );
    let ir = ir.replace('V', "<4 x i32>").replace('M', "<4 x i1>").replace('P', "ptr addrspace(1)");
    let inputs = inputs();
    let lane = |(id, &[a, b]): (usize, &[Four; 2])| Lane { a, b, m: from_fn(|i| id >> i & 1 != 0), n: id % 5 };
    let expected: Vec<Four> = inputs.iter().enumerate().map(|each| expected(&lane(each))).collect();
    check(BOTH, &ir, LANES as u32, &inputs, &expected);
}

/// As [`gives`], for a body that makes the `i32` `%x`.
#[track_caller]
fn gives_scalar(body: &str, expected: impl Fn(&Lane) -> i32) {
    gives(&format!("{body}\nstore i32 %x, P %to"), |lane| [expected(lane), 0, 0, 0]);
}

fn packed(lane: &Lane, mut rest: Four) -> Four {
    for (place, i) in lane.active().enumerate() {
        rest[place] = lane.a[i];
    }
    rest
}

#[test]
fn masked_accesses() {
    let blend = |l: &Lane| from_fn(|i| if l.m[i] { l.a[i] } else { l.b[i] });
    gives("%r = call V @llvm.masked.load.v4i32.p1(P align 4 %from, M %m, V %b)", blend);
    gives("%r = call V @llvm.masked.load.v4i32.p1(P %from, i32 16, M %m, V %b)", blend);
    gives("call void @llvm.masked.store(V %a, P align 8 %to, M %m)", |l| from_fn(|i| l.a[i] * i32::from(l.m[i])));
    let reversed = |base| format!("%ps = getelementptr i32, P {base}, V <i32 3, i32 2, i32 1, i32 0>\n");
    gives(&(reversed("%from") + "%r = call V @llvm.masked.gather(<4 x P> align 4 %ps, M %m, V %b)"), |l| {
        from_fn(|i| if l.m[i] { l.a[3 - i] } else { l.b[i] })
    });
    gives(&(reversed("%to") + "call void @llvm.masked.scatter(V %a, <4 x P> %ps, i32 4, M %m)"), |l| {
        from_fn(|i| l.a[3 - i] * i32::from(l.m[3 - i]))
    });
    gives("%r = call V @llvm.masked.expandload(P %from, M %m, V %b)", |l| {
        from_fn(|i| l.active().position(|on| on == i).map_or(l.b[i], |place| l.a[place]))
    });
    gives("call void @llvm.masked.compressstore(V %a, P %to, M %m)", |l| packed(l, [0; 4]));
    let histogram = "%bins = and V %a, splat (i32 3)
        %ps = getelementptr i32, P %to, V %bins
        call void @llvm.experimental.vector.histogram.add(<4 x P> %ps, i32 7, M %m)";
    gives(histogram, |l| from_fn(|bin| 7 * l.active().filter(|&i| l.a[i] & 3 == bin as i32).count() as i32));
}

#[test]
fn an_element_that_is_off_is_not_accessed() {
    let wild = "%far = select M %m, <4 x i64> zeroinitializer, <4 x i64> splat (i64 1099511627776)
        %ps = getelementptr i8, P %from, <4 x i64> %far
        %r = call V @llvm.masked.gather(<4 x P> align 4 %ps, M %m, V %b)";
    gives(wild, |l| from_fn(|i| if l.m[i] { l.a[0] } else { l.b[i] }));
}

#[test]
fn other_memory_intrinsics() {
    gives(
        "call void @llvm.experimental.memset.pattern(P align 4 %to, i32 %id, i32 %n, i1 false)\n%r = load V, P %to",
        {
            let id = std::cell::Cell::new(0);
            move |l| {
                let own = id.replace(id.get() + 1);
                from_fn(|i| if i < l.n { own } else { 0 })
            }
        },
    );
    let relative = "%flat = addrspacecast P %from to ptr
        %p = call ptr @llvm.load.relative.i32(ptr %flat, i32 8)
        %end = ptrtoint ptr %p to i32
        %start = ptrtoint ptr %flat to i32
        %x = sub i32 %end, %start";
    gives_scalar(relative, |l| l.a[2]);
}

#[test]
fn rearrangements() {
    gives("%r = call V @llvm.stepvector.v4i32()", |_| [0, 1, 2, 3]);
    let window = |l: &Lane, start: usize| from_fn(|i| [l.a, l.b].concat()[start + i]);
    gives("%r = call V @llvm.vector.splice(V %a, V %b, i32 -1)", |l| window(l, 3));
    gives("%r = call V @llvm.vector.splice.left(V %a, V %b, i32 1)", |l| window(l, 1));
    gives("%r = call V @llvm.vector.splice.right(V %a, V %b, i32 %n)", |l| window(l, 4 - l.n));
    gives("%r = call V @llvm.experimental.vector.compress(V %a, M %m, V %b)", |l| packed(l, l.b));
    let woven = "%all = call <12 x i32> @llvm.vector.interleave3(V %a, V %b, V splat (i32 9))\n";
    gives(&format!("{woven}%r = call V @llvm.vector.extract(<12 x i32> %all, i64 4)"), |l| [l.b[1], 9, l.a[2], l.b[2]]);
    let unwoven = "%parts = call { V, V, V } @llvm.vector.deinterleave3(<12 x i32> %all)
        %r = extractvalue { V, V, V } %parts, 1";
    gives(&format!("{woven}{unwoven}"), |l| l.b);
    gives(
        &format!(
            "{woven}%s = call V @llvm.vector.partial.reduce.add(V %b, <12 x i32> %all)\n%x = call i32 @llvm.vector.reduce.add(V %s)\nstore i32 %x, P %to"
        ),
        |l| [[l.a, l.b, l.b].concat().into_iter().fold(36, i32::wrapping_add), 0, 0, 0],
    );
}

#[test]
fn searches() {
    gives_scalar("%x = call i32 @llvm.experimental.cttz.elts(M %m, i1 false)", |l| {
        l.active().next().unwrap_or(4) as i32
    });
    gives_scalar("%x = call i32 @llvm.experimental.vector.extract.last.active(V %a, M %m, i32 77)", |l| {
        l.active().last().map_or(77, |i| l.a[i])
    });
    gives_scalar("%x = call i32 @llvm.experimental.get.vector.length(i32 %n, i32 2, i1 false)", |l| l.n.min(2) as i32);
    gives("%f = call M @llvm.experimental.vector.match(V %a, V %b, M %m)\n%r = zext M %f to V", |l| {
        from_fn(|i| (l.m[i] && l.b.contains(&l.a[i])).into())
    });
    let mask = "%base = sub i32 -1, %n\n%f = call M @llvm.get.active.lane.mask(i32 %base, i32 -1)\n%r = zext M %f to V";
    gives(mask, |l| from_fn(|i| (i < l.n).into()));
}

#[test]
fn predicated_operations() {
    let merged = |value: &str| format!("{value}\n%r = call V @llvm.vp.merge(M %m, V %x, V %b, i32 %n)");
    let where_on =
        |l: &Lane, value: &dyn Fn(usize) -> i32| from_fn(|i| if l.m[i] && i < l.n { value(i) } else { l.b[i] });
    gives(&merged("%x = call V @llvm.vp.load.v4i32.p1(P %from, M %m, i32 %n)"), |l| where_on(l, &|i| l.a[i]));
    gives(&merged("%x = call V @llvm.vp.xor.v4i32(V %a, V %b, M %m, i32 %n)"), |l| where_on(l, &|i| l.a[i] ^ l.b[i]));
    gives(&merged("%x = call V @llvm.vp.smax.v4i32(V %a, V %b, M %m, i32 %n)"), |l| {
        where_on(l, &|i| l.a[i].max(l.b[i]))
    });
    let less = "%c = call M @llvm.vp.icmp.v4i32(V %a, V %b, metadata !\"slt\", M %m, i32 %n)
        %x = call V @llvm.vp.zext.v4i32.v4i1(M %c, M %m, i32 %n)";
    gives(&merged(less), |l| where_on(l, &|i| (l.a[i] < l.b[i]).into()));
    gives("call void @llvm.vp.store(V %a, P %to, M %m, i32 %n)", |l| {
        from_fn(|i| l.a[i] * i32::from(l.m[i] && i < l.n))
    });
    gives_scalar("%x = call i32 @llvm.vp.reduce.smin.v4i32(i32 3, V %a, M %m, i32 %n)", |l| {
        l.active().filter(|&i| i < l.n).map(|i| l.a[i]).fold(3, i32::min)
    });
    gives_scalar("%x = call i32 @llvm.vp.cttz.elts.i32.v4i32(V %a, i1 false, M %m, i32 %n)", |l| {
        l.active().find(|&i| i < l.n && l.a[i] != 0).unwrap_or(l.n) as i32
    });
}

#[test]
fn fixed_point() {
    for name in ["smul.fix", "umul.fix", "smul.fix.sat", "umul.fix.sat", "sdiv.fix.sat", "udiv.fix.sat"] {
        let (signed, divides) = (name.starts_with('s'), name.contains("div"));
        let widen = |x: i32| if signed { i128::from(x) } else { i128::from(x as u32) };
        let (least, greatest) = if signed { (widen(i32::MIN), widen(i32::MAX)) } else { (0, widen(-1)) };
        gives(&format!("%odd = or V %b, splat (i32 1)\n%r = call V @llvm.{name}.v4i32(V %a, V %odd, i32 13)"), |l| {
            from_fn(|i| {
                let (a, b) = (widen(l.a[i]), widen(l.b[i] | 1));
                let exact = if divides { ((a << 13) * b.signum()).div_euclid(b.abs()) } else { (a * b) >> 13 };
                (if name.ends_with("sat") { exact.clamp(least, greatest) } else { exact }) as i32
            })
        });
    }
}

#[test]
fn bit_manipulation() {
    let call = |name: &str| {
        format!("%p = load i32, P %from\n%q = load i32, P %second\n%x = call i32 @llvm.{name}.i32(i32 %p, i32 %q)")
    };
    let ones = |l: &Lane| (0..32).filter(|bit| l.b[0] >> bit & 1 != 0).zip(0..).collect::<Vec<(i32, i32)>>();
    gives_scalar(&call("clmul"), |l| ones(l).iter().fold(0, |sum, (bit, _)| sum ^ l.a[0] << bit));
    gives_scalar(&call("pdep"), |l| ones(l).iter().fold(0, |all, (bit, rank)| all | (l.a[0] >> rank & 1) << bit));
    gives_scalar(&call("pext"), |l| ones(l).iter().fold(0, |all, (bit, rank)| all | (l.a[0] >> bit & 1) << rank));
}

#[test]
fn elementwise_atomics() {
    let body = "store atomic elementwise V %a, P %to monotonic, align 4
        %old = atomicrmw elementwise max P %to, V %b monotonic, align 4
        %new = load atomic elementwise V, P %to monotonic, align 4
        %r = sub V %new, %old";
    gives(body, |l| from_fn(|i| l.a[i].max(l.b[i]).wrapping_sub(l.a[i])));
}

#[test]
fn an_atomic_maximum_passes_over_a_signalling_nan() {
    let ir = "define amdgpu_kernel void @k(ptr addrspace(1) %cell) {
        %id = call i32 @llvm.amdgcn.workitem.id.x()
        %x = uitofp i32 %id to float
        %old = atomicrmw fmaximumnum ptr addrspace(1) %cell, float %x monotonic
        ret void }";
    for processor in ALL {
        for lanes in [1, 70] {
            let mut cell = [f32::from_bits(0x7fa0_0000)];
            compile(ir, &options(processor)).run(&launch(1, lanes), &mut [buffer(&mut cell)]);
            assert_eq!(cell, [lanes as f32 - 1.0], "{processor}");
        }
    }
}

#[test]
fn a_constrained_operation_follows_the_mode_at_its_place() {
    let add = "call float @llvm.experimental.constrained.fadd.f32(float 1.0, float 1.0e-20, metadata !\"round.dynamic\", metadata !\"fpexcept.strict\")";
    // The lowest two bits of the mode register round `float`s, and 1 is upward.
    let set_mode = |mode| format!("call void @llvm.amdgcn.s.setreg(i32 2049, i32 {mode})");
    let ir = format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) strictfp {{
           %before = {add}\n{}\n%during = {add}\n{}
           %less = call i1 @llvm.experimental.constrained.fcmps.f32(float %before, float %during, metadata !\"olt\", metadata !\"fpexcept.strict\")
           %flag = call float @llvm.experimental.constrained.uitofp.f32.i1(i1 %less, metadata !\"round.dynamic\", metadata !\"fpexcept.strict\")
           %root = call float @llvm.experimental.constrained.sqrt.f32(float 9.0, metadata !\"round.tonearest\", metadata !\"fpexcept.strict\")
           %v1 = insertelement <4 x float> poison, float %before, i32 0
           %v2 = insertelement <4 x float> %v1, float %during, i32 1
           %v3 = insertelement <4 x float> %v2, float %flag, i32 2
           %v4 = insertelement <4 x float> %v3, float %root, i32 3
           store <4 x float> %v4, ptr addrspace(1) %out
           ret void
         }}",
        set_mode(1),
        set_mode(0)
    );
    check(ALL, &ir, 1, &[0], &[1.0, 1f32.next_up(), 1.0, 3.0]);
}
