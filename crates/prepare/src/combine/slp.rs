//! Pairs 16-bit operations, and 32-bit float operations where the processor can, into packed ones.
//!
//! Two values form a *pack* if they are neighbouring lanes of a vector, or the same operation on the same packs. A
//! packed instruction can pick either half of each source, so such twins cost no moves. The later twin moves up to
//! the earlier, where all its operands are at hand already. Where there is a choice of twins, the lanes that are
//! wanted side by side in the end decide. Three linear walks.

use rustc_hash::FxHashMap;
use wavec_base::IdVec;
use wavec_ir::{Block, Build, Cursor, Function, Inst, Op, Payload, Traits, Type, Value};
use wavec_isa::Target;

use super::vector_phis::{join_phis, relist};
use wavec_opt::rebuild::Values;

/// An earlier twin is given up after this many instructions: its partner's result would live all that long.
const FARTHEST: u32 = 2000;

/// Names a pack: by its first member, or by a vector and the number of a pair of its lanes, from 1.
type Pack = (Value, u32);
/// What twins have in common.
type Likeness = (Op, Type, Payload, [Pack; 3]);

#[derive(Clone, Copy, Default)]
struct Info {
    /// The value that is wanted beside it, and whether this one is wanted in the high lane.
    wanted: Option<(Value, bool)>,
    twin: Option<Value>,
    /// Counts instructions in block order.
    time: u32,
    is_later: bool,
    /// Its first two operands are out of the order of their packs.
    is_swapped: bool,
    /// It and its twin become one instruction or phi.
    is_packed: bool,
    /// It and its twin must stand together, for a packed instruction that depends on them.
    is_needed: bool,
}

#[derive(Default)]
pub struct Pairing {
    infos: IdVec<Value, Info>,
    /// Instructions of the current block that have no twin yet, by their likeness and the pair that they would join.
    waiting: FxHashMap<(Likeness, Option<Value>), Value>,
    clock: u32,
    packs_singles: bool,
}

impl Pairing {
    /// Returns whether anything changed.
    pub fn run(&mut self, func: &mut Function, target: Target) -> bool {
        self.packs_singles = target.has(wavec_isa::Feature::PackedFp32);
        if func.insts.iter().filter(|inst| self.has_packed_form(inst)).nth(1).is_none() {
            return false;
        }
        self.infos.reset(func.insts.len(), Info::default());
        self.clock = 0;
        self.find_wishes(func);
        for block in func.blocks.ids() {
            self.find_twins(func, block);
        }
        if !self.mark_needed(func) {
            return false;
        }
        for block in func.blocks.ids() {
            self.rewrite(func, block);
        }
        true
    }

    fn has_packed_form(&self, inst: &Inst) -> bool {
        use Op::*;
        match inst.ty {
            Type::F16 => matches!(inst.op, FAdd | FSub | FMul | Fma | FMulAdd | FMin | FMax),
            Type::F32 => self.packs_singles && matches!(inst.op, FAdd | FSub | FMul | Fma | FMulAdd),
            Type::I16 => {
                matches!(inst.op, And | Or | Xor | Add | Sub | Mul | Shl | LShr | AShr | UMin | UMax | SMin | SMax)
                    || matches!(inst.op, UAddSat | USubSat | SAddSat | SSubSat)
            }
            _ => false,
        }
    }

    fn wish(&mut self, func: &Function, low: Value, high: Value) {
        let is_free = |value: Value| self.infos[value].wanted.is_none();
        if low != high
            && func.op(low) == func.op(high)
            && func.ty(low) == func.ty(high)
            && is_free(low)
            && is_free(high)
        {
            (self.infos[low].wanted, self.infos[high].wanted) = (Some((high, false)), Some((low, true)));
        }
    }

