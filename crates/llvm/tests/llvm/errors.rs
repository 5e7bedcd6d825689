use crate::{TOUR, assert_holds, read};

/// `^` marks where the error must be placed.
#[track_caller]
fn refused(marked: &str, cause: &str) {
    let before = &marked[..marked.find('^').unwrap()];
    let (line, column) = (before.split('\n').count(), before.rsplit('\n').next().unwrap().chars().count() + 1);
    let error = read(marked.replace('^', "")).unwrap_err();
    assert_holds(&error, cause);
    assert_holds(&error, &format!("in:{line}:{column}: "));
}

#[track_caller]
fn body_refused(body: &str, cause: &str) {
    refused(&format!("define void @f(i32 %n, i1 %c, ptr %p) {{\n{body}\nret void\n}}"), cause);
}

#[test]
fn bad_syntax() {
    body_refused("%x = add i32 %n ^1", "expected `,`, found `1`");
    body_refused("%x = ^ad i32 %n, 1", "expected an instruction, found `ad`");
    body_refused("call void %p()\n^stoer i32 0, ptr %p", "expected an instruction, found `stoer`");
    body_refused("%x = icmp ^less i32 %n, 1", "expected a comparison");
    body_refused("%x = fadd float ^1, 2.0", "expected a value of type `float`");
    body_refused("%x = add i32 ^1.0, 2", "expected a value of type `i32`");
    assert_holds(&read(b"@v = global half 0xH\xff").unwrap_err(), "expected a value of type `half`");
    body_refused("store i32 0, ptr %p, ^align 3", "power of two");
    refused("@v = global i8 0\n  defin void ^@f() { ret void }", "expected `define` or `declare`");
    refused("declare void @f() ^{ ret void }", "expected `define`");
    refused("^__kernel void f() {}", "top-level entity of LLVM IR, found `__kernel`");
    refused("^declare\u{a0}void @f()", "the special space U+00A0");
    for text in [
        "@g = global i8 0\n^define\u{a0}void @f() { ret void }",
        "declare void @f()\n^attributes\u{a0}#0 = { noinline }",
        "define ^internal\u{a0}amdgpu_kernel void @f() { ret void }",
        "define void @f(i8 ^noundef\u{a0}signext %x) { ret void }",
        "define void @f() #0 { ret void }\nattributes #0 = { ^nounwind\u{a0}noinline }",
    ] {
        refused(text, "the special space U+00A0");
    }
    refused("source_filename = ^\"open", "never ends");
    refused("; é\n@\"é\" = global ^flaot 0.0", "expected a type, found `flaot`");
}

#[test]
fn wrong_types() {
    body_refused("%x = add i64 ^%n, 1", "`%n` has type `i32`, but is used as `i64`");
    body_refused("^%x = fadd i32 %n, %n", "expected a float, found `i32`");
    body_refused("^%x = zext i32 %n to i16", "`zext` cannot convert `i32` to `i16`");
    body_refused("^%x = load i32, i32 %n", "expected a pointer");
    body_refused("^%x = getelementptr { i8 }, ptr %p, i32 0, i32 1", "has no member 1");
    body_refused("^%x = store i32 0, ptr %p", "gives no value");
    body_refused("^ret i32 0", "returns `void`");
    body_refused("^%x = call i32 @llvm.ctpop.i32(i32 %n, i32 %n)", "llvm.ctpop.i32");
    body_refused(
        "br label %b\na:\n%y = add i8 ^%x, 1\nret void\nb:\n%x = add i32 %n, 1\nbr label %a\nz:",
        "`%x` has type `i32`",
    );
    refused("^@v = global [2 x i8] [i8 1]", "cannot have 1 members");
}

