//! Tail calls are jumps, and the stack does not grow.

use std::fmt::Write;

use fastrand::Rng;
use wavec::Compiler;
use wavec::emulator::CodeObject;

use crate::harness::{ALL, BOTH, Code, buffer, check, compile, launch, options, resources, run_shader};
use crate::{llc, oracle};

/// A kernel that stores what `call` makes of each input `%n`.
fn kernel(functions: &str, call: &str) -> String {
    format!(
        "{functions}
         define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {{
           %id = call i32 @llvm.amdgcn.workitem.id.x()
           %from = getelementptr i32, ptr addrspace(1) %in, i32 %id
           %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
           %n = load i32, ptr addrspace(1) %from
           {call}
           store i32 %r, ptr addrspace(1) %to
           ret void
         }}"
    )
}

#[track_caller]
fn refusal(ir: &str) -> String {
    format!("{:#}", Compiler::new().compile(ir, &options("gfx1100")).unwrap_err())
}

/// `@ping` and `@pong` count down, and give the stack pointer at the end.
fn ping_pong() -> String {
    let function = |(name, other)| {
        format!(
            "define internal i32 @{name}(i32 %n) noinline {{
               %stop = icmp eq i32 %n, 0
               br i1 %stop, label %done, label %more
             more:
               %left = sub i32 %n, 1
               %r = musttail call i32 @{other}(i32 %left)
               ret i32 %r
             done:
               %top = call ptr addrspace(5) @llvm.stacksave.p5()
               %bytes = ptrtoint ptr addrspace(5) %top to i32
               ret i32 %bytes
             }}\n"
        )
    };
    kernel(&[("ping", "pong"), ("pong", "ping")].map(function).concat(), "%r = call i32 @ping(i32 %n)")
}

#[test]
fn the_stack_grows_only_where_lanes_part() {
    for processor in ALL {
        let code = compile(&ping_pong(), &options(processor));
        let tops = |mut steps: Vec<u32>| {
            let mut out = vec![0u32; steps.len()];
            code.run(&launch(1, steps.len() as u32), &mut [buffer(&mut out), buffer(&mut steps)]);
            out
        };
        let start = tops(vec![0])[0];
        assert_eq!(tops(vec![300; 3]), [start; 3], "on {processor}");
        assert_eq!(tops(vec![300, 0, 100, 100]), [32, 0, 16, 16].map(|bytes| start + bytes), "on {processor}");
    }
}

#[test]
fn stack_arguments_replace_the_callers_own() {
    let ir = kernel(
        "define internal i32 @last([33 x i32] %many) noinline {
           %a = extractvalue [33 x i32] %many, 31
           %b = extractvalue [33 x i32] %many, 32
           %r = sub i32 %a, %b
           ret i32 %r
         }
         define internal i32 @swap([33 x i32] %many) noinline {
           %a = extractvalue [33 x i32] %many, 31
           %b = extractvalue [33 x i32] %many, 32
           %half = insertvalue [33 x i32] %many, i32 %a, 32
           %whole = insertvalue [33 x i32] %half, i32 %b, 31
           %r = tail call i32 @last([33 x i32] %whole)
           ret i32 %r
         }",
        "%many = insertvalue [33 x i32] zeroinitializer, i32 %n, 32
         %r = call i32 @swap([33 x i32] %many)",
    );
    check(ALL, &ir, 2, &[3, 4], &[3, 4]);
    // The kernel's 16 bytes aside, there are only the two arguments.
    assert!(resources(&ir, "gfx1100").scratch_bytes <= 16);
}

/// `@saves` has its frame where `@drops` had its arguments, and saves a VGPR there in all lanes.
#[test]
fn a_callee_that_reuses_its_argument_slots_spares_those_of_other_lanes() {
    let ir = kernel(
        "@table = internal addrspace(4) constant [2 x ptr] [ptr @drops, ptr @reads]
         define internal i32 @leaf(i32 %n) noinline { ret i32 %n }
         define internal i32 @saves(i32 %n) noinline {
           %same = call i32 @leaf(i32 %n)
           %r = add i32 %same, 100
           ret i32 %r
         }
         define internal i32 @drops([32 x i32] %many) {
           %n = extractvalue [32 x i32] %many, 31
           %r = tail call i32 @saves(i32 %n)
           ret i32 %r
         }
         define internal i32 @reads([32 x i32] %many) {
           %n = extractvalue [32 x i32] %many, 31
           ret i32 %n
         }",
        "%odd = and i32 %n, 1
         %entry = getelementptr ptr, ptr addrspace(4) @table, i32 %odd
         %target = load ptr, ptr addrspace(4) %entry
         %many = insertvalue [32 x i32] zeroinitializer, i32 %n, 31
         %r = call i32 %target([32 x i32] %many)",
    );
    check(ALL, &ir, 4, &[2, 3, 4, 5], &[102, 3, 104, 5]);
}

