//! Random functions with tuples, ties, calls and both kinds of branch fit any budget, and pass the checker.

use fastrand::Rng;
use wavec_isa::{Class, Feature, Flags, Op, Reg};
use wavec_mir::{
    Assembly, Bank, Block, BlockKind, CallId, CallSite, Code, FrameKind, Function, Inst, InstFlags, Opcode, Operand,
    RegSet,
};

use crate::builder::{Builder, fixed, part};

/// The values that may be read at some point.
type Scope = Vec<Operand>;

struct Generator {
    rng: Rng,
    has_calls: bool,
}

fn callee_saved() -> RegSet {
    let mut saved = RegSet::default();
    for first in (48..100).step_by(16) {
        saved.insert(Reg::sgpr(first), 8);
    }
    for first in (40..256).step_by(16) {
        saved.insert(Reg::vgpr(first), 8);
    }
    saved
}

impl Generator {
    /// An aligned slice of some value, or a new tuple of such slices.
    fn pick(&mut self, b: &mut Builder, scope: &Scope, bank: Bank, dwords: u8) -> Operand {
        let fits =
            |each: &&Operand| b.func.classes[each.value().unwrap()].bank == bank && each.dwords() >= Some(dwords);
        let candidates: Vec<_> = scope.iter().filter(fits).collect();
        if dwords > 1 && (candidates.is_empty() || self.rng.u8(..3) == 0) {
            let parts: Vec<_> = (0..dwords).map(|_| self.pick_or_constant(b, scope, bank, 1)).collect();
            return b.define(Inst::new(Opcode::Collect), bank, dwords, &parts);
        }
        let whole = *candidates[self.rng.usize(..candidates.len())];
        let step = if bank == Bank::Sgpr {
            b.target.sgpr_alignment(dwords.into())
        } else {
            b.target.vgpr_alignment(dwords.into())
        } as u8;
        part(whole, self.rng.u8(..=(whole.dwords().unwrap() - dwords) / step) * step, dwords)
    }

    fn pick_or_constant(&mut self, b: &mut Builder, scope: &Scope, bank: Bank, dwords: u8) -> Operand {
        match self.rng.u8(..12) {
            0 if dwords <= 2 => Operand::Const(self.rng.u64(..200)),
            1 => Operand::None,
            _ => self.pick(b, scope, bank, dwords),
        }
    }

    fn vectors<const N: usize>(&mut self, b: &mut Builder, scope: &Scope, dwords: [u8; N]) -> [Operand; N] {
        dwords.map(|dwords| self.pick(b, scope, Bank::Vgpr, dwords))
    }

    fn instruction(&mut self, b: &mut Builder, scope: &mut Scope) {
        let [x, y] = self.vectors(b, scope, [1, 1]);
        let scalar = self.pick(b, scope, Bank::Sgpr, 1);
        let result = match self.rng.u8(..16) {
            0 => b.op(Op::v_add_f32, &[scalar, x]),
            1 => b.op(Op::v_fma_f32, &[x, x, y]),
            2 => b.op(Op::s_add_i32, &[scalar, Operand::Const(1)]),
            3 | 4 => {
                let pointer = self.pick(b, scope, Bank::Sgpr, 2);
                b.op(
                    [Op::global_load_b64, Op::global_load_b96, Op::global_load_b128][self.rng.usize(..3)],
                    &[x, pointer],
                )
            }
            5 => {
                let pointer = self.pick(b, scope, Bank::Sgpr, 2);
                b.op([Op::s_load_b64, Op::s_load_b128, Op::s_load_b256][self.rng.usize(..3)], &[pointer, Operand::None])
            }
            6 => {
                let dwords = self.rng.u8(1..=4);
                let (pointer, [data]) = (self.pick(b, scope, Bank::Sgpr, 2), self.vectors(b, scope, [dwords]));
                return b.store(pointer, x, data);
            }
            7 => b.op(Op::v_writelane_b32, &[scalar, Operand::Const(3), x]),
            8 => b.op(Op::v_cmp_lt_u32, &[x, y]),
            9 => {
                let mask = self.pick(b, scope, Bank::Sgpr, b.target.mask_dwords());
                b.op(Op::v_div_fmas_f32, &[x, y, y, fixed(mask, Reg::VCC)])
            }
            10 => b.define(Inst::new(Opcode::Copy), Bank::Vgpr, 1, &[Operand::Const(self.rng.u64(..200))]),
            12 => {
                let halves = [Op::s_add_u32, Op::s_addc_u32].map(|op| b.op(op, &[scalar, Operand::Const(1)]));
                b.define(Inst::new(Opcode::Collect), Bank::Sgpr, 2, &halves)
            }
            13 => b.define(Inst::new(Opcode::Undef), Bank::Vgpr, self.rng.u8(1..=4), &[]),
            14 => self.assembly(b, scope),
            11 if self.has_calls => self.call(b, scope),
            _ => {
                let choices = [Op::v_mfma_f32_16x16x16_f16, Op::v_wmma_f32_16x16x16_f16, Op::v_fma_f64];
                let op = choices.into_iter().find(|&op| b.target.supports(op)).unwrap();
                let sources = self.vectors(b, scope, [0, 1, 2].map(|src| op.info().srcs[src].dwords(b.target)));
                b.op(op, &sources)
            }
        };
        scope.push(result);
    }

