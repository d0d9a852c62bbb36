//! The operations of a plan, and the feedback that the interpreter leaves in them.

use alloc::{boxed::Box, vec::Vec};
use core::cell::Cell;

use super::FrameSlot;
use crate::Value;
use crate::isa::{Operator, SwitchTable, TypeSet};
use crate::registry::Entry;

/// `a` is the slot written, `b` a slot read, `c` and `d` slots or constants read.
/// Branches go `x` operations on when their test equals their sense.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum OpKind {
    /// `a = c`.
    Move,
    /// `a` = variable `x`.
    LoadVar,
    /// Variable `x` = `c`.
    StoreVar,
    /// `a` = variable `x` `op=` `d`.
    UpdateVar,
    // `a = b op c`. Each has a fast path for its operator, and `Add` also serves `append` and `step`.
    Add,
    Sub,
    Mul,
    Div,
    Mod,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    /// An operator that [needs a sequence](Operator::needs_sequence).
    Reshape,
    /// `a = op b`.
    Unary,
    /// `a` = whether `b` has the relation to `c`.
    Compare,
    /// `a` = whether `b` is of the types in `k`.
    IsType,
    Jump,
    JumpIf,
    JumpType,
    // Branches on `b` and `c`.
    JumpEq,
    JumpLt,
    JumpLe,
    JumpGt,
    JumpGe,
    /// Through table `x` by `b`.
    Switch,
    /// `a = b[c++]`, or past the end a jump.
    Next,
    Catch,
    /// Returns `c`.
    Return,
    /// `a = b[c]`.
    Index,
    /// `b[c] = d` and a jump; but if `b` is a string, `a` = the changed string and no jump.
    SetIndex,
    /// `a = b[c] op= d`.
    UpdateIndex,
    /// `a` = member `x` of `b`.
    Member,
    /// Member `x` of `b` = `d`.
    SetMember,
    /// `a` = member `x` of `b` `op=` `d`.
    UpdateMember,
    // These have a `Site`.
    Call,
    CallOther,
    CallClosure,
    Syscall,
    NewArray,
}

impl OpKind {
    pub fn has_site(self) -> bool {
        self as u8 >= Self::Call as u8
    }

    pub fn is_binary(self) -> bool {
        (Self::Add as u8..=Self::Reshape as u8).contains(&(self as u8))
    }

    /// Whether `x` is a jump.
    pub fn branches(self) -> bool {
        (Self::Jump as u8..=Self::JumpGe as u8).contains(&(self as u8)) || matches!(self, Self::Next | Self::SetIndex)
    }