#[test]
fn an_inlined_tail_call_stays_one() {
    let ir = kernel(
        "define internal i32 @leaf(i32 %n) noinline { ret i32 %n }
         define internal i32 @middle(i32 %n) alwaysinline {
           %more = add i32 %n, 1
           %r = tail call i32 @leaf(i32 %more)
           ret i32 %r
         }
         define internal i32 @f(i32 %n) noinline {
           %r = musttail call i32 @middle(i32 %n)
           ret i32 %r
         }",
        "%r = call i32 @f(i32 %n)",
    );
    check(BOTH, &ir, 2, &[3, 4], &[4, 5]);
    assert_eq!(resources(&ir, "gfx1100").scratch_bytes, 0);
}

#[test]
fn a_musttail_call_that_cannot_jump_is_refused() {
    let cases = [
        ("amdgpu_kernel void @f(ptr %g)", "void %g()", "ret void", "an entry point has no caller"),
        ("void @f(ptr %g)", "void %g([32 x i32] poison)", "ret void", "take more stack"),
        ("i32 @f(ptr %g)", "i32 %g(ptr %g)", "ret i32 1", "no return of its result"),
        ("void @f(ptr %g)", "amdgpu_gfx void %g(ptr %g)", "ret void", "another calling convention"),
        ("void @f(ptr %g)", "[33 x i32] %g(ptr %g)", "ret void", "returns its result in another way"),
        ("amdgpu_gfx void @f(ptr inreg %g)", "amdgpu_gfx void %g(ptr inreg null)", "ret void", "must preserve"),
    ];
    for (head, call, exit, reason) in cases {
        let triple = "target triple = \"amdgcn-mesa-mesa3d\"";
        let message = refusal(&format!("{triple}\ndefine {head} {{\nmusttail call {call}\n{exit}\n}}"));
        assert!([":3:", "`musttail` call in 'f'", reason].iter().all(|part| message.contains(part)), "{message}");
    }
}

#[test]
fn amdgpu_gfx_passes_on_its_scalar_arguments() {
    let ir = r#"target triple = "amdgcn-mesa-mesa3d"
        define internal amdgpu_gfx i32 @f(i32 inreg %step, i32 %n, i32 %sum) noinline {
          %stop = icmp eq i32 %n, 0
          br i1 %stop, label %done, label %more
        more:
          %left = sub i32 %n, 1
          %next = add i32 %sum, %step
          call void asm sideeffect "s_mov_b32 s4, 0", "~{s4}"()
          %r = musttail call amdgpu_gfx i32 @f(i32 inreg %step, i32 %left, i32 %next)
          ret i32 %r
        done:
          ret i32 %sum
        }
        define amdgpu_cs void @main(ptr addrspace(1) inreg %out, i32 %id) {
          %n = add i32 %id, 1100
          %r = call amdgpu_gfx i32 @f(i32 inreg 3, i32 %n, i32 0)
          %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
          store i32 %r, ptr addrspace(1) %to
          ret void
        }"#;
    // So many frames would not fit in a shader's stack.
    for processor in ["gfx900", "gfx1100"] {
        assert_eq!(run_shader(ir, processor), [3300, 3303], "on {processor}");
    }
}

#[test]
fn the_return_address_is_that_of_the_call_and_a_tail_call_keeps_it() {
    let ir = kernel(
        "define internal ptr @own() noinline {
           %address = call ptr @llvm.returnaddress(i32 0)
           ret ptr %address
         }
         define internal ptr @jumps() noinline {
           %address = musttail call ptr @own()
           ret ptr %address
         }",
        "%address = call ptr @jumps()
         %bits = ptrtoint ptr %address to i64
         %start = ptrtoint ptr @k to i64
         %distance = sub i64 %bits, %start
         %inside = icmp ult i64 %distance, 256
         %outermost = call ptr @llvm.returnaddress(i32 0)
         %is.null = icmp eq ptr %outermost, null
         %both = and i1 %inside, %is.null
         %r = zext i1 %both to i32",
    );
    check(ALL, &ir, 1, &[0], &[1]);
}

