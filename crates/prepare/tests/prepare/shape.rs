//! Ordering and shaping random graphs: the guarantees hold, and the function computes what it did.

use wavec_base::IdVec;
use wavec_ir::{Block, Dominators, Function, Inst, IntPredicate, Op, Type, Value, order, verify};
use wavec_prepare::Shape;

use crate::Random;

fn reaches(func: &Function, target: Block, avoiding: Block) -> bool {
    let mut seen = vec![Block::ENTRY];
    seen.retain(|&entry| entry != avoiding);
    let mut next = 0;
    while let Some(&block) = seen.get(next) {
        next += 1;
        for &succ in &func[block].succs {
            if succ != avoiding && !seen.contains(&succ) {
                seen.push(succ);
            }
        }
    }
    seen.contains(&target)
}

/// Any graph. Each block mixes a running hash with a value of a block that dominates it, and stores the outcome.
fn random_function(random: &mut Random) -> Function {
    let mut func = Function::default();
    let count = 2 + random.below(12);
    let blocks: Vec<Block> = (0..count).map(|_| func.add_block()).collect();
    for &block in &blocks {
        for _ in 0..[0, 1, 1, 2, 2, 2, 2][random.below(7)] {
            let near = (block.index() + 1 + random.below(2)).min(count - 1);
            let succ = blocks[if random.below(2) == 0 { near } else { 1 + random.below(count - 1) }];
            if !func[block].succs.contains(&succ) {
                func.add_edge(block, succ);
            }
        }
    }
    let constant = |func: &mut Function, ty, bits: u64| func.create(Inst::new(Op::Const, ty).with_bits(bits), &[]);
    let seed = func.create(Inst::new(Op::Param, Type::I32), &[]);
    let hashes: IdVec<Block, Value> = blocks.iter().map(|_| func.create(Inst::new(Op::Add, Type::I32), &[])).collect();
    for &block in &blocks {
        let incoming: Vec<Value> = func[block].preds.iter().map(|&pred| hashes[pred]).collect();
        let hash =
            if incoming.is_empty() { seed } else { func.append(block, Inst::new(Op::Phi, Type::I32), &incoming) };
        let factor = constant(&mut func, Type::I32, random.bits() >> 32 | 1);
        let scaled = func.append(block, Inst::new(Op::Mul, Type::I32), &[hash, factor]);
        let above: Vec<Block> = blocks.iter().copied().filter(|&b| b != block && !reaches(&func, block, b)).collect();
        let other = if above.is_empty() { factor } else { hashes[above[random.below(above.len())]] };
        func.set_args(hashes[block], &[scaled, other]);
        func[block].insts.push(hashes[block]);
        let null = constant(&mut func, Type::pointer(wavec_ir::Space::GLOBAL), 0);
        func.append(block, Inst::new(Op::Store, Type::VOID), &[null, hashes[block]]);
        let (op, args) = match func[block].succs.len() {
            0 if random.below(4) == 0 => (Op::Unreachable, vec![]),
            0 => (Op::Return, vec![hashes[block]]),
            1 => (Op::Jump, vec![]),
            _ => {
                let compare = Inst::new(Op::ICmp, Type::I1).with_int_predicate(IntPredicate::Uge);
                let half = constant(&mut func, Type::I32, 1 << 31);
                (Op::Branch, vec![func.append(block, compare, &[hashes[block], half])])
            }
        };
        func.append(block, Inst::new(op, Type::VOID), &args);
    }
    func
}

/// The first stores, and the result if a return is reached.
fn run(func: &Function, seed: u32) -> (Vec<u32>, Option<u32>) {
    let mut values: IdVec<Value, u32> = func
        .insts
        .iter()
        .map(|inst| if inst.op == Op::Param { seed } else { if inst.op == Op::Const { inst.bits() as u32 } else { 0 } })
        .collect();
    let (mut stores, mut block) = (Vec::new(), Block::ENTRY);
    while stores.len() < 60 {
        let mut next = 0;
        for &value in &func[block].insts {
            let args: Vec<u32> = func.args(value).iter().map(|&arg| values[arg]).collect();
            match func.op(value) {
                Op::Add => values[value] = args[0].wrapping_add(args[1]),
                Op::Mul => values[value] = args[0].wrapping_mul(args[1]),
                Op::ICmp => values[value] = (args[0] >= args[1]).into(),
                Op::Store => stores.push(args[1]),
                Op::Branch => next = usize::from(args[0] == 0),
                Op::Return if stores.len() < 60 => return (stores, Some(args[0])),
                Op::Return | Op::Unreachable => return (stores, None),
                _ => {}
            }
        }
        let (pred, succ) = (block, func[block].succs[next]);
        let incoming: Vec<u32> =
            func[succ].phis.iter().map(|&phi| values[func.arg(phi, func.pred_index(succ, pred))]).collect();
        for (&phi, bits) in func[succ].phis.iter().zip(incoming) {
            values[phi] = bits;
        }
        block = succ;
    }
    (stores, None)
}

fn assert_shaped(func: &Function, shape: &Shape) {
    let (loops, dominators) = (&shape.loops, Dominators::new(func));
    let mut def_blocks = IdVec::new();
    func.find_def_blocks(&mut def_blocks);
    for (block, data) in func.blocks.pairs() {
        assert_eq!(data.succs.is_empty(), block.index() + 1 == func.blocks.len());
        assert!(data.succs.len() < 2 || data.succs.iter().all(|&succ| func[succ].preds.len() == 1));
        for other in func.blocks.ids() {
            let is_below = (block..=shape.subtree_last(block)).contains(&other);
            assert_eq!(shape.tree.dominates(block, other), is_below);
            assert!(!is_below || dominators.dominates(block, other));
        }
        for value in func.values_in(block) {
            for (index, &arg) in func.args(value).iter().enumerate() {
                let used_in = if func.op(value) == Op::Phi { data.preds[index] } else { block };
                assert!(loops.innermost(def_blocks[arg]).is_none_or(|id| loops.contains(id, used_in)));
            }
        }
    }
    for id in loops.ids() {
        let (header, latch) = (loops[id].header, loops[id].last);
        assert!(matches!(func[header].preds[..], [preheader, last] if preheader < header && last == latch));
        assert!(func.blocks.ids().all(|block| loops.contains(id, block) == (header..=latch).contains(&block)));
    }
}

#[test]
fn random_graphs_keep_their_meaning_and_get_the_shape() {
    let mut shape = Shape::default();
    for seed in 0..1500 {
        let source = random_function(&mut Random::new(seed));
        let mut func = source.clone();
        order(&mut func);
        verify(&func).unwrap_or_else(|error| panic!("seed {seed}: {error}\n{source}\n{func}"));
        shape.apply(&mut func);
        verify(&func).unwrap_or_else(|error| panic!("seed {seed}: {error}\n{source}\n{func}"));
        assert_shaped(&func, &shape);
        for input in [1, 0x1234_5678, 0xdead_beef] {
            let (expected, found) = (run(&source, input), run(&func, input));
            assert_eq!(expected.0, found.0, "seed {seed}");
            assert!(expected.1.is_none() || expected.1 == found.1, "seed {seed}");
        }
        let once = func.to_string();
        shape.apply(&mut func);
        assert_eq!(once, func.to_string(), "seed {seed}");
    }
}