    fn find_wishes(&mut self, func: &Function) {
        for value in func.placed_values().rev() {
            let args = func.args(value);
            if func.op(value) == Op::Vector && args.len() == func.ty(value).element_count() as usize {
                for lanes in args.chunks_exact(2) {
                    self.wish(func, lanes[0], lanes[1]);
                }
            } else if let Some((high, false)) = self.infos[value].wanted.filter(|_| func.op(value) != Op::Extract) {
                let others = func.args(high);
                // The operands of a commutative operation are in no particular order.
                let is_crossed =
                    func[value].traits().contains(Traits::COMMUTATIVE) && func.op(args[0]) != func.op(others[0]);
                for (index, &arg) in args.iter().enumerate().take(others.len()) {
                    self.wish(func, arg, others[if is_crossed && index < 2 { 1 - index } else { index }]);
                }
            }
        }
    }

    fn pack(&self, func: &Function, value: Value) -> Pack {
        match (self.infos[value], func.matches(value, Op::Extract)) {
            (_, Some([vector])) if !func.ty(value).is_vector() => (vector, 1 + func[value].element_index() / 2),
            (Info { twin: Some(first), is_later: true, .. }, _) => (first, 0),
            (Info { wanted: Some((other, _)), .. }, _) if self.is_loose(func, value) => (value.min(other), 0),
            _ => (value, 0),
        }
    }

    /// A loaded float that is wanted beside another can be loaded there, wherever the two loads stand.
    fn is_loose(&self, func: &Function, value: Value) -> bool {
        self.packs_singles && func.op(value) == Op::Load && func.ty(value) == Type::F32
    }

    /// The operands in the order that twins agree on. The last one is repeated to make three.
    fn operands(&self, func: &Function, value: Value) -> [Value; 3] {
        let (args, is_swapped) = (func.args(value), self.infos[value].is_swapped);
        [0, 1, 2].map(|index| index.min(args.len() - 1)).map(|index| args[index ^ usize::from(is_swapped && index < 2)])
    }

    fn find_twins(&mut self, func: &Function, block: Block) {
        let is_header = func[block].preds.iter().any(|&pred| pred >= block);
        self.waiting.clear();
        // Clearing takes time in the capacity, which one long block must not leave to all the short ones.
        self.waiting.shrink_to(2 * func[block].insts.len().max(64));
        for &phi in &func[block].phis {
            let Some((other, _)) = self.infos[phi].wanted else { continue };
            let key = ((Op::Phi, func.ty(phi), Payload::NONE, [(phi.min(other), 0); 3]), None);
            if let Some(first) = self.waiting.insert(key, phi) {
                self.marry(first, phi, is_header && matches!(func.ty(phi), Type::F16 | Type::I16 | Type::F32));
            }
        }
        for &value in &func[block].insts {
            self.clock += 1;
            self.infos[value].time = self.clock;
            let inst = &func[value];
            let is_lanewise =
                inst.op.traits().contains(Traits::ELEMENTWISE) || matches!(inst.op, Op::Bitcast | Op::Copy);
            if !is_lanewise || inst.ty.is_vector() || !self.may_lead_to_pack(func, value) {
                continue;
            }
            self.infos[value].is_swapped = inst.op.traits().contains(Traits::COMMUTATIVE)
                && self.pack(func, func.arg(value, 0)) > self.pack(func, func.arg(value, 1));
            let likeness =
                (inst.op, inst.ty, inst.payload(), self.operands(func, value).map(|arg| self.pack(func, arg)));
            let key = (likeness, self.infos[value].wanted.map(|(other, _)| other.min(value)));
            let earlier = self.waiting.remove(&key);
            let is_near = |first: &Value| {
                let since = self.infos[*first].time;
                let is_late = |&arg: &Value| self.is_loose(func, arg) && self.infos[arg].time > since;
                self.clock - since < FARTHEST && !func.args(value).iter().any(is_late)
            };
            match earlier.filter(is_near) {
                Some(first) => self.marry(first, value, self.packs_freely(func, first, value)),
                None => drop(self.waiting.insert(key, value)),
            }
        }
    }

    fn may_lead_to_pack(&self, func: &Function, value: Value) -> bool {
        let ty = func.ty(value);
        match self.packs_singles {
            true => {
                ty.is_float() || ty == Type::I16 || func.op(value) == Op::FCmp || self.infos[value].wanted.is_some()
            }
            false => self.has_packed_form(&func[value]) || (func.op(value) == Op::FNeg && ty == Type::F16),
        }
    }