    pub fn falls_through(self) -> bool {
        !matches!(self, Self::Jump | Self::Switch | Self::Return)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Relation {
    Eq,
    Lt,
    Le,
    Gt,
    Ge,
}

impl Relation {
    pub const ALL: [Self; 5] = [Self::Eq, Self::Lt, Self::Le, Self::Gt, Self::Ge];

    #[inline(always)]
    pub fn holds<T: PartialOrd>(self, a: T, b: T) -> bool {
        match self {
            Self::Eq => a == b,
            Self::Lt => a < b,
            Self::Le => a <= b,
            Self::Gt => a > b,
            Self::Ge => a >= b,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Unary {
    Neg,
    Not,
    Complement,
    Sizeof,
    IntToFloat,
    FloatToInt,
    Sqrt,
}

impl Unary {
    pub const ALL: [Self; 7] =
        [Self::Neg, Self::Not, Self::Complement, Self::Sizeof, Self::IntToFloat, Self::FloatToInt, Self::Sqrt];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Slot(FrameSlot),
    Constant(Value),
}

impl Operand {
    /// A slot and a mask that give the operand as `frame[slot] ^ mask`, with no branch: slot 0 is nil.
    pub(super) fn encode(self) -> (FrameSlot, u32) {
        match self {
            Self::Slot(slot) => (slot, 0),
            Self::Constant(value) => (0, value.0 ^ Value::NIL.0),
        }
    }

    fn decode(slot: FrameSlot, mask: u32) -> Self {
        if slot == 0 { Self::Constant(Value(mask ^ Value::NIL.0)) } else { Self::Slot(slot) }
    }
}

/// What an operation has met: the types of `b`, `c`, `d` and of the value that it updated, and some marks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Seen(pub u64);

impl Seen {
    /// It ran; if it is a branch, it went on to the next operation.
    pub const RAN: u64 = 1 << 12;
    pub const JUMPED: u64 = 1 << 13;
    /// It left its usual path: a key was missing, a string was not simple, or a local call reached an override.
    pub const ODD: u64 = 1 << 14;
    /// Native code guessed wrong here in a way that the types do not show, so it must not guess again.
    pub const GENERIC: u64 = 1 << 15;
    /// A constant key was not where it was before.
    pub const MOVED: u64 = 1 << 28;
    /// Native code guessed wrong about what enters the loop that starts here.
    pub const MIXED_LOOP: u64 = 1 << 29;
    pub(crate) const SAMPLED: u64 = 1 << 30;

    /// A division had a negative operand. An update has this mark where it has its types.
    pub const NEGATIVE: u64 = 1 << 31;
    /// A mapping had no index.
    pub const SMALL_TABLE: u64 = 1 << 44;
    /// A mapping had an index, or was close to needing one.
    pub const LARGE_TABLE: u64 = 1 << 45;
    /// A store replaced a box that something else held too.
    pub const SHARED_BOX: u64 = 1 << 47;
    /// A key was not interned.
    pub const LOOSE_KEY: u64 = 1 << 46;

    #[inline(always)]
    pub(crate) const fn types(b: TypeSet, c: TypeSet) -> u64 {
        b.0 as u64 | (c.0 as u64) << 16
    }

    /// For a load or store, `updated` has just the tags of what was in the slot.
    #[inline(always)]
    pub(crate) const fn found(value: Value) -> u64 {
        1 << (32 + (value.0 & 7))
    }

    fn part(self, index: u32) -> TypeSet {
        TypeSet((self.0 >> (16 * index)) as u16).and(TypeSet::ANY)
    }

    pub fn b(self) -> TypeSet {
        self.part(0)
    }

    pub fn c(self) -> TypeSet {
        self.part(1)
    }

    pub fn updated(self) -> TypeSet {
        self.part(2)
    }

    pub fn d(self) -> TypeSet {
        self.part(3)
    }

    pub fn has(self, mark: u64) -> bool {
        self.0 & mark != 0
    }
}

#[repr(C)]
pub struct Op {
    pub kind: OpKind,
    pub(super) flags: u8,
    pub operator: Operator,
    /// Where a constant key was found; how many members an instance had; a hash of the body that a local call last
    /// reached; or the times a backward jump was taken.
    pub hint: Cell<u8>,
    pub a: FrameSlot,
    pub b: FrameSlot,
    pub(crate) c: FrameSlot,
    pub(crate) d: FrameSlot,
    pub x: u32,
    /// The masks of `c` and `d`, or the address of the site.
    pub(crate) masks: [u32; 2],
    pub(crate) seen: Cell<u64>,
}

impl Op {
    /// A backward jump is looked at once in this many times.
    pub(crate) const LOOP_SAMPLE: u8 = 32;
    pub(super) const SENSE: u8 = 0x10;
    pub(super) const B_DIES: u8 = 0x20;
    pub(super) const C_DIES: u8 = 0x40;
    pub(super) const RESULT_LIVES: u8 = 0x80;

    #[inline(always)]
    pub fn sense(&self) -> bool {
        self.flags & Self::SENSE != 0
    }

    /// Nothing reads `b`'s value again, so it may be changed in place.
    #[inline(always)]
    pub fn b_dies(&self) -> bool {
        self.flags & Self::B_DIES != 0
    }

    #[inline(always)]
    pub(crate) fn c_dies(&self) -> bool {
        self.flags & Self::C_DIES != 0
    }

    #[inline(always)]
    pub fn result_lives(&self) -> bool {
        self.flags & Self::RESULT_LIVES != 0
    }

    #[inline(always)]
    pub fn relation(&self) -> Relation {
        Relation::ALL[usize::from(self.flags & 7).min(Relation::ALL.len() - 1)]
    }

    #[inline(always)]
    pub fn unary(&self) -> Unary {
        Unary::ALL[usize::from(self.flags & 7).min(Unary::ALL.len() - 1)]
    }

    /// What `IsType` and `JumpType` test for.
    #[inline(always)]
    pub fn types(&self) -> TypeSet {
        TypeSet(self.masks[1] as u16)
    }

    pub fn c(&self) -> Operand {
        Operand::decode(self.c, self.masks[0])
    }

    pub fn d(&self) -> Operand {
        Operand::decode(self.d, self.masks[1])
    }

    /// Where the branch at `index` goes.
    pub fn target(&self, index: usize) -> usize {
        index.wrapping_add_signed(self.x as i32 as isize)
    }

    pub fn site(&self) -> Option<&Site> {
        // SAFETY: the kind was just checked.
        self.kind.has_site().then(|| unsafe { self.site_unchecked() })
    }

    /// # Safety
    /// The operation's kind must have a site.
    #[inline(always)]
    pub(crate) unsafe fn site_unchecked(&self) -> &Site {
        let address = u64::from(self.masks[0]) | u64::from(self.masks[1]) << 32;
        // SAFETY: `Drafts::finish` stored the address of a site that the same plan owns.
        unsafe { &*core::ptr::with_exposed_provenance(address as usize) }
    }

    /// Has a backward jump looked at the next time that it is taken.
    pub fn sample_next(&self) {
        self.hint.set(Self::LOOP_SAMPLE - 1);
    }

    /// Whether a backward jump has been taken more than once.
    pub fn repeats(&self) -> bool {
        self.hint.get() > 1 || self.seen().has(Seen::SAMPLED)
    }

    pub fn seen(&self) -> Seen {
        Seen(self.seen.get())
    }

    #[inline(always)]
    pub fn mark(&self, bits: u64) {
        self.seen.set(self.seen.get() | bits);
    }
}

/// An argument of a call or syscall.
#[derive(Clone, Copy)]
pub struct Arg {
    pub(crate) slot: FrameSlot,
    /// Nothing reads the slot again, so its value can move.
    pub(crate) dies: bool,
    pub(crate) mask: u32,
}

impl Arg {
    /// Its slot, if nothing reads that again.
    pub fn dying_slot(self) -> Option<FrameSlot> {
        self.dies.then_some(self.slot)
    }

    pub fn operand(self) -> Operand {
        Operand::decode(self.slot, self.mask)
    }
}

/// A function that a site has called.
#[derive(Clone, Copy)]
pub struct Target {
    /// 0 while unused.
    pub blueprint_id: u32,
    pub count: u16,
    /// How many arguments the closure had bound.
    pub bound: u16,
    /// Valid while the blueprint is registered. Null if it lacks the function.
    pub entry: *const Entry,
}

/// A call or a syscall.
pub struct Site {
    pub args: Box<[Arg]>,
    /// The one argument is an array of the real ones.
    pub spread: bool,
    pub count: Cell<u32>,
    /// The first few that it called. For `CallOther` with a constant name, they are also its inline cache.
    pub targets: [Cell<Target>; 4],
    /// It has called more than those.
    pub megamorphic: Cell<bool>,
    /// The object that a constant string target names, pinned; or nil.
    pub named: Cell<Value>,
}

impl Site {
    pub(super) fn new(args: Box<[Arg]>, spread: bool) -> Self {
        let unused = Target { blueprint_id: 0, count: 0, bound: 0, entry: core::ptr::null() };
        let (count, megamorphic) = (Cell::new(0), Cell::new(false));
        Self { args, spread, count, targets: [unused; 4].map(Cell::new), megamorphic, named: Cell::new(Value::NIL) }
    }

    /// Counts a call to the first target that `matches`, and gives its entry.
    #[inline(always)]
    pub(crate) fn hit(&self, matches: impl Fn(&Target) -> bool) -> Option<*const Entry> {
        let cell = self.targets.iter().find(|cell| matches(&cell.get()))?;
        let target = cell.get();
        cell.set(Target { count: target.count.saturating_add(1), ..target });
        Some(target.entry)
    }

    /// Counts a call of a closure over `entry`.
    #[inline(always)]
    pub(crate) fn note(&self, entry: &Entry, bound: usize) {
        let (blueprint_id, bound) = (entry.blueprint_id, bound as u16);
        let same = |target: &Target| {
            core::ptr::eq(target.entry, entry) && (target.blueprint_id, target.bound) == (blueprint_id, bound)
        };
        if self.hit(same).is_none() {
            self.record(blueprint_id, entry, bound);
        }
    }

    pub(crate) fn record(&self, blueprint_id: u32, entry: *const Entry, bound: u16) {
        match self.targets.iter().find(|cell| cell.get().blueprint_id == 0) {
            Some(unused) => unused.set(Target { blueprint_id, count: 1, bound, entry }),
            None => self.megamorphic.set(true),
        }
    }
}

/// A place that a switch goes to.
pub struct Arm {
    /// An operation index.
    pub target: u32,
    pub taken: Cell<bool>,
}

/// A switch table whose cases name arms.
pub struct Switch {
    /// Inclusive ranges, ascending, with their arms. For a string switch, the ledger indexes of the interned strings, and 0 for 0.
    pub cases: Vec<(i64, i64, u32)>,
    pub strings: bool,
    pub default: u32,
    pub arms: Vec<Arm>,
}

impl Switch {
    /// The targets of the arms are still bytecode positions.
    pub(super) fn new(table: &SwitchTable, strings: &[Value]) -> Self {
        let mut targets: Vec<u32> = table.targets().collect();
        targets.sort_unstable();
        targets.dedup();
        let arm = |target| targets.partition_point(|&each| each < target) as u32;
        let mut cases: Vec<_> = table.ranges.iter().map(|case| (case.0, case.1, arm(case.2))).collect();
        if !strings.is_empty() {
            let key = |key: Value, arm| (key.index().into(), key.index().into(), arm);
            cases =
                cases.iter().filter(|case| case.0 <= 0 && 0 <= case.1).map(|case| key(Value::ZERO, case.2)).collect();
            cases.extend(strings.iter().zip(&table.strings).map(|(&string, case)| key(string, arm(case.1))));
            cases.sort_by_key(|case| case.0);
            cases.dedup_by_key(|case| case.0);
        }
        let default = arm(table.default);
        let arms = targets.into_iter().map(|target| Arm { target, taken: Cell::new(false) }).collect();
        Self { cases, strings: !strings.is_empty(), default, arms }
    }

    #[inline]
    pub(crate) fn arm(&self, key: i64) -> &Arm {
        let case = self.cases.get(self.cases.partition_point(|case| case.1 < key)).filter(|case| case.0 <= key);
        &self.arms[case.map_or(self.default, |case| case.2) as usize]
    }
}
