use wavec_ir::{Access, Function, Hints, Op, Space, Type};
use wavec_opt::Context;

use super::{all, assert_counts, body_of, kernel, kernel_text, optimize, settings, stored_constant};

#[test]
fn a_stack_object_is_cut_where_its_accesses_differ() {
    let func = kernel(
        "%a = alloca [2 x i64], addrspace(5)
        %b = alloca i64, addrspace(5)
        store i64 u0x1122334455667788, ptr addrspace(5) %b
        call void @llvm.memcpy.p5.p5.i32(ptr addrspace(5) %a, ptr addrspace(5) %b, i32 8, i1 false)
        %at = getelementptr i8, ptr addrspace(5) %a, i32 2
        store i8 0, ptr addrspace(5) %at
        %x = load i32, ptr addrspace(5) %a
        store i32 %x, ptr addrspace(1) %out",
    );
    assert_eq!(stored_constant(&func), Some(0x5500_7788));
}

fn indexing(length: u32, qualifier: &str) -> Function {
    kernel(&format!(
        "%a = alloca [{length} x i32], addrspace(5)
        store i32 %n, ptr addrspace(5) %a
        %at = getelementptr i32, ptr addrspace(5) %a, i32 %tid
        %x = load {qualifier} i32, ptr addrspace(5) %at
        store i32 %x, ptr addrspace(1) %out"
    ))
}

#[test]
fn only_a_small_indexed_array_becomes_a_vector() {
    assert_counts(&indexing(8, ""), &[(Op::Alloca, 0), (Op::ExtractAt, 1)]);
    assert_counts(&indexing(8, "volatile"), &[(Op::Alloca, 1)]);
    assert_counts(&indexing(100, ""), &[(Op::Alloca, 1)]);
}

#[test]
fn flat_pointers_get_a_space_only_if_they_have_one() {
    let text = "@lds = addrspace(3) global i32 undef
        define amdgpu_kernel void @k(ptr %a, ptr %b, i1 %which) {
          %global = select i1 %which, ptr %a, ptr %b
          store i32 1, ptr %global
          %either = select i1 %which, ptr %a, ptr addrspacecast (ptr addrspace(3) @lds to ptr)
          store i32 2, ptr %either
          store i32 3, ptr addrspacecast (ptr addrspace(3) @lds to ptr)
          ret void
        }";
    let func = body_of(&optimize(text, settings("gfx1100")), "k").unwrap();
    let spaces: Vec<_> = all(&func, Op::Store).iter().map(|&store| func.ty(func.arg(store, 0)).space()).collect();
    assert_eq!(spaces, [Space::GLOBAL, Space::FLAT, Space::LOCAL].map(Some));
}

#[test]
fn a_value_is_forwarded_only_past_what_cannot_change_it() {
    for (between, loads) in [
        ("store i32 0, ptr addrspace(1) %out", 0),
        ("%near = getelementptr i8, ptr addrspace(1) %any, i32 4\nstore i8 0, ptr addrspace(1) %near", 0),
        ("%near = getelementptr i8, ptr addrspace(1) %any, i32 3\nstore i8 0, ptr addrspace(1) %near", 1),
        ("%far = getelementptr i8, ptr addrspace(1) %any, i32 %tid\nstore i8 0, ptr addrspace(1) %far", 1),
        ("fence syncscope(\"workgroup\") acquire", 1),
    ] {
        let body = format!(
            "store i32 %n, ptr addrspace(1) %any\n{between}
            %x = load i32, ptr addrspace(1) %any
            store i32 %x, ptr addrspace(1) %in"
        );
        assert_counts(&kernel(&body), &[(Op::Load, loads)]);
    }
}

#[test]
fn an_overwritten_store_goes_unless_it_can_be_seen() {
    let twice =
        |between| kernel(&format!("store i32 1, ptr addrspace(1) %out\n{between}\nstore i32 2, ptr addrspace(1) %out"));
    assert_eq!(stored_constant(&twice("")), Some(2));
    assert_counts(&twice("call void @llvm.amdgcn.s.barrier()"), &[(Op::Store, 2)]);
}