#[test]
fn addresses_in_a_frame_are_refused() {
    for name in ["llvm.frameaddress.p0", "llvm.addressofreturnaddress.p0", "llvm.sponentry.p0"] {
        let level = if name.contains("frame") { "i32 0" } else { "" };
        let message = refusal(&format!("define ptr @f() {{\n%p = call ptr @{name}({level})\nret ptr %p\n}}"));
        assert!(message.contains(name) && message.contains(":2:"), "{message}");
    }
}

/// Functions of one signature that take a step and go on to each other, until `%n` steps are taken.
struct Chain {
    /// How many `i32` arguments change with each step.
    words: usize,
    has_objects: bool,
    /// 33 go through memory.
    result_words: usize,
    functions: Vec<Link>,
}

struct Link {
    /// The lowest bit of this word chooses the exit. Without one, that of `%n` does.
    chooser: Option<usize>,
    exits: [Exit; 2],
    calls_first: bool,
    frame_align: u32,
    /// 2,000 put the saved registers beyond the reach of an offset.
    frame_words: u32,
    /// It destroys registers that it must save.
    clobbers: bool,
}

struct Exit {
    callee: Callee,
    /// Each new word is an old one and a constant.
    words: Vec<(usize, u32)>,
    /// Each `byval` argument is one of the two that came, or with 2 a new object.
    objects: [usize; 2],
    scalar_step: u32,
    marker: &'static str,
    /// It returns by way of a block that it shares.
    joins: bool,
}

enum Callee {
    Direct(usize),
    ByWord(usize),
}

const LINKS: usize = 3;
const LANES: usize = 4;
const CLOBBERS: &str = r#"call void asm sideeffect "v_mov_b32 v40, 0\0As_mov_b64 s[36:37], 0", "~{v40},~{s[36:37]}"()"#;

impl Chain {
    fn random(rng: &mut Rng) -> Chain {
        let words = rng.choice([1, 3, 30, 34]).unwrap();
        let exit = |rng: &mut Rng| {
            let marker = rng.choice(["musttail", "tail"]).unwrap();
            let word = |index| if rng.bool() { (index, 0) } else { (rng.usize(..words), rng.u32(..3)) };
            Exit {
                words: (0..words).map(word).collect(),
                callee: if rng.bool() {
                    Callee::Direct(rng.usize(..LINKS))
                } else {
                    Callee::ByWord(rng.usize(..words))
                },
                objects: [rng.usize(..3), rng.usize(..3)],
                scalar_step: rng.u32(..3),
                marker,
                joins: marker == "tail" && rng.bool(),
            }
        };
        let link = |_| Link {
            chooser: rng.bool().then(|| rng.usize(..words)),
            exits: [exit(rng), exit(rng)],
            calls_first: rng.bool(),
            frame_align: rng.choice([4, 4, 64]).unwrap(),
            frame_words: rng.choice([1, 1, 1, 2000]).unwrap(),
            clobbers: rng.bool(),
        };
        let functions = (0..LINKS).map(link).collect();
        Chain { words, has_objects: rng.bool(), result_words: rng.choice([1, 2, 33]).unwrap(), functions }
    }

    fn result(&self) -> String {
        format!("[{} x i32]", self.result_words)
    }

    fn arguments(&self, steps: &str, scalar: &str, word: impl Fn(usize) -> String, objects: [usize; 2]) -> String {
        let mut text = format!("ptr addrspace(1) %seen, i32 {steps}, i32 inreg {scalar}");
        for index in 0..self.words {
            text += &format!(", i32 {}", word(index));
        }
        for object in objects.iter().filter(|_| self.has_objects) {
            text += &format!(", ptr addrspace(5) byval(i32) %o{object}");
        }
        text
    }