#[test]
fn bad_names() {
    body_refused("%x = add i32 ^%y, %z", "the value `%y` is used here, but never defined");
    body_refused("br label ^%nowhere", "the block `%nowhere`");
    body_refused("^%n = add i32 1, 1", "`%n` is defined twice");
    body_refused("br label ^%n", "`%n` is a value, not a block");
    body_refused("call void ^@g()", "`@g` is used here, but is neither defined nor declared");
    body_refused("store i32 0, ptr %p, !dbg ^!9", "`!9` is used here, but never defined");
    refused("@v = global i8 0\n^@v = global i8 1", "`@v` is defined twice");
}

#[test]
fn bad_control_flow() {
    let diamond = "br i1 %c, label %a, label %b\na:\n%x = add i32 %n, 1\nbr label %b\nb:\n";
    body_refused(&format!("{diamond}^store i32 %x, ptr %p"), "`%x` is used here, but its definition does not dominate");
    body_refused(&format!("{diamond}^%y = phi i32 [ %x, %a ], [ %x, %0 ]"), "does not dominate");
    body_refused(&format!("{diamond}^%y = phi i32 [ %x, %a ]"), "has no value for one of the blocks");
    body_refused(&format!("{diamond}^%y = phi i32 [ 1, %a ], [ 1, %0 ], [ 1, %b ]"), "does not branch to it");
    body_refused(&format!("{diamond}^%y = phi i32 [ 1, %a ], [ 1, %0 ], [ 2, %a ]"), "two different values");
    body_refused(&format!("{diamond}fence acquire\n^%y = phi i32 [ 1, %a ], [ 1, %0 ]"), "must come before");
    body_refused("^%x = add i32 %x, 1", "does not dominate");
    body_refused("^br label %0", "cannot lead to the entry block");
    body_refused("fence acquire\n^next:", "does not end in");
    body_refused("^switch i32 %n, label %a [ i32 1, label %a i32 1, label %a ]\na:", "two cases for 1");
}

#[test]
fn what_is_not_supported_is_named() {
    refused("target triple = ^\"nvptx64-nvidia-cuda\"", "`nvptx64-nvidia-cuda`");
    refused("target triple = ^\"amdgcn--amdpal\"", "`amdpal`");
    refused("^module asm \"s_nop 0\"", "`module asm`");
    refused("define ^amdgpu_cs_chain void @f() { ret void }", "`amdgpu_cs_chain`");
    refused("@v = ^thread_local global i32 0", "`thread_local`");
    refused("^@llvm.global_ctors = appending global [1 x i32] [i32 1]", "must be listed as");
    let divide = "call float @llvm.experimental.constrained.fdiv.f32(float 1.0, float 3.0";
    body_refused(&format!("^{divide}, metadata !\"round.upward\", metadata !\"fpexcept.strict\")"), "round.tonearest");
    refused(
        "declare i32 @printf(ptr addrspace(4), ...)\ndefine void @f(ptr addrspace(4) %format) {
         ^call i32 (ptr addrspace(4), ...) @printf(ptr addrspace(4) %format) ret void }",
        "must be a constant string",
    );
    body_refused("%x = load fp128, ptr %p\n^%y = fadd fp128 %x, %x", "arithmetic on `fp128`");
    refused("define void ^@f() \"amdgpu-tg-split\" { ret void }", "amdgpu-tg-split");
    body_refused("^indirectbr ptr %p, []", "`indirectbr`");
    body_refused("^call void @llvm.made.up()", "`llvm.made.up`");
    body_refused("^call void %p() [ \"deopt\"() ]", "\"deopt\"");
    body_refused("fence syncscope(^\"galaxy\") acquire", "\"galaxy\"");
}

