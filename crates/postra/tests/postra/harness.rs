//! Builds [`Code`] from assembly text.
//!
//! A line `N:` starts block N, and branches name blocks by number. `soft` or `invariant` before an instruction sets that
//! flag, and the lines `callable` and `closed` describe the function. A line that starts with `+` is one that the pass
//! under test must insert, and one that starts with `-` must go.

use wavec_base::{Pos, Span};
use wavec_isa::{Op, Target, check, parse};
use wavec_mir::{Block, Code, CodeBlock, Exit, FrameKind, InstFlags, Placed};
use wavec_postra::Emitter;

type Pass = fn(&mut Emitter, &mut Code, Target);

const PASSES: &[(&str, Pass)] = &[
    ("peephole", Emitter::peephole),
    ("errata", Emitter::avoid_errata),
    ("shorten", |_, code, target| wavec_postra::shorten(code, target)),
    ("vopd", Emitter::form_vopd),
    ("waits", Emitter::insert_waits),
    ("hazards", Emitter::fix_hazards),
    ("hints", Emitter::insert_hints),
];

/// A target id, with `/64` for wave64.
pub fn target(name: &str) -> Target {
    let (id, wave) = name.split_once('/').map_or((name, None), |(id, wave)| (id, wave.parse().ok()));
    let target = Target::parse(id).unwrap();
    wave.map_or(target, |lanes| target.with_wave_size(lanes).unwrap())
}

pub fn assemble<'a>(target: Target, lines: impl IntoIterator<Item = &'a str>) -> Code {
    let mut code = Code::default();
    code.resources.vgprs = 8;
    let mut start = 0;
    let mut exit = None;
    let mut close = |code: &mut Code, exit| {
        code.blocks.add(CodeBlock { insts: Span::new(start, code.insts.len()), exit, loop_depth: 0 });
        start = code.insts.len();
    };
    for line in lines.into_iter().map(str::trim).filter(|line| !line.is_empty()) {
        let next = Block::new(code.blocks.len() + 1);
        let (word, rest) = line.split_once(' ').unwrap_or((line, ""));
        let block = || Block::new(rest.parse().unwrap());
        let (flags, text) = match word {
            "callable" => {
                code.kind = FrameKind::Callable;
                continue;
            }
            "closed" => {
                code.stays_in_module = true;
                continue;
            }
            "s_branch" => {
                exit = Some(Exit::Jump(block()));
                continue;
            }
            _ if word.starts_with("s_cbranch") => {
                exit = Some(Exit::Branch { op: Op::from_name(word).unwrap(), taken: block(), other: next });
                continue;
            }
            _ if word.ends_with(':') => {
                assert_eq!(word, format!("{}:", next.index()));
                close(&mut code, exit.take().unwrap_or(Exit::Jump(next)));
                continue;
            }
            "soft" => (InstFlags::SOFT_WAIT, rest),
            "invariant" => (InstFlags::INVARIANT, rest),
            _ => (InstFlags::empty(), line),
        };
        let inst = parse(target, text, &mut |_| unreachable!()).unwrap().unwrap();
        check(target, &inst).unwrap();
        code.insts.push(Placed { inst, pos: Pos::NONE, flags, reloc: None });
    }
    close(&mut code, exit.unwrap_or(Exit::End));
    code
}

pub fn run(passes: &[&str], code: &mut Code, target: Target) {
    let mut emitter = Emitter::default();
    for name in passes {
        let (_, pass) = PASSES.iter().find(|(each, _)| each == name).expect("a pass of that name");
        pass(&mut emitter, code, target);
    }
    emitter.encode(code, target, &Default::default()).unwrap();
}

/// Checks that the pass makes exactly the changes that `diff` marks, on each of the targets.
#[track_caller]
pub fn changes(pass: &str, targets: &str, diff: &str) {
    for name in targets.split(' ') {
        let target = target(name);
        let side = |without: char| {
            let lines = diff.lines().map(str::trim).filter(move |line| !line.starts_with(without));
            assemble(target, lines.map(|line| line.trim_start_matches(['+', '-'])))
        };
        let mut code = side('+');
        run(&[pass], &mut code, target);
        let (got, wanted) = (wavec_postra::print(&code, target), wavec_postra::print(&side('-'), target));
        assert!(got == wanted, "on {name}, got\n{got}instead of\n{wanted}");
    }
}
