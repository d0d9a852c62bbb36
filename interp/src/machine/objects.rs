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
            if !self.has_waiting_frames(handle) && self.frame_records().iter().rev().all(|frame| frame.object != handle)
            {
                self.dying.swap_remove(index);
                let blueprint = self.registry.get(self.object_node(handle).blueprint_id);
                self.heap.release(blueprint.map_or(Value::NIL, |blueprint| blueprint.anchor));
                self.heap.retire(handle);
            }
        }
    }

    /// Sends calls to the object through the route hook, or stops doing so.
    pub fn set_shadowed(&mut self, oid: Oid, shadowed: bool) {
        let handle = self.valid_handle(oid);
        self.set_flag(handle, ObjectNode::SHADOWED, shadowed);
    }
}
