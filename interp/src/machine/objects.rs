//! The life of an object.

use super::Machine;
use crate::{BlueprintId, ObjectNode, Oid, Result, Value, fail};

impl Machine {
    /// A new object whose variables are all nil.
    pub fn clone_object(&mut self, id: BlueprintId) -> Result<Oid> {
        self.create(id, ObjectNode::CLONE)
    }

    /// As [`Machine::clone_object`], for the object that goes by the blueprint's own name.
    pub fn create_master(&mut self, id: BlueprintId) -> Result<Oid> {
        self.create(id, ObjectNode::MASTER)
    }

    fn create(&mut self, id: BlueprintId, flags: u32) -> Result<Oid> {
        let Some(blueprint) = self.registry.get(id.0) else { fail!("There is no blueprint {}.", id.0) };
        let handle = self.heap.make_object(id.0, blueprint.var_count, flags)?;
        self.heap.retain(blueprint.anchor);
        Ok(Oid(handle.index()))
    }

    /// Makes every handle of the object read as 0. Its variables go when its last frame has returned.
    pub fn destruct(&mut self, oid: Oid) {
        let handle = self.valid_handle(oid);
        if !self.is_destructed(handle) {
            self.set_flag(handle, ObjectNode::DESTRUCTED, true);
            self.dying.push(handle);
            self.retire_dying();
        }
    }

    /// Retires the destructed objects that no frame runs in.
    pub(super) fn retire_dying(&mut self) {
        // With many to look at, only the newest is: the others get their turn when the outermost call returns.
        let first = if self.nesting > 0 { self.dying.len().saturating_sub(8) } else { 0 };
        for index in (first..self.dying.len()).rev() {
            let handle = self.dying[index];
            if !self.has_frames(Oid(handle.index())) {
                self.dying.swap_remove(index);
                let blueprint = self.registry.get(self.object_node(handle).blueprint_id);
                self.heap.release(blueprint.map_or(Value::NIL, |blueprint| blueprint.anchor));
                self.heap.retire(handle);
            }
        }
    }

    /// Whether any frame, running or in the wait table, is the object's.
    #[inline]
    pub fn has_frames(&self, oid: Oid) -> bool {
        self.has_waiting_frames(self.valid_handle(oid)) || self.is_running(oid)
    }

    /// Whether a frame of the running context is the object's.
    #[inline]
    pub fn is_running(&self, oid: Oid) -> bool {
        let handle = self.valid_handle(oid);
        self.frame_records().iter().rev().any(|frame| frame.object == handle)
    }

    /// Gives a live object that is not running another blueprint, and variables that are all nil. If it has waiting
    /// frames, [forward](Machine::forward) its variables first.
    pub fn migrate(&mut self, oid: Oid, id: BlueprintId) -> Result<()> {
        let handle = self.valid_handle(oid);
        let (Some(old), Some(new)) = (self.registry.get(self.moi(oid).blueprint_id), self.registry.get(id.0)) else {
            fail!("There is no such object or blueprint.");
        };
        if self.is_destructed(handle) || self.is_running(oid) {
            fail!("Only a live object that is not running can change its blueprint.");
        }
        self.heap.renew_state(handle, id.0, new.var_count)?;
        self.heap.retain(new.anchor);
        self.heap.release(old.anchor);
        Ok(())
    }

    /// Has a closure run another function from now on, for all who hold it.
    pub fn redirect_closure(&mut self, closure: Value, id: BlueprintId, slot: u16) -> Result<()> {
        let found = self.registry.get(id.0).and_then(|each| Some((each.vtable.get(usize::from(slot))?, each.anchor)));
        let Some((entry, anchor)) = found else { fail!("Blueprint {} has no slot {slot}.", id.0) };
        self.heap.redirect(closure, entry, anchor);
        Ok(())
    }

    /// Notes that nothing has called the object since now. Its next call ends that.
    pub fn watch(&mut self, oid: Oid) {
        let handle = self.valid_handle(oid);
        self.set_flag(handle, ObjectNode::WATCHED, true);
    }

    pub fn is_watched(&self, oid: Oid) -> bool {
        self.moi(oid).flags & ObjectNode::WATCHED != 0
    }

    /// Sends calls to the object through the route hook, or stops doing so.
    pub fn set_shadowed(&mut self, oid: Oid, shadowed: bool) {
        let handle = self.valid_handle(oid);
        self.set_flag(handle, ObjectNode::SHADOWED, shadowed);
    }
}
