use wavec_base::Pos;
use wavec_isa::{Inst, Op, Operand, Reg, Target, decode};
use wavec_mir::{Code, Placed, Reloc, RelocKind};
use wavec_postra::{Emitted, Emitter, Relocation, Request};

use crate::harness::{assemble, target};

fn encode(code: &Code, target: Target) -> Emitted {
    Emitter::default().encode(code, target, &Request::default()).unwrap()
}

/// The byte offsets that the branches and jumps lead to, in order.
fn destinations(bytes: &[u8], target: Target) -> Vec<i64> {
    let (mut at, mut pair, mut found) = (0, 0, Vec::new());
    while at < bytes.len() {
        let decoded = decode(target, &bytes[at..]).unwrap();
        let inst = decoded.inst;
        at += decoded.size as usize;
        match inst.op {
            Op::s_getpc_b64 => pair = at as i64,
            Op::s_add_u32 => pair += inst.srcs[1].constant().unwrap() as i64,
            Op::s_addc_u32 => pair += (inst.srcs[1].constant().unwrap() << 32) as i64,
            Op::s_setpc_b64 => found.push(pair),
            op if op.is_relative_branch() => found.push(at as i64 + 4 * i64::from(inst.mods.offset)),
            _ => {}
        }
    }
    found
}

/// A branch over a loop of `dwords` instructions.
fn long_loop(target: Target, dwords: usize) -> Code {
    let mut code = assemble(target, ["s_cbranch_scc1 2", "1:", "s_cbranch_execnz 1", "2:", "s_endpgm"]);
    code.insts.splice(0..0, vec![Placed::new(Inst::with_imm(Op::s_nop, 0), Pos::NONE); dwords]);
    let [_, body, end] = code.blocks.as_mut_slice() else { unreachable!() };
    (body.insts.end, end.insts.start, end.insts.end) = (dwords as u32, dwords as u32, dwords as u32 + 1);
    code
}

#[test]
fn branches_become_far_only_past_their_reach() {
    for target in ["gfx900", "gfx1201"].map(target) {
        let near = encode(&long_loop(target, 0x7ffe), target);
        assert_eq!(destinations(&near.bytes, target), [near.bytes.len() as i64 - 4, 4]);

        let mut code = long_loop(target, 0x8000);
        assert!(Emitter::default().encode(&code, target, &Request::default()).is_err());
        code.spare_pair = Some(Reg::sgpr(10));
        let far = encode(&code, target);
        let (found, end) = (destinations(&far.bytes, target), far.bytes.len() as i64 - 4);
        assert_eq!(found[1..], [end, end, found[0]]);
        assert_eq!((near.sgprs, far.sgprs), (0, 12));
    }
}

#[test]
fn addends_count_from_the_program_counter() {
    let target = target("gfx1100");
    let mut code = assemble(target, ["s_nop 0", "s_getpc_b64 s[0:1]", "s_nop 0", "s_add_u32 s0, s0, 0"]);
    let reloc = Reloc { kind: RelocKind::RelativeLow, symbol: 7 };
    let id = code.relocs.add(reloc);
    (code.insts[3].reloc, code.insts[3].inst.srcs[1]) = (Some(id), Operand::Literal(0));
    assert_eq!(encode(&code, target).relocations, [Relocation { offset: 16, reloc, addend: 8 }]);
}

#[test]
fn old_firmware_loads_the_preloaded_arguments() {
    let target = target("gfx942");
    let load = assemble(target, ["s_load_b64 s[2:3], s[0:1], 0"]).insts[0].inst;
    let request = Request { preload_loads: &[load], ..Request::default() };
    let emitted = Emitter::default().encode(&assemble(target, ["s_endpgm"]), target, &request).unwrap();
    assert_eq!((emitted.bytes.len(), destinations(&emitted.bytes, target)), (260, vec![256]));
}
