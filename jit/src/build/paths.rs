//! Paths through the function: how they fork, leave for the interpreter, and join.

use hauki_interp::isa::TypeSet;
use hauki_interp::plan::Relation;
use smallvec::SmallVec;

use super::Builder;
use super::values::Key;
use crate::Reason;
use crate::ssa::{
    ANY_INT, BlockId, DEFINED_INT, Exit, FrameState, Inst, Op, Places, Rep, State, StateId, Terminator, Test, Val,
};

/// What a read would give, until one of its places is written.
#[derive(Clone)]
pub(super) struct Fact {
    pub key: Key,
    pub reads: Places,
    pub value: Val,
}

/// All that is known at the end of an open block.
#[derive(Clone)]
pub(super) struct Path {
    pub block: BlockId,
    /// Once a path has ended, what is emitted goes to a block that nothing reaches.
    pub alive: bool,
    /// The slots of every frame, outermost first.
    pub slots: Vec<Val>,
    pub facts: Vec<Fact>,
    /// How many frames have their records written.
    pub published: usize,
    /// A state since which nothing has been changed, so that the interpreter can do it all again from there.
    /// Guards share it, which saves most of the code that exits would take.
    pub checkpoint: Option<StateId>,
}

impl Path {
    pub fn start(block: BlockId) -> Self {
        Self { block, alive: true, slots: Vec::new(), facts: Vec::new(), published: 1, checkpoint: None }
    }
}

/// How a phi of these types is held.
pub(super) fn rep_for(types: TypeSet) -> Rep {
    match types {
        TypeSet::FLOAT => Rep::Float,
        _ if types.only(DEFINED_INT) => Rep::Int,
        _ => Rep::Tagged,
    }
}

/// Whether a phi of these types is held as a raw int and a condition that says it is nil.
pub(super) fn is_int_or_nil(types: TypeSet) -> bool {
    types.only(TypeSet::INT) && types.meets(TypeSet::NIL) && types != TypeSet::NIL
}

impl Builder<'_, '_> {
    /// Makes `path` the current one, and gives the one that was.
    pub(super) fn resume(&mut self, path: Path) -> Path {
        self.unseen_stores.clear();
        std::mem::replace(&mut self.path, path)
    }

    /// Takes the current path away, with its block still open.
    pub(super) fn detach(&mut self) -> Path {
        let block = self.graph.add_block(BlockId(0), true);
        let slots = vec![self.nil; self.path.slots.len()];
        self.resume(Path { alive: false, slots, ..Path::start(block) })
    }

    pub(super) fn terminate(&mut self, terminator: Terminator) {
        let path = self.detach();
        self.graph[path.block].terminator = terminator;
    }

    /// Sends the path to an operation of the innermost frame.
    pub(super) fn goto(&mut self, index: usize) {
        if self.path.alive {
            let path = self.detach();
            self.frame_mut().pending.entry(index).or_default().push(path);
        }
    }

    pub(super) fn goto_next(&mut self) {
        self.goto(self.frame().index + 1);
    }

    /// A copy of the path that goes on in a new block.
    pub(super) fn offshoot(&mut self, cold: bool) -> Path {
        let cold = cold || self.graph[self.path.block].cold;
        Path { block: self.graph.add_block(self.path.block, cold), ..self.path.clone() }
    }

    /// The test that `value` is stored as one of `wanted`, or its answer if that is known.
    fn type_test_of(&mut self, value: Val, wanted: TypeSet) -> (Test, Val) {
        let among = self.types(value);
        match self.rep(value) {
            _ if !among.meets(wanted) => (Test::True, self.boolean(false)),
            _ if among.only(wanted) => (Test::True, self.boolean(true)),
            Rep::Tagged => (Test::Is { wanted: wanted.and(among), among }, value),
            _ => {
                let (offset, span) = (self.plus(value, -crate::ssa::SMALL.0), self.int(1 << 29));
                let small = self.below(offset, span);
                (Test::True, if wanted.meets(TypeSet::SMALL_INT) { small } else { self.not(small) })
            }
        }
    }

