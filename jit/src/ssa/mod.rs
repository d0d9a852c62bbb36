//! The typed SSA form. It is plain data: once built, it is the snapshot that a background thread compiles.
//!
//! Counting is implicit until `passes::ownership` makes it explicit. Only a jump has arguments, and the target of a
//! branch or switch has no other predecessor, so an edge always has a block to put code in.

mod op;
mod places;
mod print;

use hauki_interp::isa::{Origin, TypeSet};
use smallvec::SmallVec;

pub use op::{Op, Replaced, Search, TURNS_PER_POLL, Test, Width};
pub use places::{NUMBER_TAGS, Numbering, Places};

use crate::Reason;

/// An instruction, and the value that it defines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Val(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BlockId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StateId(pub u32);

/// How a value is held.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rep {
    None,
    /// A 32-bit `Value`.
    Tagged,
    /// 64 bits: an LPC int, an address or a field.
    Int,
    Float,
    /// The LPC int 0 or 1, as a condition.
    Bool,
}

/// The ints that are not nil: what [`Rep::Int`] can stand for.
pub const DEFINED_INT: TypeSet = TypeSet::SMALL_INT.or(TypeSet::WIDE_INT);
pub const IMMEDIATE: TypeSet = TypeSet::SMALL_INT.or(TypeSet::NIL);

/// The least and the greatest that an int can be.
pub type Range = (i64, i64);
pub const ANY_INT: Range = (i64::MIN, i64::MAX);
pub const SMALL: Range = (hauki_interp::Value::MIN_SMALL, hauki_interp::Value::MAX_SMALL);

pub fn is_small(range: Range) -> bool {
    SMALL.0 <= range.0 && range.1 <= SMALL.1
}

#[derive(Clone, Debug)]
pub struct Inst {
    pub op: Op,
    pub rep: Rep,
    pub types: TypeSet,
    pub range: Range,
    pub args: SmallVec<[Val; 3]>,
    /// The container that it reaches into, which must stay alive for it, and for as long as its result is borrowed.
    pub holder: Option<Val>,
    /// A write to any of these changes its result, or may free it.
    pub reads: Places,
    pub writes: Places,
    pub exit: Option<Exit>,
    pub block: BlockId,
}

/// The address of an operation that has guessed, and the feedback that it guessed from.
pub type Culprit = (usize, u64);

/// A way back to the interpreter.
#[derive(Clone, Debug)]
pub struct Exit {
    pub state: StateId,
    pub reason: Reason,
    pub culprit: Option<Culprit>,
    /// The counts that the code owns here. `passes::ownership` fills this in.
    pub owned: Owned,
}

pub type Owned = SmallVec<[Val; 4]>;

/// The frames to rebuild at an exit, outermost first.
#[derive(Clone, Debug)]
pub struct State {
    pub frames: SmallVec<[FrameState; 1]>,
    /// The containers that the code does without, with their slots, each after those that it holds.
    pub unmade: Vec<(Val, Vec<Val>)>,
    pub stores: Vec<LateStore>,
}

/// A raw number that a loop has yet to store in a variable.
#[derive(Clone, Copy, Debug)]
pub struct LateStore<T = Val> {
    pub address: T,
    pub offset: i32,
    pub value: T,
}

#[derive(Clone, Debug)]
pub struct FrameState {
    /// The VTable entry, the object and the origin of an inlined frame. The outermost has them in its record.
    pub inlined: Option<(Val, Val, Origin)>,
    /// The address of its operation.
    pub op: usize,
    /// Its live slots, other than those that hold nil.
    pub slots: Vec<(u16, Val)>,
    /// Slots among those that hold nil after all if a condition does.
    pub unset: Vec<(u16, Val)>,
}

impl State {
    pub fn values(&self) -> impl Iterator<Item = Val> {
        let held = self.unmade.iter().flat_map(|container| container.1.iter().copied());
        let held = held.chain(self.stores.iter().flat_map(|store| [store.address, store.value]));
        held.chain(self.frames.iter().flat_map(|frame| {
            let inlined = frame.inlined.into_iter().flat_map(|(entry, object, _)| [entry, object]);
            inlined.chain(frame.slots.iter().chain(&frame.unset).map(|slot| slot.1))
        }))
    }
}

#[derive(Clone, Debug, Default)]
pub enum Terminator {
    #[default]
    Unreachable,
    Jump(BlockId, Vec<Val>),
    /// To the first block if the value passes the test.
    Branch(Test, Val, [BlockId; 2]),
    /// Ascending inclusive ranges with indexes into the blocks, of which the first is the default.
    Switch(Val, Vec<(i64, i64, u32)>, Vec<BlockId>),
    Return(Val),
    Exit(Exit),
}