    fn call(&mut self, b: &mut Builder, scope: &Scope) -> Operand {
        let mut sources = vec![self.pick(b, scope, Bank::Sgpr, 2)];
        for index in 0..self.rng.u16(..6) {
            let bank = if self.rng.u8(..4) == 0 { Bank::Sgpr } else { Bank::Vgpr };
            sources.push(fixed(self.pick(b, scope, bank, 1), Reg::vgpr(index)));
        }
        sources.push(fixed(self.pick(b, scope, Bank::Sgpr, 2), Reg::sgpr(8)));
        let result = b.value(Bank::Vgpr, 1);
        b.push(Inst::new(Opcode::Call(CallId::new(0))), &[fixed(result, Reg::V0)], &sources);
        result
    }

    /// Inline assembly with a clobber, and perhaps a tie and an early clobber.
    fn assembly(&mut self, b: &mut Builder, scope: &Scope) -> Operand {
        let mut assembly = Assembly::default();
        assembly.clobbers.insert(Reg::vgpr(self.rng.u16(..12)), 2);
        if self.rng.bool() {
            assembly.ties.push((0, 0));
        }
        let mut inst = Inst::new(Opcode::Asm(b.func.assembly.add(assembly)));
        inst.flags.set(InstFlags::EARLY_CLOBBER, self.rng.bool());
        let dwords = self.rng.u8(1..=4);
        let sources = self.vectors(b, scope, [dwords, 1]);
        b.define(inst, Bank::Vgpr, dwords, &sources)
    }

    fn statements(&mut self, b: &mut Builder, scope: &mut Scope, depth: u32) {
        for _ in 0..self.rng.u8(2..14) {
            match self.rng.u8(..20) {
                0 | 1 if depth < 3 => self.choice(b, scope, depth + 1),
                2 if depth < 3 => self.repetition(b, scope, depth + 1),
                _ => self.instruction(b, scope),
            }
        }
    }

    fn classes(&mut self, banks: &[Bank]) -> Vec<(Bank, u8)> {
        (0..self.rng.u8(..8))
            .map(|_| (banks[self.rng.usize(..banks.len())], [1, 1, 2, 4][self.rng.usize(..4)]))
            .collect()
    }

    /// Returns the side's last block, and its sources for phis.
    fn side(&mut self, b: &mut Builder, scope: &Scope, depth: u32, classes: &[(Bank, u8)]) -> (Block, Vec<Operand>) {
        let mut scope = scope.clone();
        self.statements(b, &mut scope, depth);
        let sources = classes.iter().map(|&(bank, dwords)| self.pick_or_constant(b, &scope, bank, dwords)).collect();
        (b.current(), sources)
    }

    fn choice(&mut self, b: &mut Builder, scope: &mut Scope, depth: u32) {
        let diverges = self.rng.bool();
        let classes = self.classes(if diverges { &[Bank::Vgpr] } else { &[Bank::Vgpr, Bank::Sgpr] });
        let on = self.pick(b, scope, Bank::Sgpr, 1);
        let fork = if diverges { b.current() } else { b.branch(on) };
        b.after(&[fork]);
        let (first, first_sources) = self.side(b, scope, depth, &classes);
        // The wave runs both sides of a divergent branch, one after the other.
        let before = if diverges { b.block(BlockKind::Wave, &[first], &[]) } else { fork };
        b.block(BlockKind::Lane, &[before], &[fork]);
        let (second, second_sources) = self.side(b, scope, depth, &classes);
        b.block(BlockKind::Lane, &[first, second][usize::from(diverges)..], &[first, second]);
        for (&(bank, dwords), sources) in classes.iter().zip(first_sources.into_iter().zip(second_sources)) {
            scope.push(b.define(Inst::new(Opcode::Phi), bank, dwords, &[sources.0, sources.1]));
        }
    }