    /// Whether `value` is stored as one of `wanted`, as a condition.
    pub(super) fn is(&mut self, value: Val, wanted: TypeSet) -> Val {
        match self.type_test_of(value, wanted) {
            (Test::True, condition) => condition,
            (test, _) => self.pure(Inst::new(Op::Is(test), Rep::Bool, &[value])),
        }
    }

    /// Peels the negations off a condition, and finds the type test in it.
    fn plain_test(&self, mut condition: Val, mut answer: bool) -> (Test, Val, bool) {
        while self.graph[condition].op == Op::Not {
            (condition, answer) = (self.graph[condition].args[0], !answer);
        }
        match self.graph[condition].op {
            Op::Is(test) => (test, self.graph[condition].args[0], answer),
            _ => (Test::True, condition, answer),
        }
    }

    /// The answer that a condition is known to have here.
    fn answer(&self, test: Test, operand: Val) -> Option<bool> {
        if let Test::Is { wanted, .. } = test {
            let types = self.types(operand);
            return if types.meets(wanted) { types.only(wanted).then_some(true) } else { Some(false) };
        }
        let known = self.graph.constant(operand).map(|truth| truth != 0);
        known.or_else(|| [true, false].into_iter().find(|&answer| self.find_known(&settled(operand, answer)).is_some()))
    }

    /// Notes the answer of a test for the rest of `block` and all that it dominates.
    fn learn(&mut self, test: Test, operand: Val, answer: bool, block: BlockId) {
        match test {
            Test::Is { wanted, among } => {
                self.graph.refine(operand, block, if answer { wanted } else { among.without(wanted) })
            }
            Test::True => {
                let marker =
                    self.graph.add(Inst { block, ..Inst::new(Op::Guard(test, answer), Rep::None, &[operand]) });
                self.known.entry(settled(operand, answer)).or_default().push(marker);
                self.learn_ranges(operand, answer, block);
            }
        }
    }

    /// Narrows the operands of a comparison of ints by its answer.
    fn learn_ranges(&mut self, condition: Val, answer: bool, block: BlockId) {
        let (op, &[a, b]) = (self.graph[condition].op, &self.graph[condition].args[..]) else { return };
        let (lesser, greater, gap) = match (op, answer) {
            _ if self.rep(a) != Rep::Int => return,
            (Op::Below, true) if self.range(b).0 >= 0 => {
                self.narrow(a, block, (0, i64::MAX));
                (a, b, 1)
            }
            (Op::Compare(Relation::Lt), true) | (Op::Compare(Relation::Ge), false) => (a, b, 1),
            (Op::Compare(Relation::Le), true) | (Op::Compare(Relation::Gt), false) => (a, b, 0),
            (Op::Compare(Relation::Gt), true) | (Op::Compare(Relation::Le), false) => (b, a, 1),
            (Op::Compare(Relation::Ge), true) | (Op::Compare(Relation::Lt), false) => (b, a, 0),
            _ => return,
        };
        let (low, high) = (self.range(lesser).0, self.range(greater).1);
        self.narrow(lesser, block, (i64::MIN, high.saturating_sub(gap)));
        self.narrow(greater, block, (low.saturating_add(gap), i64::MAX));
    }

    /// Goes on where `condition` has `answer`, and gives the path where it has not.
    pub(super) fn fork(&mut self, condition: Val, answer: bool, other_is_cold: bool) -> Option<Path> {
        let (test, operand, answer) = self.plain_test(condition, answer);
        match self.answer(test, operand) {
            _ if !self.path.alive => return None,
            Some(known) if known == answer => return None,
            Some(_) => return Some(self.detach()),
            None => {}
        }
        let (this, other) = (self.offshoot(false), self.offshoot(other_is_cold));
        self.learn(test, operand, answer, this.block);
        self.learn(test, operand, !answer, other.block);
        let targets = if answer { [this.block, other.block] } else { [other.block, this.block] };
        let before = self.resume(this);
        self.graph[before.block].terminator = Terminator::Branch(test, operand, targets);
        Some(other)
    }