    /// It notes in `%seen` the lowest and highest address of its frame.
    fn function(&self, text: &mut String, index: usize, link: &Link) -> std::fmt::Result {
        let (result, params) = (self.result(), self.arguments("%n", "%s", |word| format!("%w{word}"), [0, 1]));
        writeln!(
            text,
            "define hidden {result} @f{index}({params}) noinline {{
               %o2 = alloca [{} x i32], align {}, addrspace(5)
               store i32 %n, ptr addrspace(5) %o2
               %frame = ptrtoint ptr addrspace(5) %o2 to i32
               %lowest = getelementptr [2 x i32], ptr addrspace(1) %seen, i32 {index}, i32 0
               %highest = getelementptr [2 x i32], ptr addrspace(1) %seen, i32 {index}, i32 1
               atomicrmw umin ptr addrspace(1) %lowest, i32 %frame monotonic
               atomicrmw umax ptr addrspace(1) %highest, i32 %frame monotonic
               {}
               %left = {}
               %stop = icmp eq i32 %n, 0
               br i1 %stop, label %done, label %more
             more:
               %choice = trunc i32 {} to i1
               br i1 %choice, label %exit1, label %exit0",
            link.frame_words,
            link.frame_align,
            if link.clobbers { CLOBBERS } else { "" },
            if link.calls_first { "call i32 @less(i32 %n)" } else { "sub i32 %n, 1" },
            link.chooser.map_or("%n".into(), |word| format!("%w{word}")),
        )?;
        let mut joined = String::new();
        for (side, exit) in link.exits.iter().enumerate() {
            writeln!(text, "exit{side}:\n%s{side} = add i32 %s, {}", exit.scalar_step)?;
            for (word, (old, step)) in exit.words.iter().enumerate() {
                writeln!(text, "%w{word}.{side} = add i32 %w{old}, {step}")?;
            }
            let callee = match exit.callee {
                Callee::Direct(callee) => format!("@f{callee}"),
                Callee::ByWord(word) => {
                    writeln!(
                        text,
                        "%index{side} = urem i32 %w{word}, {LINKS}
                         %entry{side} = getelementptr ptr, ptr addrspace(4) @table, i32 %index{side}
                         %callee{side} = load ptr, ptr addrspace(4) %entry{side}"
                    )?;
                    format!("%callee{side}")
                }
            };
            let args = self.arguments("%left", &format!("%s{side}"), |word| format!("%w{word}.{side}"), exit.objects);
            writeln!(text, "%r{side} = {} call {result} {callee}({args})", exit.marker)?;
            if exit.joins {
                write!(joined, ", [%r{side}, %exit{side}]")?;
                writeln!(text, "br label %join")?;
            } else {
                writeln!(text, "ret {result} %r{side}")?;
            }
        }
        writeln!(text, "done:\n%id = call i32 @llvm.amdgcn.workitem.id.x()\n%h0 = add i32 %s, %id")?;
        let mut terms: Vec<String> = (0..self.words).map(|word| format!("%w{word}")).collect();
        for object in (0..2).filter(|_| self.has_objects) {
            writeln!(text, "%held{object} = load i32, ptr addrspace(5) %o{object}")?;
            terms.push(format!("%held{object}"));
        }
        for (at, term) in terms.iter().enumerate() {
            writeln!(text, "%m{at} = mul i32 %h{at}, 31\n%h{} = add i32 %m{at}, {term}", at + 1)?;
        }
        writeln!(
            text,
            "%own = insertvalue {result} zeroinitializer, i32 %h{}, {}
             br label %join
             join:
             %r = phi {result} [%own, %done]{joined}
             ret {result} %r\n}}",
            terms.len(),
            self.result_words - 1
        )
    }

    fn functions(&self) -> String {
        let mut text = "@table = internal addrspace(4) constant [3 x ptr] [ptr @f0, ptr @f1, ptr @f2]
                        define internal i32 @less(i32 %n) noinline {
                          %r = sub i32 %n, 1
                          ret i32 %r
                        }\n"
        .to_owned();
        for (index, link) in self.functions.iter().enumerate() {
            self.function(&mut text, index, link).unwrap();
        }
        text
    }

    /// Each lane reads its steps and a seed, and replaces the seed with its result.
    fn kernel(&self) -> String {
        let words: String = (0..self.words).map(|word| format!("%w{word} = add i32 %seed, {}\n", 7 * word)).collect();
        let (result, args) = (self.result(), self.arguments("%n", "5", |word| format!("%w{word}"), [0, 1]));
        format!(
            "define amdgpu_kernel void @k(ptr addrspace(1) %lanes, ptr addrspace(1) %seen)
                 \"amdgpu-flat-work-group-size\"=\"1,64\" {{
               %o0 = alloca i32, addrspace(5)
               %o1 = alloca i32, addrspace(5)
               %id = call i32 @llvm.amdgcn.workitem.id.x()
               %steps = getelementptr [2 x i32], ptr addrspace(1) %lanes, i32 %id, i32 0
               %place = getelementptr [2 x i32], ptr addrspace(1) %lanes, i32 %id, i32 1
               %n = load i32, ptr addrspace(1) %steps
               %seed = load i32, ptr addrspace(1) %place
               store i32 %seed, ptr addrspace(5) %o0
               store i32 1000, ptr addrspace(5) %o1
               {words}
               %all = call {result} @f0({args})
               %last = extractvalue {result} %all, {}
               %kept = load i32, ptr addrspace(5) %o1
               %sum = add i32 %last, %kept
               %r = xor i32 %sum, %seed
               store i32 %r, ptr addrspace(1) %place
               ret void
             }}",
            self.result_words - 1
        )
    }

    fn expected(&self, lane: u32, [steps, seed]: [u32; 2]) -> u32 {
        let mut words: Vec<u32> = (0..self.words as u32).map(|word| seed + 7 * word).collect();
        let (mut function, mut scalar, mut objects) = (0, 5, [seed, 1000]);
        for n in (1..=steps).rev() {
            let link = &self.functions[function];
            let exit = &link.exits[link.chooser.map_or(n, |word| words[word]) as usize & 1];
            function = match exit.callee {
                Callee::Direct(callee) => callee,
                Callee::ByWord(word) => words[word] as usize % LINKS,
            };
            words = exit.words.iter().map(|&(old, step)| words[old] + step).collect();
            objects = exit.objects.map(|object| [objects[0], objects[1], n][object]);
            scalar += exit.scalar_step;
        }
        words.extend(objects.iter().filter(|_| self.has_objects));
        words.iter().fold(scalar + lane, |hash, &word| hash.wrapping_mul(31).wrapping_add(word)).wrapping_add(1000)
            ^ seed
    }

    fn run(&self, code: &Code, rng: &mut Rng, context: &str) {
        let alike = [[12, rng.u32(..1000)]; LANES];
        let apart = [(); LANES].map(|()| [rng.u32(..12), rng.u32(..1000)]);
        for inputs in [alike, apart] {
            let (mut lanes, mut seen) = (inputs, [[u32::MAX, 0]; LINKS]);
            let mut launch = launch(1, LANES as u32);
            launch.strict = !context.contains("LLVM");
            code.run(&launch, &mut [buffer(&mut lanes), buffer(&mut seen)]);
            let expected: Vec<u32> = (0..).zip(inputs).map(|(lane, input)| self.expected(lane, input)).collect();
            assert_eq!(lanes.map(|[_, result]| result)[..], expected, "{context}");
            let stays = seen.iter().all(|[lowest, highest]| lowest >= highest);
            assert!(stays || inputs != alike, "{context}: the frames lay at {seen:?}");
        }
    }
}