#[test]
fn loads_are_marked_by_what_can_come_before_them() {
    let own_store = "%at = getelementptr i32, ptr addrspace(1) %any, i32 %tid\nstore i32 0, ptr addrspace(1) %at";
    let escape = "store ptr addrspace(1) %in, ptr addrspace(1) %any";
    for (before, pointer, after, hints) in [
        (own_store, "%in", "", Hints::INVARIANT),
        (escape, "%in", "", Hints::empty()),
        ("", "%any", own_store, Hints::UNCLOBBERED),
        (own_store, "%any", "", Hints::empty()),
        ("call void @llvm.amdgcn.s.barrier()", "%any", own_store, Hints::empty()),
        ("fence acquire", "%any", "", Hints::empty()),
    ] {
        let func = kernel(&format!(
            "{before}\n%x = load i32, ptr addrspace(1) {pointer}\n{after}\nstore i32 %x, ptr addrspace(1) %out"
        ));
        assert_eq!(func[all(&func, Op::Load)[0]].access().hints, hints, "{func}");
    }
}

/// Copies two dwords whose indices differ by one, if the addition does not wrap.
fn neighbours(flags: &str, between: &str) -> Function {
    kernel(&format!(
        "%i = add nsw i32 %n, %tid
        %j = add {flags} i32 %i, 1
        %p = getelementptr i32, ptr addrspace(1) %any, i32 %i
        %q = getelementptr i32, ptr addrspace(1) %any, i32 %j
        %a = load i32, ptr addrspace(1) %p
        {between}
        %b = load i32, ptr addrspace(1) %q
        %sum = add i32 %a, %b
        store i32 %sum, ptr addrspace(1) %out"
    ))
}

#[test]
fn loads_merge_only_if_they_are_surely_neighbours_and_nothing_intervenes() {
    assert_counts(&neighbours("nsw", ""), &[(Op::Load, 1)]);
    assert_counts(&neighbours("nsw", "store volatile i32 0, ptr addrspace(3) null"), &[(Op::Load, 1)]);
    assert_counts(&neighbours("", ""), &[(Op::Load, 2)]);
    assert_counts(&neighbours("nsw", "store i32 0, ptr addrspace(1) %any"), &[(Op::Load, 2)]);
}

#[test]
fn an_address_ends_in_a_32_bit_lane_offset() {
    let func = neighbours("nsw", "");
    let [_, offset] = func.matches(func.arg(all(&func, Op::Load)[0], 0), Op::PtrAdd).unwrap();
    assert_eq!(func.matches(offset, Op::ZExt).map(|[narrow]| func.ty(narrow)), Some(Type::I32), "{func}");
}

#[test]
fn loads_under_one_condition_share_a_branch() {
    let gate = |name: &str, head: &str, index: u32| {
        format!(
            "br i1 %inside, label %read{name}, label %{name}
            read{name}:
              %p{name} = getelementptr i32, ptr addrspace(1) %in, i32 {index}
              %x{name} = load i32, ptr addrspace(1) %p{name}
              br label %{name}
            {name}:
              %y{name} = phi i32 [%x{name}, %read{name}], [0, %{head}]\n"
        )
    };
    let (first, second) = (gate("a", "entry", 0), gate("b", "a", 100));
    let func = kernel(&format!(
        "%inside = icmp ult i32 %tid, %n\n{first}%square = mul i32 %ya, %ya\n{second}
        %sum = add i32 %square, %yb
        store i32 %sum, ptr addrspace(1) %out"
    ));
    assert_counts(&func, &[(Op::Branch, 1), (Op::Load, 2)]);
}

#[test]
fn neighbours_in_different_objects_stay_apart() {
    for (second_object, loads) in [(2, 1), (3, 2)] {
        let mut module = wavec_llvm::parse(&kernel_text(
            "%a = load i32, ptr addrspace(3) null, align 8
            %b = load i32, ptr addrspace(3) inttoptr (i32 4 to ptr addrspace(3))
            %sum = add i32 %a, %b
            store i32 %sum, ptr addrspace(1) %out",
        ))
        .unwrap();
        let symbol = module.bodies.ids().find(|&symbol| module.bodies[symbol].is_some()).unwrap();
        let mut func = module.bodies[symbol].take().unwrap();
        for (load, object) in all(&func, Op::Load).into_iter().zip([2, second_object]) {
            func[load] =
                func[load].with_access(Access { object: wavec_ir::ObjectId::new(object), ..func[load].access() });
        }
        let context = Context { is_abi_applied: true, ..Context::new(&module, symbol, settings("gfx1100")) };
        let func = super::run(func, &context, super::PREPARE);
        assert_counts(&func, &[(Op::Load, loads)]);
    }
}
