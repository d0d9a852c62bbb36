//! Checks the ledger's invariant by counting every holder again. Tests and fuzzers run it.

use alloc::{format, string::String, vec::Vec};

use hashbrown::HashMap;

use super::Heap;
use super::layout::Kind;
use crate::{Oid, Tag, Value};

impl Heap {
    /// The handle of each node that is in use.
    pub(super) fn handles(&self) -> impl Iterator<Item = Value> {
        (0..self.oid_top()).chain(self.first_node()..self.node_top.get()).filter_map(|index| self.handle_at(index))
    }

    /// The handle of the node at a ledger index, if it is in use.
    #[inline(always)]
    pub(super) fn handle_at(&self, index: u32) -> Option<Value> {
        let node = self.node(Value::handle(index, Tag::Box));
        let handle = Value::handle(index, node.tag());
        (!node.is(Kind::Free)).then(|| if node.is(Kind::Float) { handle.for_float() } else { handle })
    }

    /// How many variables of objects, and how many slots of containers, hold `value`. It walks the whole ledger.
    pub fn lasting_holders(&self, value: Value) -> [usize; 2] {
        self.handles().fold([0, 0], |[variables, slots], handle| {
            self.charge(1);
            let own = if handle.is(Tag::Object) { self.variables(Oid(handle.index())) } else { &[] };
            let is_it = |each: &Value| *each == value;
            [variables + own.iter().copied().filter(is_it).count(), slots + self.held_by(handle).filter(is_it).count()]
        })
    }

    /// The containers that only a cycle keeps alive. Unlike a collection it changes nothing, and walks the whole ledger.
    pub fn orphans(&self) -> Vec<Value> {
        let is_container = |value: &Value| {
            matches!(value.tag(), Tag::Array | Tag::Mapping | Tag::Closure) || self.reference(*value).is_some()
        };
        let mut outside: HashMap<Value, u32> =
            self.handles().filter(is_container).map(|each| (each, self.holders(each))).collect();
        for part in self.handles().filter(is_container).flat_map(|container| self.held_by(container)) {
            self.charge(1);
            outside.entry(part).and_modify(|count| *count -= 1);
        }
        let mut reached: Vec<_> = outside.extract_if(|_, count| *count > 0).map(|(held, _)| held).collect();
        while let Some(container) = reached.pop() {
            reached.extend(self.held_by(container).filter(|part| outside.remove(part).is_some()));
        }
        outside.into_keys().collect()
    }

    /// The objects that have been destructed, and whose handles are still held.
    pub fn destructed_objects(&self) -> impl Iterator<Item = Oid> {
        let handles = (1..self.oid_top()).filter_map(|index| self.handle_at(index));
        handles.filter(|&handle| self.is_destructed(handle)).map(|handle| Oid(handle.index()))
    }

    /// Compares each count with the holders in the heap and in `roots`. Gives the number of live nodes.
    pub(crate) fn audit(&self, roots: impl Iterator<Item = Value>) -> Result<usize, String> {
        let mut holders: HashMap<Value, u32> = self.pins.borrow().clone();
        let mut held: Vec<Value> = roots.chain(self.temporaries.borrow().iter().copied()).collect();
        for handle in self.handles() {
            held.extend(self.held_by(handle).chain(self.twin(handle)));
            if handle.is(Tag::Object) && self.object_node(handle).blueprint_id != 0 {
                held.push(handle);
                held.extend(self.variables(Oid(handle.index())));
            }
        }
        for value in held.into_iter().filter(|value| value.is_counted()) {
            *holders.entry(value).or_default() += 1;
        }
        let mut live = 0;
        for handle in self.handles() {
            let (count, found) = (self.node(handle).count, holders.remove(&handle).unwrap_or(0));
            if count != found || count == 0 {
                return Err(format!("{handle:?} has a count of {count} and {found} holders"));
            }
            live += 1;
        }
        holders.keys().next().map_or(Ok(live), |freed| Err(format!("{freed:?} is held but was freed")))
    }
}