    /// Exits unless `condition` has `answer`.
    pub(super) fn require(&mut self, condition: Val, answer: bool, reason: Reason) -> Option<Val> {
        let (test, operand, answer) = self.plain_test(condition, answer);
        match self.answer(test, operand) {
            Some(known) if known == answer => None,
            Some(_) => {
                self.bail(reason);
                None
            }
            None => {
                if let (Test::Is { wanted, .. }, true, Reason::Type) = (test, answer, reason) {
                    self.note_demand(operand, wanted);
                }
                let exit = Some(self.exit(reason));
                let guard = self.emit(Inst { exit, ..Inst::new(Op::Guard(test, answer), Rep::None, &[operand]) });
                self.learn(test, operand, answer, self.path.block);
                Some(guard)
            }
        }
    }

    /// As `require`; but a tolerant operation takes its general form instead. Nothing may have been changed yet.
    pub(super) fn expect(&mut self, condition: Val, answer: bool, reason: Reason) {
        if self.tolerant {
            let other = self.fork(condition, answer, false);
            self.fallbacks.extend(other);
        } else {
            self.require(condition, answer, reason);
        }
    }

    pub(super) fn expect_type(&mut self, value: Val, wanted: TypeSet) {
        let condition = self.is(value, wanted);
        self.expect(condition, true, Reason::Type);
    }

    /// Sends the whole path to the operation's general form.
    pub(super) fn give_up(&mut self) {
        if self.path.alive {
            let path = self.detach();
            self.fallbacks.push(path);
        }
    }

    /// Sends the path on to the next operation, and joins those that need the general form, if there are any.
    pub(super) fn needs_general(&mut self) -> bool {
        if self.fallbacks.is_empty() {
            return false;
        }
        self.goto_next();
        let paths = std::mem::take(&mut self.fallbacks);
        self.join(paths);
        true
    }

    /// `value` on this path, joined with what `otherwise` gives on those that have fallen back.
    pub(super) fn or_else(&mut self, value: Val, otherwise: impl FnOnce(&mut Self) -> Val) -> Val {
        if self.fallbacks.is_empty() {
            return value;
        }
        let (mut first, others) = (self.detach(), std::mem::take(&mut self.fallbacks));
        self.join(others);
        let other = otherwise(self);
        let mut second = self.detach();
        first.slots.push(value);
        second.slots.push(other);
        if !first.alive && !second.alive {
            return value;
        }
        self.join([first, second].into_iter().filter(|path| path.alive).collect());
        self.path.slots.pop().unwrap_or(value)
    }

    /// Ends the path with an exit.
    pub(super) fn bail(&mut self, reason: Reason) {
        if self.path.alive {
            let exit = self.exit(reason);
            self.terminate(Terminator::Exit(exit));
        }
    }

    /// An exit to the checkpoint, which is the start of the current operation or of an earlier one.
    pub(super) fn exit(&mut self, reason: Reason) -> Exit {
        if reason.has_error() {
            self.path.checkpoint = None;
        }
        let state = self.path.checkpoint.unwrap_or_else(|| self.capture());
        // A call that has failed must not be made again.
        self.path.checkpoint = Some(state).filter(|_| !matches!(reason, Reason::Unwind | Reason::Catch));
        let op = &self.frame().plan.ops[self.frame().index];
        let culprit = (std::ptr::from_ref(op).expose_provenance(), op.seen().0);
        if self.request.exit_places {
            self.places.insert(culprit.0, self.frame().place());
        }
        let culprit = (reason.has_culprit() || self.request.exit_places).then_some(culprit);
        Exit { state, reason, culprit, owned: SmallVec::new() }
    }