impl Terminator {
    pub fn successors(&self) -> &[BlockId] {
        match self {
            Self::Jump(target, _) => std::slice::from_ref(target),
            Self::Branch(_, _, targets) => targets,
            Self::Switch(_, _, targets) => targets,
            _ => &[],
        }
    }

    /// Its operands, its exit's aside.
    pub fn operands(&self) -> &[Val] {
        match self {
            Self::Jump(_, args) => args,
            Self::Branch(_, value, _) | Self::Switch(value, ..) | Self::Return(value) => std::slice::from_ref(value),
            _ => &[],
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub params: Vec<Val>,
    pub insts: Vec<Val>,
    pub terminator: Terminator,
    pub cold: bool,
    dominator: Dominator,
}

/// A node of the dominator tree, with a skip pointer that makes climbing it logarithmic.
#[derive(Clone, Copy, Debug, Default)]
struct Dominator {
    depth: u32,
    parent: u32,
    skip: u32,
}

/// What a test has shown about a tagged value, from some point of a block on.
#[derive(Clone, Copy, Debug)]
struct Refinement {
    block: BlockId,
    from: Val,
    types: TypeSet,
}

/// A small loop with no loop or call in it.
#[derive(Clone, Debug)]
pub struct TightLoop {
    /// The blocks that jump to the `header`: from before the loop, and from its end.
    pub entry: BlockId,
    pub back: BlockId,
    pub header: BlockId,
    /// From the end of `entry`, if guesses about all its turns may be checked there.
    pub exit: Option<Exit>,
    pub carried: Vec<CarriedSlot>,
}

/// A slot whose number a loop's `phi` has at the start of each turn.
#[derive(Clone, Debug)]
pub struct CarriedSlot {
    pub address: Val,
    pub offset: i32,
    pub reads: Places,
    pub phi: Val,
}

impl TightLoop {
    /// The blocks from which it can still go round, in order. Every edge among them but the last leads to a later block.
    pub fn blocks(&self, graph: &Graph) -> Vec<BlockId> {
        let mut blocks = vec![self.back];
        for block in (self.header.0..self.back.0).rev().map(BlockId) {
            if graph.dominates(self.header, block)
                && graph[block].terminator.successors().iter().any(|next| blocks.contains(next))
            {
                blocks.push(block);
            }
        }
        blocks.reverse();
        blocks
    }
}

/// One function, with all that is inlined into it. A block comes after its dominators, and block 0 is the entry.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    pub insts: Vec<Inst>,
    pub blocks: Vec<Block>,
    pub states: Vec<State>,
    pub tight_loops: Vec<TightLoop>,
    refinements: foldhash::HashMap<Val, SmallVec<[Refinement; 2]>>,
}

impl std::ops::Index<Val> for Graph {
    type Output = Inst;

    fn index(&self, value: Val) -> &Inst {
        &self.insts[value.0 as usize]
    }
}

impl std::ops::IndexMut<Val> for Graph {
    fn index_mut(&mut self, value: Val) -> &mut Inst {
        &mut self.insts[value.0 as usize]
    }
}

impl std::ops::Index<BlockId> for Graph {
    type Output = Block;

    fn index(&self, block: BlockId) -> &Block {
        &self.blocks[block.0 as usize]
    }
}

impl std::ops::IndexMut<BlockId> for Graph {
    fn index_mut(&mut self, block: BlockId) -> &mut Block {
        &mut self.blocks[block.0 as usize]
    }
}

impl Inst {
    pub fn new(op: Op, rep: Rep, args: &[Val]) -> Self {
        let (types, range) = match rep {
            Rep::None => (TypeSet::NONE, ANY_INT),
            Rep::Tagged => (TypeSet::ANY, ANY_INT),
            Rep::Int => (DEFINED_INT, ANY_INT),
            Rep::Float => (TypeSet::FLOAT, ANY_INT),
            Rep::Bool => (TypeSet::SMALL_INT, (0, 1)),
        };
        let (reads, writes) = (Places::NONE, Places::NONE);
        Self { op, rep, types, range, args: args.into(), holder: None, reads, writes, exit: None, block: BlockId(0) }
    }

    pub fn typed(self, types: TypeSet) -> Self {
        Self { types, ..self }
    }

    /// For an int.
    pub fn within(self, range: Range) -> Self {
        Self { range, types: if is_small(range) { TypeSet::SMALL_INT } else { DEFINED_INT }, ..self }
    }

    pub fn held_by(self, holder: Option<Val>) -> Self {
        Self { holder, ..self }
    }

    pub fn reading(self, reads: Places) -> Self {
        Self { reads, ..self }
    }

    pub fn writing(self, writes: Places) -> Self {
        Self { writes, ..self }
    }
}

impl Graph {
    /// Adds an instruction that is in no block's list yet.
    pub fn add(&mut self, inst: Inst) -> Val {
        self.insts.push(inst);
        Val(self.insts.len() as u32 - 1)
    }

