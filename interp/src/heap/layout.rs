//! Where everything lies in the one region that a machine is given. Native code has these offsets built in.
//!
//! ```text
//! | Shadow Stack | frames | State Arena | MOI | header | ledger | Data Arena |
//!                                                      ^ base
//! ```
//!
//! Nothing moves, and only the pages that are touched become resident. A handle's node is at `base + 2 * (v & INDEX)`,
//! and a payload at `base + 4 * node.data`. The first ledger nodes belong to the OIDs, so every handle is counted alike.

use core::ptr::NonNull;

use super::arena::SMALL_CLASSES;
use crate::isa::TypeSet;
use crate::{Limits, Machine, Tag, Value, machine::Frame, registry::Entry};

/// The memory that a host lends to a machine.
///
/// # Safety
/// `region` must give zeroed, writable, page-aligned memory that nothing else uses, and that stays in place until
/// the value is dropped.
pub unsafe trait Memory: Send {
    fn region(&mut self) -> NonNull<[u8]>;

    /// May give the whole pages among these bytes of the region back to the system. They must stay usable.
    ///
    /// # Safety
    /// Nothing may depend on what the bytes hold.
    unsafe fn discard(&self, _bytes: core::ops::Range<usize>) {}
}

/// What a ledger node holds. Each kind of box has a bit of its own, so that one test tells it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Kind {
    Free = 0,
    Int = 1,
    Float = 2,
    Buffer = 4,
    Reference = 8,
    Object = 3,
    String = 5,
    Array = 6,
    Class = 7,
    Mapping = 9,
    Closure = 10,
}

/// The tag of a handle and the type of its value, by [`Kind`].
const KINDS: [(Tag, TypeSet); 16] = {
    let mut kinds = [(Tag::Box, TypeSet::REFERENCE); 16];
    kinds[Kind::Int as usize] = (Tag::Box, TypeSet::WIDE_INT);
    kinds[Kind::Float as usize] = (Tag::Box, TypeSet::FLOAT);
    kinds[Kind::Buffer as usize] = (Tag::Box, TypeSet::BUFFER);
    kinds[Kind::Object as usize] = (Tag::Object, TypeSet::OBJECT);
    kinds[Kind::String as usize] = (Tag::String, TypeSet::STRING);
    kinds[Kind::Array as usize] = (Tag::Array, TypeSet::ARRAY);
    kinds[Kind::Class as usize] = (Tag::Array, TypeSet::CLASS);
    kinds[Kind::Mapping as usize] = (Tag::Mapping, TypeSet::MAPPING);
    kinds[Kind::Closure as usize] = (Tag::Closure, TypeSet::CLOSURE);
    kinds
};

/// A node of the Global Handle Ledger. A wide int or float lies over `len` and `data`.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub struct Node {
    pub count: u32,
    /// A [`Kind`] in the low four bits, and flags.
    pub state: u8,
    /// The payload's size class.
    pub class: u8,
    /// Of a class instance, whose `len` is 0: one bounds check also tells it from an array, which has none. In a
    /// string, how many bytes after `data` its text starts.
    pub members: u16,
    pub len: u32,
    /// The payload, in words of 4 bytes from the base. In a free node, the next free one.
    pub data: u32,
}

impl Node {
    pub const KIND: u8 = 0x0f;
    /// The one node with this content that mappings use as a key. It must never change.
    pub const INTERNED: u8 = 0x10;
    /// A string of ASCII without CR, in which each byte is a character.
    pub const SIMPLE: u8 = 0x20;
    /// A string whose character positions may be cached.
    pub const INDEXED: u8 = 0x40;
    /// A string that holds its interned twin in the last word of its block. It must never change either.
    pub const TWINNED: u8 = 0x80;

    #[inline(always)]
    pub fn is(self, kind: Kind) -> bool {
        self.state & Self::KIND == kind as u8
    }

    /// The first eight bytes of a node of this kind that has one holder and no flags.
    pub const fn sole(kind: Kind) -> u64 {
        1 | (kind as u64) << 32
    }

    #[inline(always)]
    pub(super) fn tag(&self) -> Tag {
        KINDS[usize::from(self.state & Self::KIND)].0
    }

    #[inline(always)]
    pub(super) fn value_type(&self) -> TypeSet {
        KINDS[usize::from(self.state & Self::KIND)].1
    }
}

/// A node of the Master Object Index.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct ObjectNode {
    pub blueprint_id: u32,
    pub state_offset: u32,
    pub var_count: u32,
    pub flags: u32,
}