/// `WAVEC_CHAINS` sets how many.
#[test]
fn random_chains_give_the_right_result_and_keep_their_frames_in_place() {
    let count = std::env::var("WAVEC_CHAINS").map_or(2 * ALL.len(), |count| count.parse().unwrap());
    for seed in 0..count {
        let (mut rng, processor) = (Rng::with_seed(seed as u64), ALL[seed % ALL.len()]);
        let (chain, mut options) = (Chain::random(&mut rng), options(processor));
        options.optimize = rng.u8(..4) != 0;
        options.stress.all_divergent = rng.u8(..4) == 0;
        options.stress.max_vgprs = (rng.u8(..4) == 0).then_some(48);
        options.stress.max_sgprs = (rng.u8(..4) == 0).then_some(40);
        options.stress.short_branches = rng.u8(..4) == 0;
        let mut code = compile(&(chain.functions() + &chain.kernel()), &options);
        code.processor = format!("seed {seed}, {processor}");
        chain.run(&code, &mut rng, &code.processor);
    }
}

/// Where scratch has a resource, LLVM's callers put `inreg` arguments in the wrong place.
#[test]
fn llvm_calls_random_chains() {
    for (seed, processor) in llc::sample((0..).zip(["gfx942", "gfx1100", "gfx1201"].repeat(4))) {
        let mut rng = Rng::with_seed(seed);
        let chain = Chain::random(&mut rng);
        // LLVM counts a callee from another object as its module's largest function.
        let caller = format!(
            "declare hidden {} @f0({})
             define hidden void @largest() \"amdgpu-flat-work-group-size\"=\"1,64\" {{
               call void asm sideeffect \"\", \"~{{v191}},~{{s101}},~{{vcc}}\"()
               ret void
             }}\n{}",
            chain.result(),
            chain.arguments("%n", "%s", |word| format!("%w{word}"), [0, 1]),
            chain.kernel()
        );
        let Some(theirs) = llc::compile(&caller, processor, "obj") else { return };
        let ours = Compiler::new().compile(chain.functions(), &options(processor)).unwrap().bytes;
        let Some(linked) = oracle::link("-shared", &[&theirs, &ours]) else { return };
        let code = Code { object: CodeObject::load(&linked).unwrap(), processor: processor.into() };
        chain.run(&code, &mut rng, &format!("seed {seed}, {processor}, called by LLVM"));
    }
}