    fn repetition(&mut self, b: &mut Builder, scope: &mut Scope, depth: u32) {
        let classes = self.classes(&[Bank::Vgpr, Bank::Sgpr]);
        let initial: Vec<_> = classes.iter().map(|&(bank, dwords)| self.pick(b, scope, bank, dwords)).collect();
        let on = self.pick(b, scope, Bank::Sgpr, 1);
        b.repeat(&initial, on, |b, phis| {
            // Some phis are undefined on entry.
            for phi in b.func.phis_of(b.current()).copied().collect::<Vec<_>>() {
                if self.rng.u8(..4) == 0 {
                    b.func.srcs_mut(&phi)[0] = Operand::None;
                }
            }
            scope.extend(phis);
            self.statements(b, scope, depth);
            let recent = |scope: &Scope, all: bool| {
                if all { scope.clone() } else { [&scope[..2], &scope[scope.len().saturating_sub(6)..]].concat() }
            };
            classes
                .iter()
                .map(|&(bank, dwords)| {
                    let among = recent(scope, self.rng.bool());
                    self.pick(b, &among, bank, dwords)
                })
                .collect()
        });
    }
}

/// All the generated accesses may overlap, so none may pass a store. Nor may an addition come between a carry and its use.
fn check_order(code: &Code, seed: u64) {
    let (mut latest_access, mut latest_store, mut latest_addition) = Default::default();
    for placed in &code.insts {
        let (op, pos) = (placed.inst.op, placed.pos);
        if matches!(op.info().class, Class::Global | Class::Smem) {
            let is_store = op.info().flags.has(Flags::STORES);
            assert!(pos > if is_store { latest_access } else { latest_store }, "seed {seed}: {placed} is too late");
            latest_access = pos.max(latest_access);
            if is_store {
                latest_store = pos;
            }
        } else if matches!(op, Op::s_add_u32 | Op::s_add_i32) {
            latest_addition = pos.0;
        } else if op == Op::s_addc_u32 && placed.inst.srcs[1].constant() == Some(1) {
            assert_eq!(latest_addition, pos.0 - 1, "seed {seed}: {placed} takes another carry");
        }
    }
}

fn allocate_random(seed: u64) {
    let mut rng = Rng::with_seed(seed);
    let processor = ["gfx900", "gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1201"][rng.usize(..6)];
    let (vgprs, sgprs) = ([40, 48, 64, 256][rng.usize(..4)], [24, 40, 100][rng.usize(..3)]);
    let (has_calls, is_callable, optimize) = (rng.u8(..3) == 0, rng.u8(..3) == 0, rng.u8(..4) > 0);
    let mut b = Builder::new(processor, vgprs, sgprs);
    b.func.calls.push(CallSite { preserved: callee_saved() });
    b.func.frame.fixed_bytes = [0, 0, 100, 9000][rng.usize(..4)];
    b.func.frame.reserved.insert(Reg::SP, 3);
    (b.func.frame.has_frame_pointer, b.func.frame.align) = (has_calls, [4, 64][rng.usize(..2)]);
    let [pointer, offset, link] =
        b.entry([(Reg::sgpr(4), 2), (Reg::V0, 1), (if is_callable { Reg::RETURN_ADDRESS } else { Reg::sgpr(6) }, 2)]);
    if is_callable {
        (b.func.frame.kind, b.func.frame.callee_saved) = (FrameKind::Callable, callee_saved());
    }

    let (mut generator, mut scope) = (Generator { rng, has_calls }, vec![pointer, offset]);
    for _ in 0..2 {
        generator.statements(&mut b, &mut scope, 0);
    }
    let result = generator.pick(&mut b, &scope, Bank::Vgpr, 1);
    let results = [fixed(link, Reg::RETURN_ADDRESS), fixed(result, Reg::V0)];
    let has_agprs = b.target.has(Feature::Agprs);
    let text = b.func.to_string();
    assert_eq!(Function::parse(b.target, &text).unwrap().to_string(), text, "seed {seed}");
    let code = b.try_allocate(if is_callable { &results } else { &[] }, optimize);
    let code = code.unwrap_or_else(|error| panic!("seed {seed} on {processor}: {error}"));
    check_order(&code, seed);
    let used = code.resources;
    assert!(used.vgprs + used.agprs <= vgprs && (has_agprs || used.agprs == 0), "seed {seed}: {used:?}");
    // The calling convention names SGPRs past a small budget.
    assert!(has_calls || is_callable || used.sgprs <= sgprs, "seed {seed}: {used:?}");
}

#[test]
fn random_functions_fit_their_budgets() {
    let seeds = std::env::var("WAVEC_SEEDS").map_or(60, |count| count.parse().unwrap());
    for seed in 0..seeds {
        allocate_random(seed);
    }
}
