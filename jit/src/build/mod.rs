//! From a plan and its feedback to SSA, in one walk that also infers types, folds constants, forwards loads, drops
//! repeated guards and inlines calls.
//!
//! The walk is optimistic about loops. Where a back edge proves it wrong, it notes that and starts again.

mod allocation;
mod arithmetic;
mod calls;
mod conditions;
mod containers;
mod foresight;
mod frames;
mod inlining;
mod invariants;
mod joins;
mod loops;
mod memory;
mod paths;
mod ranges;
mod syscalls;
mod values;

use std::collections::BTreeMap;
use std::mem::offset_of;

use foldhash::HashMap;
use hauki_interp::isa::TypeSet;
use hauki_interp::native::helpers::Helper;
use hauki_interp::native::{Addresses, Body, Frame, Header, REGISTER_ARGUMENTS};
use hauki_interp::plan::{self, OpKind, Operand, Plan, Seen};
use hauki_interp::{BlueprintId, Entry, Machine, TraceFrame, Value};
use smallvec::SmallVec;

use crate::random::Random;
use crate::ssa::{BlockId, Graph, Inst, Op, Places, Range, Rep, Terminator, Val, Width};
use crate::{Place, Reason};
use frames::Scope;
use invariants::Source;
use loops::Lessons;
use paths::Path;
use values::Key;

/// What to compile.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// A blueprint, and a slot of its VTable.
    pub place: (BlueprintId, u16),
    /// The loop to enter at, if not the function's start.
    pub head: Option<u32>,
    /// Code that has not run yet may be left to the interpreter.
    pub trust_coverage: bool,
    /// Forces exits at points that this seed picks.
    pub stress: Option<u64>,
    /// See [`Observers`](crate::Observers).
    pub exit_places: bool,
    pub exact_frames: bool,
    /// The instructions that a function came to when it was built by itself; 0 if it has not been.
    pub size_of: &'a dyn Fn(&Body) -> usize,
}

pub struct Built {
    pub graph: Graph,
    /// What the code has built in, and must keep alive: blueprints' anchors, objects and constants. Some are
    /// only temporaries.
    pub holds: Vec<Value>,
    pub inlined: usize,
    /// Of each operation that can exit, by its address, if the request asks for them.
    pub places: HashMap<usize, Place>,
}

/// The SSA form of a function that has a plan, or `None` if its loops nest too deeply for the walk.
pub fn build(machine: &mut Machine, request: Request) -> Option<Built> {
    let mut lessons = Lessons::default();
    loop {
        let entry = crate::entry_of(machine, request.place)?;
        let mut builder = Builder::new(machine, entry, request, &mut lessons);
        builder.root(entry.body().plan()?);
        let Builder { graph, holds, inlined, places, too_deep, .. } = builder;
        if too_deep || !(lessons.foresight.answer(machine) | lessons.end_pass()) {
            return (!too_deep).then_some(Built { graph, holds, inlined, places });
        }
    }
}

/// A frame that is being walked: the outermost, or an inlined one.
struct Activation<'m> {
    plan: &'m Plan,
    scope: Scope<'m>,
    /// The operation that it is at.
    index: usize,
    /// Where its slots start among those of a path.
    base: usize,
    /// Names the chain of calls that led here, the same in every pass.
    chain: u32,
    /// How often it is entered, for each time that the busiest call of the outermost frame is made.
    share: f32,
    /// The paths that wait at each operation.
    pending: BTreeMap<usize, Vec<Path>>,
    /// The paths that have returned, each with its result in the caller's slot.
    returned: Vec<Path>,
}

impl Activation<'_> {
    fn place(&self) -> Place {
        let code = self.scope.sample.code();
        let TraceFrame { file, line, function, .. } =
            TraceFrame::at(code, code.line_at(self.plan.sources[self.index].pc));
        Place { file, line, function: function.into() }
    }
}

struct Builder<'m, 'l> {
    machine: &'m Machine,
    addresses: Addresses,
    entry: &'m Entry,
    request: Request<'l>,
    lessons: &'l mut Lessons,
    graph: Graph,
    frames: Vec<Activation<'m>>,
    path: Path,
    /// Pure instructions by what they compute. One can be used wherever its block dominates.
    known: HashMap<Key, SmallVec<[Val; 1]>>,
    /// The value of each tagged constant.
    constants: HashMap<Val, Value>,
    /// What tests have shown about ints, each from some block on.
    ranges: HashMap<Val, SmallVec<[(BlockId, Range); 2]>>,
    /// The inputs of the phis of forward joins.
    inputs: HashMap<Val, Vec<Val>>,
    /// The types that guards have wanted of values; any, for one whose type the program itself tests.
    demands: HashMap<Val, TypeSet>,
    /// Of the values that loops load.
    sources: HashMap<Val, Source>,
    /// A failed expectation of this operation takes a path to its general form, and does not exit.
    tolerant: bool,
    fallbacks: Vec<Path>,

