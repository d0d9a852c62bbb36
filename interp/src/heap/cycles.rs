//! Frees containers that only hold each other, by trial deletion.
//!
//! With the counts that containers have of each other taken away, one that still has a count is held from outside the
//! heap: by a frame of either tier, a variable or the host. So no roots need to be known, and any poll is a safe point.

use alloc::{vec, vec::Vec};

use super::Heap;
use super::arena::class_units;
use super::layout::{Kind, Node};
use crate::{Tag, Value};

/// The memory in use at which the first collection runs.
pub(super) const FIRST_COLLECTION: usize = 8 << 20;

impl Heap {
    /// Has the next poll, which comes at once, collect if memory has grown enough.
    pub(super) fn note_growth(&self) {
        if self.memory_used() >= self.next_collection.get() && self.fuel_before_collection.get().is_none() {
            self.fuel_before_collection.set(Some(self.fuel()));
            self.set_fuel(-1);
        }
    }

    /// Collects and gives back the fuel, if that is what the poll is for. Says whether it was.
    pub(crate) fn collect_if_due(&mut self) -> bool {
        let Some(fuel) = self.fuel_before_collection.take() else { return false };
        self.set_fuel(fuel.saturating_add(self.fuel().min(-1) + 1));
        self.collect_cycles();
        true
    }

    fn is_container(&self, value: Value) -> bool {
        matches!(value.tag(), Tag::Array | Tag::Mapping | Tag::Closure) || self.reference(value).is_some()
    }

    /// What a value has counts of, its twin aside.
    pub(super) fn held_by(&self, container: Value) -> impl Iterator<Item = Value> {
        let referred = self.reference(container).into_iter().flat_map(<[Value; 2]>::from);
        self.children(container, self.node(container)).iter().copied().chain(referred)
    }

    fn size_in_memory(&self, value: Value) -> usize {
        size_of::<Node>() + class_units(self.node(value).class) * 8
    }

    /// Frees every cycle that nothing else holds, and gives the number of its containers.
    pub fn collect_cycles(&mut self) -> usize {
        let (used, garbage) = (self.memory_used(), self.unreachable_containers());
        let (mut freed, mut leaves) = (0, Vec::new());
        for &container in &garbage {
            leaves.extend(self.held_by(container).filter(|&each| each.is_counted() && !self.is_container(each)));
        }
        for &container in &garbage {
            freed += self.size_in_memory(container);
            let node = self.node(container);
            if !node.is(Kind::Reference) {
                self.free_block(node.class, node.data);
            }
            self.free_node(container);
        }
        for leaf in leaves {
            freed += if self.node(leaf).count == 1 { self.size_in_memory(leaf) } else { 0 };
            self.release(leaf);
        }
        // A collection costs what the heap holds, so it must be paid for by garbage or by growth.
        let growth = if freed >= used / 4 {
            0
        } else if freed >= used / 64 {
            used / 4
        } else {
            2 * used
        };
        self.next_collection.set(used + growth.min(self.room() / 2));
        garbage.len()
    }

    /// Afterwards the counts of the other containers no longer include these.
    fn unreachable_containers(&self) -> Vec<Value> {
        let containers = || self.handles().filter(|&handle| self.is_container(handle));
        let inner = |container| self.held_by(container).filter(|&each| self.is_container(each));
        containers().flat_map(inner).for_each(|each| self.edit(each, |node| node.count -= 1));

        let first = (self.layout.objects / size_of::<Node>()) as u32;
        let mut reached = vec![false; (self.node_top.get() - first) as usize];
        let (place, mut work) = (|container: Value| (container.index() - first) as usize, Vec::new());
        for root in containers().filter(|&root| self.node(root).count > 0) {
            work.push(root);
            while let Some(container) = work.pop() {
                if !core::mem::replace(&mut reached[place(container)], true) {
                    work.extend(inner(container).inspect(|&each| self.edit(each, |node| node.count += 1)));
                }
            }
        }
        containers().filter(|&container| !reached[place(container)]).collect()
    }
}