    fn capture(&mut self) -> StateId {
        let frames = self.frames.iter().enumerate().map(|(depth, frame)| {
            let (live, scope) = (frame.plan.live_in(frame.index), &frame.scope);
            let slots = (0..).zip(self.path.slots[frame.base..][..frame.plan.frame_size].iter().copied());
            let slots = slots.filter(|&(slot, value)| value != self.nil && live.has(slot));
            let part = |index: usize, value| self.graph.int_or_nil(value).map(|parts| parts[index]);
            FrameState {
                inlined: (depth > 0).then_some((scope.entry, scope.object, scope.origin)),
                op: std::ptr::from_ref(&frame.plan.ops[frame.index]).expose_provenance(),
                slots: slots.clone().map(|(slot, value)| (slot, part(0, value).unwrap_or(value))).collect(),
                unset: slots.filter_map(|(slot, value)| Some((slot, part(1, value)?))).collect(),
            }
        });
        let state = State { frames: frames.collect(), unmade: Vec::new(), stores: Vec::new() };
        self.graph.add_state(state)
    }

    /// Moves the innermost frame to the operation `index`, where the path meets all those that wait there.
    pub(super) fn arrive(&mut self, index: usize) {
        self.frame_mut().index = index;
        if self.frame().pending.contains_key(&index) {
            self.goto(index);
            let paths = self.frame_mut().pending.remove(&index).unwrap_or_default();
            self.join(paths);
        }
    }

    /// Makes one path of several that are at the innermost frame's operation, with phis where they differ.
    pub(super) fn join(&mut self, mut paths: Vec<Path>) {
        let Some(first) = paths.first() else { return };
        if paths.len() == 1 {
            self.resume(paths.remove(0));
            return;
        }
        let dominator = paths.iter().fold(first.block, |above, path| self.graph.common_dominator(above, path.block));
        let block = self.graph.add_block(dominator, paths.iter().all(|path| self.graph[path.block].cold));
        let published = paths.iter().map(|path| path.published).min().unwrap_or(1);
        let checkpoint = first.checkpoint.filter(|_| paths.iter().all(|path| path.checkpoint == first.checkpoint));
        let mut joined = Path { published, checkpoint, slots: first.slots.clone(), ..Path::start(block) };
        let mut phis = Vec::new();
        // A slot beyond the frames' is one that `or_else` has added.
        let mut live = Vec::with_capacity(joined.slots.len());
        for frame in &self.frames {
            live.extend((0..frame.plan.frame_size).map(|slot| frame.plan.live_in(frame.index).has(slot as u16)));
        }
        for at in 0..joined.slots.len() {
            if live.get(at) == Some(&false) {
                joined.slots[at] = self.nil;
            } else if paths.iter().any(|path| path.slots[at] != joined.slots[at]) {
                let inputs = paths.iter().map(|path| path.slots[at]).collect();
                joined.slots[at] = self.meet(&paths, inputs, block, &mut phis);
            } else if let value = joined.slots[at]
                && self.graph.is_refined(value)
            {
                let types_on = |block| self.graph.types_at(value, block, Val(u32::MAX));
                let types = paths.iter().fold(TypeSet::NONE, |all, path| all.or(types_on(path.block)));
                if types != types_on(dominator) {
                    self.graph.refine(value, block, types);
                }
            }
        }
        for fact in &paths[0].facts {
            let found = |path: &Path| path.facts.iter().find(|each| each.key == fact.key).map(|each| each.value);
            let Some(inputs) = paths.iter().map(found).collect::<Option<Vec<_>>>() else { continue };
            // A phi of tagged values would have to own them, which costs more than reading again.
            let raw = |rep| inputs.iter().all(|&input| self.rep(input) == rep);
            if inputs.iter().all(|&input| input == fact.value) || raw(Rep::Int) || raw(Rep::Float) {
                let all = paths.iter().flat_map(|path| &path.facts).filter(|each| each.key == fact.key);
                let reads = all.fold(Places::NONE, |reads, each| reads.or(each.reads));
                joined.facts.push(Fact {
                    key: fact.key.clone(),
                    reads,
                    value: self.meet(&paths, inputs, block, &mut phis),
                });
            }
        }
        for (position, path) in paths.into_iter().enumerate() {
            self.resume(path);
            let args: Vec<_> = phis.iter().map(|phi| (self.inputs[phi][position], *phi)).collect();
            self.jump_with(block, &args);
        }
        self.graph[block].params = phis;
        self.resume(joined);
    }