    /// Stores of this block that nothing can have seen yet.
    unseen_stores: Vec<Val>,
    /// What has been written since the innermost loop began.
    written: Places,
    loop_depth: usize,
    loops_built: usize,
    too_deep: bool,

    inlined: usize,
    places: HashMap<usize, Place>,
    /// It makes calls that are not inlined, so it checks the native stack and pays fuel.
    calls: bool,
    holds: Vec<Value>,
    stress: Option<Random>,
    nil: Val,
    record: Val,
}

impl<'m, 'l> Builder<'m, 'l> {
    fn new(machine: &'m Machine, entry: &'m Entry, request: Request<'l>, lessons: &'l mut Lessons) -> Self {
        let mut graph = Graph::default();
        let block = graph.add_block(BlockId(0), false);
        let mut builder = Self {
            machine,
            addresses: machine.addresses(),
            entry,
            request,
            lessons,
            graph,
            frames: Vec::new(),
            path: Path::start(block),
            known: HashMap::default(),
            constants: HashMap::default(),
            ranges: HashMap::default(),
            inputs: HashMap::default(),
            demands: HashMap::default(),
            sources: HashMap::default(),
            tolerant: false,
            fallbacks: Vec::new(),

            unseen_stores: Vec::new(),
            written: Places::NONE,
            loop_depth: 0,
            loops_built: 0,
            too_deep: false,

            inlined: 0,
            places: HashMap::default(),
            calls: false,
            holds: Vec::new(),
            stress: request.stress.map(Random::new),
            nil: Val(0),
            record: Val(0),
        };
        builder.nil = builder.constant(Value::NIL);
        builder.record = builder.emit(Inst::new(Op::Frame, Rep::Int, &[]));
        builder
    }

    fn root(&mut self, plan: &'m Plan) {
        let start = self.request.head.unwrap_or(0) as usize;
        self.path.slots = vec![self.nil; plan.frame_size];
        self.receive(plan);
        let scope = self.root_scope();
        let (pending, returned) = Default::default();
        self.frames.push(Activation {
            plan,
            scope,
            index: start,
            base: 0,
            chain: 0,
            share: inlining::root_share(self.entry.body(), plan),
            pending,
            returned,
        });
        self.check_root_entry();
        let (depth, others) = self.check_room();
        self.goto(start);
        self.walk(0, plan.ops.len() - 1, None);
        if !self.calls {
            self.graph[BlockId(0)]
                .insts
                .retain(|&inst| !others.contains(&inst) && (self.inlined > 0 || depth != Some(inst)));
        }
    }

    /// Fills the slots with the arguments, or with what the interpreter has in them at the loop.
    fn receive(&mut self, plan: &Plan) {
        let take = |this: &mut Self, from: Val, offset: usize| {
            this.emit(Inst::new(Op::Take { offset: offset as i32 }, Rep::Tagged, &[from]))
        };
        if let Some(head) = self.request.head {
            let slots = self.peek(self.record, offset_of!(Frame, slots), Width::U64);
            for slot in (1..plan.frame_size).filter(|&slot| plan.live_in(head as usize).has(slot as u16)) {
                self.path.slots[slot] = take(self, slots, slot * size_of::<Value>());
            }
            return;
        }
        for index in 0..self.entry.code().parameters.len() {
            self.path.slots[1 + index] = if index < REGISTER_ARGUMENTS {
                self.emit(Inst::new(Op::Argument(index as u8), Rep::Tagged, &[]))
            } else {
                let header = self.header();
                take(self, header, offset_of!(Header, arguments) + index * size_of::<Value>())
            };
        }
    }

    /// Builds the operations `first..=last` of the innermost frame. `entered` is a loop that has been set up already.
    fn walk(&mut self, first: usize, last: usize, entered: Option<usize>) {
        let plan = self.frame().plan;
        let mut index = first;
        while index <= last && !self.too_deep {
            if let Some(found) = plan.loop_at(index).filter(|_| entered != Some(index)) {
                self.build_loop(index, found.last as usize);
                index = found.last as usize + 1;
                continue;
            }
            self.arrive(index);
            if self.path.alive {
                self.operation(&plan.ops[index]);
            }
            index += 1;
        }
    }