    pub fn add_state(&mut self, state: State) -> StateId {
        self.states.push(state);
        StateId(self.states.len() as u32 - 1)
    }

    /// Adds a block whose immediate dominator is `parent`.
    pub fn add_block(&mut self, parent: BlockId, cold: bool) -> BlockId {
        let dominator = self.blocks.get(parent.0 as usize).map_or(Dominator::default(), |block| {
            let (above, skipped) = (block.dominator, self.dominator(block.dominator.skip));
            let even = above.depth - skipped.depth == skipped.depth - self.dominator(skipped.skip).depth;
            Dominator { depth: above.depth + 1, parent: parent.0, skip: if even { skipped.skip } else { parent.0 } }
        });
        self.blocks.push(Block { cold, dominator, ..Block::default() });
        BlockId(self.blocks.len() as u32 - 1)
    }

    fn dominator(&self, block: u32) -> Dominator {
        self.blocks[block as usize].dominator
    }

    pub fn dominates(&self, above: BlockId, BlockId(mut block): BlockId) -> bool {
        let depth = self.dominator(above.0).depth;
        while let node = self.dominator(block)
            && node.depth > depth
        {
            block = if self.dominator(node.skip).depth >= depth { node.skip } else { node.parent };
        }
        block == above.0
    }

    pub fn common_dominator(&self, mut a: BlockId, b: BlockId) -> BlockId {
        while !self.dominates(a, b) {
            let node = self.dominator(a.0);
            a = BlockId(if self.dominates(BlockId(node.skip), b) { node.parent } else { node.skip });
        }
        a
    }

    /// Notes that `value` is of `types` from the next instruction of `block` on.
    pub fn refine(&mut self, value: Val, block: BlockId, types: TypeSet) {
        let from = Val(self.insts.len() as u32);
        self.refinements.entry(value).or_default().push(Refinement { block, from, types });
    }

    pub fn is_refined(&self, value: Val) -> bool {
        self[value].types.0.count_ones() > 1 && self.refinements.contains_key(&value)
    }

    /// The types that `value` can have in `block`, at the instruction `at`.
    pub fn types_at(&self, value: Val, block: BlockId, at: Val) -> TypeSet {
        /// Older ones are passed over, so that a value with thousands of uses costs no more than others.
        const SEARCHED: usize = 32;
        let all = self.refinements.get(&value).into_iter().flatten().rev().take(16 * SEARCHED);
        let known = all.filter(|each| each.block.0 <= block.0).take(SEARCHED);
        known
            .filter(|each| if each.block == block { each.from <= at } else { self.dominates(each.block, block) })
            .fold(self[value].types, |types, each| types.and(each.types))
    }

    /// The raw int and the condition behind a value that may be nil instead.
    pub fn int_or_nil(&self, value: Val) -> Option<[Val; 2]> {
        self[value].args[..].try_into().ok().filter(|_| self[value].op == Op::Box)
    }

    pub fn constant(&self, value: Val) -> Option<i64> {
        if let Op::Const(bits) = self[value].op { Some(bits) } else { None }
    }

    /// The bits of a constant that a mapping holds as it is: a string, which is interned, or a small int.
    pub fn constant_key(&self, key: Val) -> Option<i64> {
        self.constant(key).filter(|_| self[key].types.only(TypeSet::STRING.or(TypeSet::SMALL_INT)))
    }

    /// The blocks that can be reached from the entry, each after its dominators.
    pub fn reachable(&self) -> Vec<BlockId> {
        let (mut seen, mut stack) = (vec![false; self.blocks.len()], vec![BlockId(0)]);
        while let Some(block) = stack.pop() {
            if !std::mem::replace(&mut seen[block.0 as usize], true) {
                stack.extend(self[block].terminator.successors());
            }
        }
        (0..self.blocks.len() as u32).filter(|&block| seen[block as usize]).map(BlockId).collect()
    }

    /// The values that an exit needs.
    pub fn exit_values(&self, exit: Option<&Exit>) -> impl Iterator<Item = Val> {
        exit.into_iter().flat_map(|exit| self.states[exit.state.0 as usize].values())
    }

    /// Every value that the instruction needs.
    pub fn uses(&self, value: Val) -> impl Iterator<Item = Val> {
        let inst = &self[value];
        inst.args.iter().copied().chain(inst.holder).chain(self.exit_values(inst.exit.as_ref()))
    }

    /// Every value that the block's terminator needs.
    pub fn final_uses(&self, block: BlockId) -> impl Iterator<Item = Val> {
        let terminator = &self[block].terminator;
        let exit = if let Terminator::Exit(exit) = terminator { Some(exit) } else { None };
        terminator.operands().iter().copied().chain(self.exit_values(exit))
    }
}