    /// The value that stands for one input from each of `paths`.
    fn meet(&mut self, paths: &[Path], inputs: Vec<Val>, block: BlockId, phis: &mut Vec<Val>) -> Val {
        // A path that has only unboxed a value still has that value.
        let boxed = |input: Val| match self.graph[input].op {
            Op::Unbox(types) if types == TypeSet::FLOAT || types.only(DEFINED_INT) => self.graph[input].args[0],
            _ => input,
        };
        let types_on = |(path, &input): (&Path, &Val)| self.graph.types_at(input, path.block, Val(u32::MAX));
        let types = paths.iter().zip(&inputs).map(types_on).fold(TypeSet::NONE, TypeSet::or);
        if inputs.iter().all(|&input| input == inputs[0]) {
            return inputs[0];
        }
        if rep_for(types) == Rep::Tagged && inputs.iter().all(|&input| boxed(input) == boxed(inputs[0])) {
            return boxed(inputs[0]);
        }
        if let Some(&same) = phis.iter().rev().take(32).find(|phi| self.inputs[phi] == inputs)
            && !is_int_or_nil(types)
        {
            return same;
        }
        let is_raw = |input: &Val| self.rep(*input) != Rep::Tagged || self.graph.int_or_nil(*input).is_some();
        if is_int_or_nil(types) && inputs.iter().any(is_raw) {
            let [int, unset] =
                [Inst::new(Op::Phi, Rep::Int, &[]), Inst::new(Op::Phi, Rep::Bool, &[]).typed(TypeSet::NIL)].map(
                    |inst| {
                        let phi = self.graph.add(Inst { block, ..inst });
                        self.inputs.insert(phi, inputs.clone());
                        phis.push(phi);
                        phi
                    },
                );
            let value = self.int_or_nil(int, unset, block);
            self.inputs.insert(value, inputs);
            return value;
        }
        let inst = match rep_for(types) {
            Rep::Int if inputs.iter().all(|&input| self.rep(input) == Rep::Bool) => Inst::new(Op::Phi, Rep::Bool, &[]),
            Rep::Int => {
                let ranges = inputs
                    .iter()
                    .map(|&input| if self.rep(input) == Rep::Tagged { ANY_INT } else { self.range(input) });
                let range = ranges.fold((i64::MAX, i64::MIN), |all, each| (all.0.min(each.0), all.1.max(each.1)));
                let small = (range.0.max(crate::ssa::SMALL.0), range.1.min(crate::ssa::SMALL.1));
                Inst::new(Op::Phi, Rep::Int, &[]).within(if types == TypeSet::SMALL_INT { small } else { range })
            }
            rep => Inst::new(Op::Phi, rep, &[]).typed(types),
        };
        let phi = self.graph.add(Inst { block, ..inst });
        self.inputs.insert(phi, inputs);
        phis.push(phi);
        phi
    }

    /// Ends the path with a jump that gives each phi its value.
    pub(super) fn jump_with(&mut self, block: BlockId, values: &[(Val, Val)]) {
        let args = values.iter().map(|&(value, phi)| match self.rep(phi) {
            Rep::Int => self.raw_int(value),
            Rep::Float => self.raw_float(value),
            Rep::Tagged => self.tagged(value),
            // This one says whether the value is nil.
            Rep::Bool if self.graph[phi].types == TypeSet::NIL => self.is_unset(value),
            _ => value,
        });
        let args = args.collect();
        self.terminate(Terminator::Jump(block, args));
    }
}

/// The key under which it is known that `condition` has `answer`.
fn settled(condition: Val, answer: bool) -> Key {
    Key::of(&Inst::new(Op::Guard(Test::True, answer), Rep::None, &[condition]))
}
