//! Every LPC value: the ledger, the Data Arena, the Master Object Index and the State Arena.
//!
//! Code outside the core never counts. What it makes with a `new_*` function is *temporary*: the heap holds it until
//! the running syscall returns, or until [`Heap::release_to`]. What it reads from a container or variable is valid
//! until that is changed; [`Heap::keep`] makes such a value a temporary too, and [`Heap::pin`] holds one for longer.
//! Inside the core, `make_*` gives a value that the caller owns.

mod arena;
mod array;
mod audit;
mod boxes;
mod builders;
mod chunk;
pub(crate) mod closure;
mod cycles;
mod graphemes;
mod intern;
pub(crate) mod layout;
mod ledger;
pub(crate) mod mapping;
mod objects;
mod promise;
mod space;
mod spelling;
mod splicing;
mod string;
mod view;

use alloc::{boxed::Box, vec::Vec};
use core::cell::{Cell, RefCell};
use core::ptr::NonNull;

use foldhash::fast::RandomState;
use hashbrown::{HashMap, HashTable};

pub use arena::{EXACT_CLASSES, class_units, size_class};
pub use builders::{ArrayBuilder, StringBuilder};
pub use closure::ClosureView;
pub use graphemes::first_grapheme;
pub use mapping::MappingView;
pub use string::Text;
pub use view::View;

use crate::{Error, Limits, Result, Value};
use arena::Extents;
use graphemes::Positions;
use layout::{Layout, Memory, Node};
use objects::Objects;
use spelling::Spellings;

pub struct Heap {
    base: NonNull<u8>,
    /// Temporaries, oldest first. Each is owned.
    temporaries: RefCell<Vec<Value>>,
    objects: Objects,
    /// The ledger index that no node has had yet.
    node_top: Cell<u32>,
    space: space::Space,
    extents: RefCell<Extents>,
    /// A box was made past the memory limit.
    pub(crate) exhausted: Cell<bool>,
    /// A reference to an object's variable may exist.
    refers_to_variables: Cell<bool>,
    /// The memory in use above which the cycle collector takes a step.
    next_collection: Cell<usize>,
    round: Option<cycles::Round>,
    /// What the fuel was when it was taken away to bring on a collection.
    fuel_before_collection: Cell<Option<i64>>,
    /// Interned values with their hashes. The table holds no count.
    interned: RefCell<HashTable<(Value, u32)>>,
    hasher: RandomState,
    spellings: Spellings,
    /// The offset from the base that no block reaches past.
    data_end: usize,
    /// Makes the index positions of mapping keys hard to predict.
    pub(crate) seed: u32,
    positions: RefCell<[Positions; 4]>,
    pins: RefCell<HashMap<Value, u32>>,
    /// Guarded promises that nothing else can reach. Each is owned.
    pub(crate) orphans: RefCell<Vec<Value>>,
    empty_string: Value,
    empty_array: Value,
    /// What a box becomes when not even the slack has room, just before the evaluation fails.
    last_resort: Value,

    limits: Limits,
    pub(crate) layout: Layout,
    memory: Box<dyn Memory>,
}

// SAFETY: the pointers lead only into the region that `memory` owns, which is `Send`.
unsafe impl Send for Heap {}

/// A point to which temporaries can be released.
#[derive(Clone, Copy)]
pub struct Mark(usize);