    /// Two 32-bit values can be given neighbouring registers, but two halves take an instruction to pack.
    fn packs_freely(&self, func: &Function, first: Value, second: Value) -> bool {
        let inst = &func[first];
        let is_at_hand = |(a, b): (Value, Value)| a == b || func.op(a) == Op::Extract || self.infos[a].is_packed;
        let are_at_hand = || self.operands(func, first).into_iter().zip(self.operands(func, second)).all(is_at_hand);
        match inst.op {
            Op::FNeg => inst.ty == Type::F16 && are_at_hand(),
            _ => self.has_packed_form(inst) && (inst.ty == Type::F32 || are_at_hand()),
        }
    }

    fn marry(&mut self, first: Value, second: Value, is_packed: bool) {
        self.infos[first] = Info { twin: Some(second), is_packed, ..self.infos[first] };
        self.infos[second] = Info { twin: Some(first), is_later: true, is_packed, ..self.infos[second] };
    }

    /// Returns whether any instruction is packed.
    fn mark_needed(&mut self, func: &Function) -> bool {
        let mut found = false;
        for value in func.placed_values().rev().filter(|&value| func.op(value) != Op::Phi) {
            let info = self.infos[value];
            let Some(twin) = info.twin.filter(|_| info.is_later) else { continue };
            if !(info.is_needed || (info.is_packed && func.op(value) != Op::FNeg)) {
                continue;
            }
            found = true;
            (self.infos[value].is_needed, self.infos[twin].is_needed) = (true, true);
            for (a, b) in self.operands(func, value).into_iter().zip(self.operands(func, twin)).filter(|(a, b)| a != b)
            {
                (self.infos[a].is_needed, self.infos[b].is_needed) = (true, true);
            }
        }
        found
    }

    /// A value and its twin, the low lane first.
    fn lanes(&self, first: Value) -> Option<[Value; 2]> {
        let info = self.infos.get(first.index()).filter(|info| info.is_needed && !info.is_later)?;
        let twin = info.twin?;
        Some(if info.wanted == Some((twin, true)) { [twin, first] } else { [first, twin] })
    }

    fn rewrite(&self, func: &mut Function, block: Block) {
        for phi in func[block].phis.clone() {
            if let Some(lanes) = self.lanes(phi).filter(|_| self.infos[phi].is_packed) {
                join_phis(func, block, &lanes);
            }
        }
        func.edit_each(block, |cursor, value| match self.lanes(value) {
            Some(lanes) if self.infos[value].is_packed => self.pack_lanes(cursor, lanes),
            Some(lanes) => {
                for lane in lanes {
                    for index in 0..cursor.func.args(lane).len() {
                        cursor.func.args_mut(lane)[index] = at_hand(cursor, cursor.func.arg(lane, index));
                    }
                    cursor.keep(lane);
                }
            }
            None if self.infos.get(value.index()).is_some_and(|info| info.is_later && info.is_needed) => {}
            None => cursor.keep(value),
        });
        relist(func, block);
    }

    fn pack_lanes(&self, cursor: &mut Cursor, lanes: [Value; 2]) {
        let [low, high] = lanes.map(|lane| cursor.func[lane]);
        let (ty, count) = (low.ty.vector(2), cursor.func.args(lanes[0]).len());
        let [lows, highs] = lanes.map(|lane| self.operands(cursor.func, lane));
        let sources = (0..count).map(|index| {
            let parts = [lows[index], highs[index]].map(|part| at_hand(cursor, part));
            cursor.op(Op::Vector, ty, &parts)
        });
        let sources: Values = sources.collect();
        let packed = cursor.emit(low.with_type(ty).with_flags(low.flags & high.flags), &sources);
        for (index, lane) in (0..).zip(lanes) {
            cursor.func.replace(lane, Inst::new(Op::Extract, low.ty).with_element_index(index).at(low.pos), &[packed]);
            cursor.keep(lane);
        }
    }
}

/// A lane may be taken from its vector only further down, so it is taken again here.
fn at_hand(cursor: &mut Cursor, value: Value) -> Value {
    match cursor.func.matches(value, Op::Extract) {
        Some(vector @ [_]) => cursor.emit(cursor.func[value], &vector),
        _ => value,
    }
}
