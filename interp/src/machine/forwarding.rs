//! Old code in an object that has got a new blueprint.
//!
//! If the variables have stayed in place, the code just runs on. If not, it runs from a *bridge*: a VTable with the same
//! bodies, whose variable base is out of every object's bounds. Each access then misses the bounds check, in either
//! tier, and the interpreter's slow path looks up where the variable has gone.

use alloc::{boxed::Box, vec::Vec};

use super::calls::detach;
use super::{Frame, Machine};
use crate::{BlueprintId, Entry, Oid, Result, Value, fail};

/// The variable base of a bridge's entries, and the place of a variable that is gone.
pub(crate) const NOWHERE: u16 = u16::MAX;

/// Where the variables of a replaced blueprint, or of its bridge, are now.
pub(crate) struct Forwarding {
    /// The blueprint that its objects have.
    successor: BlueprintId,
    /// By old index.
    places: Box<[u16]>,
    way: Way,
}

enum Way {
    InPlace,
    /// Through this bridge, which the blueprint pins.
    Over(BlueprintId),
    /// It is a bridge, and these were the variable bases of its entries.
    Bridge(Box<[u16]>),
}

impl Forwarding {
    pub fn bridge(&self) -> Option<BlueprintId> {
        if let Way::Over(bridge) = self.way { Some(bridge) } else { None }
    }
}

impl Machine {
    /// Says that all objects of the blueprint `old` are about to [migrate](Machine::migrate) to `new`, and which index
    /// each of their variables is going to have. Waiting frames and references then still find them.
    pub fn forward(&mut self, old: BlueprintId, new: BlueprintId, places: &[Option<u16>]) {
        let place = |index: usize| places.get(index).copied().flatten().unwrap_or(NOWHERE);
        if let Some(blueprint) = self.registry.get(old.0) {
            let places = (0..blueprint.var_count).collect();
            self.registry.forwardings.insert(old, Forwarding { successor: old, places, way: Way::InPlace });
        }
        let mut displaced = Vec::new();
        for (&id, forwarding) in self.registry.forwardings.iter_mut().filter(|each| each.1.successor == old) {
            forwarding.successor = new;
            forwarding.places.iter_mut().for_each(|index| *index = place((*index).into()));
            if matches!(forwarding.way, Way::InPlace) && forwarding.places.iter().zip(0..).any(|(&to, from)| to != from)
            {
                displaced.push(id);
            }
        }
        if !displaced.is_empty() {
            displaced.into_iter().for_each(|id| _ = self.build_bridge(id));
            let is_moving = |holder: Value| self.object(holder).is_some_and(|oid| self.moi(oid).blueprint_id == old.0);
            self.rekey_references(|holder, key| {
                is_moving(holder).then(|| Value::small(place(key.index() as usize).into()))
            });
        }
    }

    fn build_bridge(&mut self, id: BlueprintId) -> Option<()> {
        let bases = self.registry.get(id.0)?.vtable.iter().map(|entry| entry.var_base).collect();
        let bridge = self.registry.duplicate(&self.heap, id, NOWHERE)?;
        self.pin(self.registry.get(bridge.0)?.anchor);
        let forwarding = self.registry.forwardings.get_mut(&id)?;
        forwarding.way = Way::Over(bridge);
        let (successor, places) = (forwarding.successor, forwarding.places.clone());
        self.registry.forwardings.insert(bridge, Forwarding { successor, places, way: Way::Bridge(bases) });
        Some(())
    }

    /// The blueprint whose slots run the code of blueprint `id` on the variables as they now lie, if `owner` has had
    /// that blueprint and been forwarded.
    pub fn forwarded_blueprint(&self, id: BlueprintId, owner: Oid) -> Option<BlueprintId> {
        let forwarding = self.registry.forwardings.get(&id)?;
        (forwarding.successor.0 == self.moi(owner).blueprint_id).then(|| forwarding.bridge().unwrap_or(id))
    }

    /// The entry that runs the code of `entry` on the variables of `object` as they now lie. It lasts as long as `entry`.
    pub(super) fn forwarded<'a>(&self, entry: &Entry, object: Value) -> &'a Entry {
        let bridge = self.registry.forwardings.get(&BlueprintId(entry.blueprint_id)).and_then(Forwarding::bridge);
        // A destructed object is left behind by a reload.
        let bridge = bridge.filter(|_| self.object_node(object).blueprint_id != entry.blueprint_id);
        let bridged = bridge.and_then(|id| self.registry.get(id.0)?.vtable.get(usize::from(entry.slot)));
        // SAFETY: a blueprint pins its bridge, and none is dropped while a frame names it.
        unsafe { detach(bridged.unwrap_or(entry)) }
    }

    /// The index in its object of what the body of a frame calls variable `index`.
    #[inline(never)]
    pub(super) fn variable_index(&self, frame: &Frame, index: u32) -> Result<usize> {
        let entry = frame.entry();
        let Some(Forwarding { successor, places, way: Way::Bridge(bases) }) =
            self.registry.forwardings.get(&BlueprintId(entry.blueprint_id))
        else {
            return Ok(usize::from(entry.var_base) + index as usize);
        };
        if self.object_node(frame.object).blueprint_id != successor.0 {
            fail!("The object of this function was destructed, and its program reloaded.");
        }
        match places.get(usize::from(bases[usize::from(entry.slot)]) + index as usize) {
            None | Some(&NOWHERE) => fail!("A reload has removed a variable that this function uses."),
            Some(&place) => Ok(place.into()),
        }
    }
}