impl Heap {
    pub(crate) fn new(limits: Limits, mut memory: Box<dyn Memory>) -> Result<Self> {
        use core::hash::BuildHasher;

        let (layout, region) = (Layout::new(&limits), memory.region());
        if region.len() < layout.total() {
            return Err(Error::fatal("The machine's memory is smaller than its limits need.\n"));
        }
        // SAFETY: the region was just found to be large enough.
        let base = unsafe { region.cast::<u8>().add(layout.below_base()) };
        let hasher = RandomState::default();
        let mut heap = Self {
            base,
            temporaries: RefCell::default(),
            objects: Objects::new(base, &layout),
            node_top: Cell::new((layout.objects / size_of::<Node>()) as u32),
            space: Default::default(),
            extents: RefCell::new(Extents::starting_at((layout.ledger / 8) as u32)),
            exhausted: Cell::new(false),
            refers_to_variables: Cell::new(false),
            next_collection: Cell::new(cycles::FIRST_ROUND.min(limits.memory / 2)),
            round: None,
            fuel_before_collection: Cell::new(None),
            interned: RefCell::default(),
            seed: hasher.hash_one(0) as u32,
            spellings: Spellings::new([hasher.hash_one(1), hasher.hash_one(2)]),
            data_end: layout.ledger + layout.data - chunk::OVERRUN,
            hasher,
            positions: RefCell::default(),
            pins: RefCell::default(),
            orphans: RefCell::default(),
            empty_string: Value::NIL,
            empty_array: Value::NIL,
            last_resort: Value::NIL,

            limits: limits.within_memory(),
            layout,
            memory,
        };
        // SAFETY: the header lies in the region.
        unsafe { ((*heap.header()).absent, (*heap.header()).characters) = (Value::NIL, [Value::NIL; 128]) };
        heap.reserve_invalid_oid();
        heap.empty_string = heap.adopt(heap.make_empty_string()?);
        heap.empty_array = heap.adopt(heap.make_empty_array()?);
        heap.last_resort = heap.adopt(heap.make_float(f64::NAN));
        Ok(heap)
    }

    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    /// Takes the limits on the size of one value from `limits`. Values that are larger already stay.
    pub fn set_size_limits(&mut self, Limits { string_bytes, buffer_bytes, elements, keys, .. }: Limits) {
        self.limits = Limits { string_bytes, buffer_bytes, elements, keys, ..self.limits }.within_memory();
    }

    /// How many variables, elements, frames and temporaries hold a value. A live object holds itself once.
    pub fn holders(&self, value: Value) -> u32 {
        if value.is_counted() { self.node(value).count } else { 0 }
    }

    #[inline(always)]
    pub(crate) fn base(&self) -> *mut u8 {
        self.base.as_ptr()
    }

    /// Makes an owned value a temporary.
    #[inline(always)]
    pub(crate) fn temporary(&self, owned: Value) -> Value {
        if owned.is_counted() {
            self.temporaries.borrow_mut().push(owned);
        }
        owned
    }

    /// Holds `value` as a temporary, whatever happens to the place it was read from.
    #[inline]
    pub fn keep(&self, value: Value) -> Value {
        self.temporary(self.retain(value))
    }

    #[inline(always)]
    pub fn mark(&self) -> Mark {
        Mark(self.temporaries.borrow().len())
    }

    /// Lets go of the temporaries made since `mark`. A loop that makes many should call this as it goes.
    #[inline(always)]
    pub fn release_to(&mut self, mark: Mark) {
        while let Some(value) = self.pop_temporary(mark) {
            self.release(value);
        }
    }

    #[inline(always)]
    fn pop_temporary(&mut self, mark: Mark) -> Option<Value> {
        let temporaries = self.temporaries.get_mut();
        if temporaries.len() > mark.0 { temporaries.pop() } else { None }
    }

    /// Lets go of the temporaries made since `mark`, and gives `result` as an owned value.
    #[inline(always)]
    pub(crate) fn escape(&mut self, mark: Mark, result: Value) -> Value {
        let temporaries = self.temporaries.get_mut();
        if temporaries.len() > mark.0 && temporaries.last() == Some(&result) {
            temporaries.pop();
        } else {
            self.retain(result);
        }
        self.release_to(mark);
        result
    }

    /// Holds `value` until it is unpinned as often as it was pinned.
    pub fn pin(&self, value: Value) -> Value {
        self.adopt(self.retain(value))
    }

    /// Makes an owned value a pinned one.
    pub(crate) fn adopt(&self, owned: Value) -> Value {
        if owned.is_counted() {
            *self.pins.borrow_mut().entry(owned).or_default() += 1;
        }
        owned
    }

    pub fn unpin(&mut self, value: Value) {
        if let hashbrown::hash_map::Entry::Occupied(mut pins) = self.pins.get_mut().entry(value) {
            *pins.get_mut() -= 1;
            if *pins.get() == 0 {
                pins.remove();
            }
            self.release(value);
        }
    }

    /// Stores an owned value in a slot that owns its content.
    ///
    /// # Safety
    /// `slot` must be a register, a variable or an element of a live container.
    #[inline(always)]
    pub(crate) unsafe fn replace(&mut self, slot: *mut Value, owned: Value) {
        // SAFETY: the caller vouches for the slot.
        self.release(unsafe { slot.replace(owned) });
    }
}