    fn operation(&mut self, op: &'m plan::Op) {
        self.tolerant = op.seen().has(Seen::GENERIC);
        self.stress_point();
        let Activation { plan, index, .. } = *self.frame();
        // The innermost frame changes where a function starts, and where a call has come back.
        if self.request.exact_frames && (index == 0 || plan.ops[index - 1].site().is_some() || op.kind == OpKind::Catch)
        {
            self.publish_to_helper();
        }
        match op.kind {
            OpKind::Move => {
                let value = self.operand(op.c());
                self.set(op.a, value);
            }
            OpKind::LoadVar | OpKind::StoreVar | OpKind::UpdateVar => self.variable_operation(op),
            OpKind::Unary => self.unary(op),
            OpKind::Jump => self.goto(op.target(self.frame().index)),
            OpKind::JumpIf => self.truth(op, true),
            OpKind::IsType | OpKind::JumpType => self.type_test(op),
            OpKind::Compare | OpKind::JumpEq | OpKind::JumpLt | OpKind::JumpLe | OpKind::JumpGt | OpKind::JumpGe => {
                self.comparison(op);
            }
            OpKind::Switch => self.switch(op),
            OpKind::Next => self.next(op),
            OpKind::Catch => {
                let error = self.helper(Helper::Catch, &[], Rep::Tagged);
                let error = self.emit(error);
                self.set(op.a, error);
            }
            OpKind::Return => self.leave(op),
            OpKind::Index => self.index(op),
            OpKind::SetIndex => self.set_index(op),
            OpKind::UpdateIndex => self.update_index(op),
            OpKind::Member | OpKind::SetMember | OpKind::UpdateMember => self.member_operation(op),
            OpKind::Call => self.call_local(op),
            OpKind::CallOther => self.call_other(op),
            OpKind::CallClosure => self.call_closure(op),
            OpKind::Syscall | OpKind::NewArray => self.syscall(op),
            OpKind::Add if self.join_additions(op) => {}
            OpKind::Add
            | OpKind::Sub
            | OpKind::Mul
            | OpKind::Div
            | OpKind::Mod
            | OpKind::And
            | OpKind::Or
            | OpKind::Xor
            | OpKind::Shl
            | OpKind::Shr
            | OpKind::Reshape => self.binary(op),
        }
        debug_assert!(self.fallbacks.is_empty(), "{:?} left a path unfinished", op.kind);
    }

    fn leave(&mut self, op: &plan::Op) {
        let result = self.operand(op.c());
        if self.frames.len() == 1 {
            let result = self.tagged(result);
            return self.terminate(Terminator::Return(result));
        }
        let mut path = self.detach();
        let [.., caller, callee] = &mut self.frames[..] else { return };
        path.slots.truncate(callee.base);
        path.slots[caller.base + usize::from(caller.plan.ops[caller.index].a)] = result;
        callee.returned.push(path);
    }

    /// Now and then, an exit that is taken on some values of the fuel.
    fn stress_point(&mut self) {
        let Some(random) = &mut self.stress else { return };
        if random.below(8) == 0 {
            let mask = (1 << (1 + random.below(6))) - 1;
            let header = self.header();
            let fuel = Op::Peek { offset: offset_of!(Header, fuel) as i32, width: Width::U64 };
            let fuel = self.emit(Inst::new(fuel, Rep::Int, &[header]));
            let lucky = self.has_bits(fuel, mask);
            self.require(lucky, true, Reason::Stress);
        }
    }

    fn frame(&self) -> &Activation<'m> {
        &self.frames[self.frames.len() - 1]
    }

    fn frame_mut(&mut self) -> &mut Activation<'m> {
        let innermost = self.frames.len() - 1;
        &mut self.frames[innermost]
    }

    fn get(&self, slot: u16) -> Val {
        self.path.slots[self.frame().base + usize::from(slot)]
    }

    fn set(&mut self, slot: u16, value: Val) {
        let base = self.frame().base;
        if let Some(held) = self.path.slots.get_mut(base + usize::from(slot)) {
            *held = value;
        }
    }

    fn operand(&mut self, operand: Operand) -> Val {
        match operand {
            Operand::Slot(slot) => self.get(slot),
            Operand::Constant(value) => self.constant(value),
        }
    }

    /// The types to prepare for in `value`: those that it has had here, as far as it can still have them.
    fn likely(&self, value: Val, seen: TypeSet) -> TypeSet {
        let possible = self.types(value);
        if possible.meets(seen) { possible.and(seen) } else { possible }
    }
}