/// Each call is right as it stands. `read` verifies what it accepts, and a panic fails the test too.
#[test]
fn an_intrinsic_with_other_types_is_refused_or_read_soundly() {
    let calls = [
        "V masked.load P M V",
        "V masked.gather Q I M V",
        "void masked.scatter V Q M",
        "void masked.compressstore V P M",
        "void experimental.vector.histogram.add Q I M",
        "void experimental.memset.pattern P V I B",
        "P load.relative P I",
        "V stepvector",
        "M get.active.lane.mask I I",
        "I experimental.get.vector.length I I B",
        "W vector.interleave2 V V",
        "{V,V} vector.deinterleave2 W",
        "V vector.splice.right V V I",
        "V experimental.vector.compress V M V",
        "I experimental.cttz.elts V B",
        "I experimental.vector.extract.last.active V M I",
        "M experimental.vector.match V W M",
        "V vector.partial.reduce.add V W",
        "F vector.reduce.fminimumnum G",
        "V sdiv.fix.sat V V I",
        "V pdep V V",
        "V vp.load P M I",
        "V vp.merge M V V I",
        "I vp.reduce.add I V M I",
        "I vp.cttz.elts V B M I",
        "G vp.sitofp V M I",
        "G experimental.constrained.fma G G G R",
        "F convert.from.arbitrary.fp C N",
        "C convert.to.arbitrary.fp F N R B",
    ];
    let spell = |letter| match letter {
        'V' => "<4 x i32>",
        'W' => "<8 x i32>",
        'M' => "<4 x i1>",
        'G' => "<4 x float>",
        'Q' => "<4 x ptr>",
        'S' => "<1 x i32>",
        'T' => "<1 x i1>",
        'U' => "<1 x ptr>",
        'X' => "<4 x i128>",
        'A' => "[4 x i32]",
        'P' => "ptr",
        'I' => "i32",
        'L' => "i200",
        'C' => "i8",
        'B' => "i1",
        'F' => "float",
        'H' => "fp128",
        'N' => "metadata !\"Float8E5M2\"",
        'R' => "metadata !\"round.tonearest\"",
        _ => "",
    };
    let module = |call: &str| {
        let words: Vec<&str> = call.split(' ').collect();
        let ty = |word: &str| {
            word.chars().map(|c| if spell(c).is_empty() { c.into() } else { spell(c).to_owned() }).collect::<String>()
        };
        let argument = |word: &&str| ty(word) + if "NR".contains(word) { "" } else { " zeroinitializer" };
        let arguments: Vec<String> = words[2..].iter().map(argument).collect();
        format!("define void @f() {{ call {} @llvm.{}({})\nret void }}", ty(words[0]), words[1], arguments.join(", "))
    };
    for call in calls {
        read(module(call)).unwrap_or_else(|error| panic!("{call}: {error}"));
        _ = read(module(&call.replace('V', "S").replace('M', "T").replace('Q', "U")));
        for (at, old) in call.match_indices(char::is_uppercase) {
            for new in ["V", "W", "M", "G", "Q", "S", "X", "A", "P", "I", "L", "B", "F", "H", "N"] {
                _ = read(module(&format!("{}{new}{}", &call[..at], &call[at + 1..])));
                _ = read(module(&call.replace(old, new)));
            }
        }
    }
}

#[test]
fn other_formats_are_named() {
    assert_holds(&read(b"\x7fELF\x02\x01").unwrap_err(), "an ELF object");
    let utf16: Vec<u8> = "\u{feff}; a".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_holds(&read(utf16).unwrap_err(), "UTF-16");
}

#[test]
fn text_that_is_cut_off_within_a_function_is_refused() {
    let (start, end) = (TOUR.find("define amdgpu_kernel").unwrap(), TOUR.find("\ndeclare").unwrap());
    for length in (start + 1..end).step_by(11) {
        assert!(read(&TOUR[..length]).is_err(), "cut at {length}");
    }
    refused("define void @f() ^{\nret void", "the file ends before the `}`");
}

#[test]
fn text_with_a_word_changed_is_refused_or_read_soundly() {
    let words: Vec<&str> = TOUR.split(' ').collect();
    let changed = |index: usize| {
        let mut changed = words.clone();
        changed[index] = words[(index * 7919 + 13) % words.len()];
        read(changed.join(" "))
    };
    let refused = (0..words.len()).step_by(2).filter(|&index| changed(index).is_err()).count();
    assert!(refused > words.len() / 4, "only {refused} were refused");
}