impl ObjectNode {
    pub const MASTER: u32 = 0x1;
    pub const CLONE: u32 = 0x2;
    pub const DESTRUCTED: u32 = 0x4;
    /// Calls to it must ask the host where to go.
    pub const SHADOWED: u32 = 0x8;
    /// The next call from outside it clears this.
    pub const WATCHED: u32 = 0x10;
    /// A `CALL_OTHER` to an object with any of these is left to the machine.
    pub const UNUSUAL: u32 = Self::DESTRUCTED | Self::SHADOWED | Self::WATCHED;
}

/// A line of the global cache of `CALL_OTHER` look-ups.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct CallLine {
    /// The blueprint id, and above it the interned name.
    pub key: u64,
    /// Null where the blueprint has no such function.
    pub entry: *const Entry,
}

impl CallLine {
    pub const COUNT: usize = 1 << 14;

    pub const MULTIPLIER: u32 = 0x9e37_79b1;
    pub const SHIFT: u32 = u32::BITS - Self::COUNT.ilog2();

    /// What a name adds to the blueprint id to give the line's index.
    pub const fn offset(name: Value) -> u32 {
        name.0.wrapping_mul(Self::MULTIPLIER) >> Self::SHIFT
    }
}

/// The machine state that native code reads and writes.
#[repr(C)]
pub struct Header {
    pub calls: [CallLine; CallLine::COUNT],
    /// Arguments of a native call beyond those in registers.
    pub arguments: [Value; 256],
    /// The string of each ASCII character, pinned; or nil until it is first used.
    pub characters: [Value; 128],
    /// The first free block of each small size class; 0 for none.
    pub free_blocks: [u32; SMALL_CLASSES],
    /// The first free node, as an untagged handle; 0 for none.
    pub free_node: u32,
    /// Always nil: the slot of a key that a mapping does not have.
    pub absent: Value,
    /// Counts down at calls and back edges. Below zero, the host is polled.
    pub fuel: i64,
    /// The innermost frame.
    pub frame: *mut Frame,
    pub machine: *mut Machine,
    /// Native code does not run with the stack pointer below this.
    pub stack_floor: usize,
    /// Where a helper that preserves all registers leaves its result.
    pub result: u64,
}

/// The sizes of a region's parts, in bytes.
#[derive(Clone, Copy)]
pub(crate) struct Layout {
    pub stack: usize,
    pub frames: usize,
    pub state: usize,
    pub objects: usize,
    pub header: usize,
    pub ledger: usize,
    pub data: usize,
}

impl Layout {
    /// Room above the Shadow Stack's limit for the frames of a side exit, which cannot fail.
    pub const STACK_SLACK: usize = 1 << 18;
    /// Frames above the depth limit, for the host's error handlers.
    pub const SPARE_FRAMES: usize = 128;
    /// Room above the memory limit for boxes, whose allocation cannot fail.
    pub const LEDGER_SLACK: usize = 1 << 20;
    /// What each object counts against the memory limit for what its host knows of it.
    pub const HOST_RECORD: usize = 96;

    pub fn new(limits: &Limits) -> Self {
        // The start of each part is its hottest. Were they all page-aligned, they would evict each other from one cache set.
        let pages = |bytes: usize| bytes.next_multiple_of(4096) + 7 * 64;
        let memory = limits.memory.clamp(1 << 16, 8 << 30);
        let depth = limits.call_depth.min(1 << 20) as usize + Self::SPARE_FRAMES;
        let objects = (limits.objects as usize).clamp(2, 1 << 24).min(memory / Self::HOST_RECORD) * size_of::<Node>();
        Self {
            stack: pages(depth * 512 + (1 << 20) + Self::STACK_SLACK),
            frames: pages((depth + 2) * size_of::<Frame>()),
            state: pages((memory / 2).min(1 << 30)),
            objects: pages(objects),
            header: pages(size_of::<Header>()),
            // Together these stay below 2^28 nodes.
            ledger: pages(objects) + pages(memory.min(7 << 29)) + Self::LEDGER_SLACK,
            data: pages(memory),
        }
    }

    pub fn below_base(&self) -> usize {
        self.stack + self.frames + self.state + self.objects + self.header
    }

    pub fn total(&self) -> usize {
        self.below_base() + self.ledger + self.data
    }
}

impl Limits {
    /// The size of the [`Memory`] that a machine with these limits needs.
    pub fn region_bytes(&self) -> usize {
        Layout::new(self).total()
    }
}
