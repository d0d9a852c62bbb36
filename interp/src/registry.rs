//! The Blueprint Registry.
//!
//! A VTable is flat, but its entries share function bodies: heat, feedback and native code belong to the body, so a
//! function that a thousand blueprints inherit gets hot once. Ids are never reused.

use alloc::{boxed::Box, string::String, sync::Arc, vec::Vec};
use core::cell::{Cell, OnceCell, RefCell};
use core::ptr::NonNull;

use hashbrown::HashMap;

use crate::heap::layout::{Header, Kind};
use crate::isa::{Access, Assembly, Code, Constant, VerifyError, name_hash, verify};
use crate::machine::Forwarding;
use crate::native::{Native, interpret};
use crate::plan::Plan;
use crate::{Heap, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BlueprintId(pub u32);

/// A function body in one machine.
#[repr(C)]
pub struct Body {
    /// The entry slot that native callers call through: compiled code, or the way into the interpreter.
    pub(crate) native: Cell<Native>,
    /// The argument count with which it can be called directly; none, if it collects arguments.
    pub arity: u32,
    /// Counts down at calls and back edges. At zero the tier is told.
    pub heat: Cell<i32>,
    /// Calls in the interpreter.
    pub calls: Cell<u32>,
    pub(crate) compiled: Cell<bool>,
    /// Compiled code for entering the loops with these heads.
    pub(crate) loops: RefCell<Vec<(u32, Native)>>,
    pub(crate) plan: OnceCell<Plan>,
    pub(crate) header: *mut Header,
    pub hash: u32,
    /// The VTable slots that it calls into, counted from its base.
    slots: u32,
    /// The VTable entries that name it.
    users: Cell<u32>,
    pub code: Arc<Code>,
}

impl Body {
    /// Its plan, once it has been called.
    pub fn plan(&self) -> Option<&Plan> {
        self.plan.get()
    }

    #[inline(always)]
    pub(crate) fn plan_or_make(&self, heap: &mut Heap) -> crate::Result<&Plan> {
        self.plan().map_or_else(|| Plan::new(&self.code, heap).map(|plan| self.plan.get_or_init(|| plan)), Ok)
    }

    /// Roughly its bytes, with those of its code and of the plan that it may get.
    fn weight(&self) -> isize {
        let texts =
            self.code.constants.iter().map(|each| if let Constant::String(text) = each { text.len() } else { 0 });
        (512 + 32 * (self.code.words.len() + self.code.constants.len()) + texts.sum::<usize>()) as isize
    }

    /// Whether more than one VTable entry names it.
    pub fn is_shared(&self) -> bool {
        self.users.get() > 1
    }
}

/// A VTable entry.
#[repr(C)]
pub struct Entry {
    pub(crate) body: NonNull<Body>,
    /// The distance in bytes from this entry to the slot that its body calls slot 0.
    pub view: i32,
    pub var_base: u16,
    pub access: Access,
    pub blueprint_id: u32,
    pub slot: u16,
}

impl Entry {
    #[inline(always)]
    pub fn body(&self) -> &Body {
        // SAFETY: the registry drops a body only with the last entry that names it.
        unsafe { self.body.as_ref() }
    }

    pub fn code(&self) -> &Code {
        &self.body().code
    }

    /// The position in the VTable of what its body calls `slot`.
    pub fn absolute_slot(&self, slot: u32) -> usize {
        (i64::from(self.slot) + i64::from(self.view) / size_of::<Self>() as i64 + i64::from(slot)) as usize
    }
}

/// An immutable, verified blueprint.
pub struct Blueprint {
    pub id: BlueprintId,
    pub name: String,
    pub var_count: u16,
    pub vtable: Box<[Entry]>,
    /// The slots of the named functions, in a hash table with linear probing and at least one [`VACANT`].
    names: Box<[u16]>,
    /// A ledger node that counts what needs this blueprint: objects, closures, waiting frames and native code.
    pub anchor: Value,
}

impl Blueprint {
    /// Roughly its bytes, with what the host knows of its variables.
    fn weight(&self) -> isize {
        (1024 + size_of_val(&*self.vtable) + size_of_val(&*self.names) + 32 * usize::from(self.var_count)) as isize
    }

    /// The function of this name. Names that share a hash are told apart by their text.
    pub fn function(&self, name: &str) -> Option<&Entry> {
        self.vtable.get(usize::from(self.names[probe(&self.names, &self.vtable, name_hash(name), name)]))
    }
}

/// No VTable is long enough to have this slot.
const VACANT: u16 = u16::MAX;

/// The position in `names` that holds this name, or would.
fn probe(names: &[u16], vtable: &[Entry], hash: u32, name: &str) -> usize {
    let mut position = ((u64::from(hash.wrapping_mul(0x9e37_79b9)) * names.len() as u64) >> 32) as usize;
    while let Some(entry) = vtable.get(usize::from(names[position]))
        && (entry.body().hash != hash || &*entry.code().name != name)
    {
        position = if position + 1 == names.len() { 0 } else { position + 1 };
    }
    position
}

#[derive(Default)]
pub(crate) struct Registry {
    /// By id, from 1.
    blueprints: Vec<Option<Box<Blueprint>>>,
    by_name: HashMap<String, BlueprintId>,
    /// By the address of their code.
    bodies: HashMap<usize, Box<Body>>,
    /// Those that have lost their names, and go once nothing needs them.
    pub unregistered: Vec<BlueprintId>,
    pub forwardings: HashMap<BlueprintId, Forwarding>,
}

impl Registry {
    #[inline]
    pub fn get(&self, id: u32) -> Option<&Blueprint> {
        self.blueprints.get((id as usize).wrapping_sub(1))?.as_deref()
    }

    pub fn next_id(&self) -> BlueprintId {
        BlueprintId(self.blueprints.len() as u32 + 1)
    }

    pub fn named(&self, name: &str) -> Option<BlueprintId> {
        self.by_name.get(name).copied()
    }

    pub fn bodies(&self) -> impl Iterator<Item = &Body> {
        self.bodies.values().map(|body| &**body)
    }

    pub fn register(
        &mut self,
        heap: &Heap,
        assembly: Assembly,
        syscalls: usize,
        heat: i32,
    ) -> Result<BlueprintId, VerifyError> {
        let Assembly { name, var_count, vtable } = assembly;
        let id = self.next_id();
        let mut new_bodies = HashMap::new();
        let mut entries = Vec::with_capacity(vtable.len());
        for (slot, function) in vtable.iter().enumerate() {
            let address = Arc::as_ptr(&function.code).addr();
            let body = match self.bodies.get(&address) {
                Some(body) => body,
                None if let Some(body) = new_bodies.get(&address) => body,
                None => {
                    let body = new_body(heap, function.code.clone(), verify(&function.code, syscalls)?, heat);
                    &*new_bodies.entry(address).or_insert(body)
                }
            };
            if usize::from(function.slot_base) + body.slots as usize > vtable.len() || vtable.len() > VACANT.into() {
                let reason = "a call is outside the VTable, or that has more than 65,535 entries";
                return Err(VerifyError { function: function.code.name.as_ref().into(), pc: 0, reason });
            }
            let view = (i32::from(function.slot_base) - slot as i32) * size_of::<Entry>() as i32;
            let (body, var_base, access) = (NonNull::from(&**body), function.var_base, function.access);
            entries.push(Entry { body, view, var_base, access, blueprint_id: id.0, slot: slot as u16 });
        }
        heap.count_outside(new_bodies.values().map(|body| body.weight()).sum());
        self.bodies.extend(new_bodies);

        let mut names = alloc::vec![VACANT; vtable.iter().filter(|function| function.named).count() * 3 / 2 + 1];
        for (entry, function) in entries.iter().zip(&vtable) {
            let body = entry.body();
            body.users.set(body.users.get() + 1);
            if function.named {
                let position = probe(&names, &entries, body.hash, &body.code.name);
                names[position] = entry.slot;
            }
        }
        let vtable = entries.into();
        let anchor = heap.adopt(heap.make_box(Kind::Int, id.0.into()));
        self.unregistered.extend(self.by_name.insert(name.clone(), id));
        let blueprint = Blueprint { id, name, var_count, vtable, names: names.into(), anchor };
        heap.count_outside(blueprint.weight());
        self.blueprints.push(Some(Box::new(blueprint)));
        Ok(id)
    }

    /// Adds a blueprint without names, whose entries are those of `original` at one variable base.
    pub fn duplicate(&mut self, heap: &Heap, original: BlueprintId, var_base: u16) -> Option<BlueprintId> {
        let (original, id) = (self.get(original.0)?, BlueprintId(self.blueprints.len() as u32 + 1));
        let vtable = original.vtable.iter().map(|entry| {
            entry.body().users.update(|users| users + 1);
            Entry { var_base, blueprint_id: id.0, ..*entry }
        });
        let (name, vtable, names) = (original.name.clone(), vtable.collect(), [VACANT].into());
        let anchor = heap.adopt(heap.make_box(Kind::Int, id.0.into()));
        let blueprint = Blueprint { id, name, var_count: 0, vtable, names, anchor };
        heap.count_outside(blueprint.weight());
        self.blueprints.push(Some(Box::new(blueprint)));
        self.unregistered.push(id);
        Some(id)
    }

    pub fn unregister(&mut self, id: BlueprintId) {
        if let Some(Some(blueprint)) = self.blueprints.get((id.0 as usize).wrapping_sub(1))
            && self.by_name.get(&blueprint.name) == Some(&id)
        {
            self.by_name.remove(&blueprint.name);
            self.unregistered.push(id);
        }
    }

    /// Drops the unregistered blueprints that nothing needs. `running` are the blueprint ids of all frames.
    pub fn collect(&mut self, heap: &mut Heap, running: &[u32]) {
        self.unregistered.retain(|id| {
            let unneeded =
                |blueprint: &mut Box<Blueprint>| heap.node(blueprint.anchor).count == 1 && !running.contains(&id.0);
            let Some(blueprint) = self.blueprints[id.0 as usize - 1].take_if(unneeded) else { return true };
            heap.unpin(blueprint.anchor);
            let bridge = self.forwardings.remove(id).and_then(|forwarding| forwarding.bridge());
            if let Some(bridge) = bridge.and_then(|id| self.blueprints[id.0 as usize - 1].as_ref()) {
                heap.unpin(bridge.anchor);
            }
            heap.count_outside(-blueprint.weight());
            for entry in &blueprint.vtable {
                let body = entry.body();
                if body.users.replace(body.users.get() - 1) == 1 {
                    body.plan().inspect(|plan| plan.discard(heap));
                    heap.count_outside(-body.weight());
                    self.bodies.remove(&Arc::as_ptr(&body.code).addr());
                }
            }
            false
        });
    }
}

fn new_body(heap: &Heap, code: Arc<Code>, slots: u32, heat: i32) -> Box<Body> {
    Box::new(Body {
        native: Cell::new(interpret),
        arity: if code.collects { u32::MAX } else { code.parameters.len() as u32 },
        heat: Cell::new(heat),
        calls: Cell::new(0),
        compiled: Cell::new(false),
        loops: RefCell::default(),
        plan: OnceCell::new(),
        header: heap.header(),
        hash: name_hash(&code.name),
        slots,
        users: Cell::new(0),
        code,
    })
}
