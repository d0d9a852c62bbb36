//! Elements, members and references.

use core::ops::Range;

use crate::isa::Operator;
use crate::{Error, Heap, Machine, Result, Tag, Value, View, fail};

/// A grapheme longer than this is no one character, so it cannot be read as an int.
const LONGEST_CHARACTER: usize = 4;

impl Heap {
    /// `key` as a position below `end` in a container of this `kind`.
    #[inline(always)]
    fn bounded(&self, kind: &str, key: Value, end: usize) -> Result<usize> {
        match self.int(key) {
            Some(position) if (position as u64) < end as u64 => Ok(position as usize),
            Some(..0) if kind == "Array" => fail!("Array index must be positive or zero."),
            Some(_) => fail!("{kind} index out of bounds."),
            None => fail!("{kind} indexes must be integers."),
        }
    }

    #[cold]
    pub(super) fn cannot_index(&self, value: Value) -> Error {
        if self.is_zero(value) {
            return Error::new("Value being indexed is zero.\n");
        }
        Error::line(format_args!("Cannot index value of type '{}'.", self.type_name(value)))
    }

    /// The bytes of the graphemes at these positions.
    #[inline(always)]
    pub(super) fn byte_range(&self, string: Value, positions: Range<usize>) -> Range<usize> {
        self.byte_offset(string, positions.start)..self.byte_offset(string, positions.end)
    }

    /// `container[key]`, which is borrowed: a character or byte is always a small int.
    pub(crate) fn index(&self, container: Value, key: Value) -> Result<Value> {
        match self.view(container) {
            View::Mapping(mapping) => Ok(mapping.get(key).unwrap_or(Value::NIL)),
            View::Array(elements) => Ok(elements[self.bounded("Array", key, elements.len())?]),
            View::Buffer(bytes) => Ok(Value::small(bytes[self.bounded("Buffer", key, bytes.len())?].into())),
            View::String(text) => {
                let position = self.bounded("String", key, text.len() + 1)?;
                let bytes = self.byte_range(container, position..position + 1);
                if bytes.is_empty() {
                    // The position just past the end reads as 0.
                    self.bounded("String", key, self.length(container) + 1)?;
                }
                character(&text[bytes])
            }
            _ => Err(self.cannot_index(container)),
        }
    }

    /// `container[key] = value`. Gives nil; or for a string, the edit for [`Operator::Splice`] to make.
    pub(crate) fn set_index(&mut self, container: Value, key: Value, value: Value) -> Result<Value> {
        match self.view(container) {
            View::Mapping(_) => self.insert(container, key, value)?,
            View::Array(elements) => self.set_element(container, self.bounded("Array", key, elements.len())?, value)?,
            View::Buffer(bytes) => {
                let (position, byte) = (self.bounded("Buffer", key, bytes.len())?, self.byte(value)?);
                self.buffer_mut(container).unwrap_or_default()[position] = byte;
            }
            View::String(_) => {
                let position = self.changeable(container, key)?;
                let Some(code) = self.int(value) else { fail!("Illegal rhs to char lvalue") };
                return match u32::try_from(code).ok().and_then(char::from_u32) {
                    Some('\0') => fail!("Strings cannot contain 0 byte."),
                    Some(new) => Ok(self.character_edit(position, new)),
                    None => fail!("Strings cannot contain invalid utf8 codepoint."),
                };
            }
            _ => return Err(self.cannot_index(container)),
        }
        Ok(Value::NIL)
    }

    /// `key` as the position of a character that can be assigned to.
    fn changeable(&self, string: Value, key: Value) -> Result<usize> {
        let position = match self.int(key) {
            Some(position) if position as u64 >= self.length(string) as u64 => {
                fail!("Index out of bounds in string index lvalue.")
            }
            _ => self.bounded("String", key, usize::MAX)?,
        };
        if self.byte_range(string, position..position + 1).len() > LONGEST_CHARACTER {
            fail!("Indexed character is multi-codepoint.");
        }
        Ok(position)
    }

    #[inline]
    pub(crate) fn member(&self, instance: Value, index: u32) -> Result<*mut Value> {
        self.member_slot(instance, index).ok_or_else(|| {
            Error::new(match self.members(instance) {
                Some(_) => "Class has no corresponding member.\n",
                None => "Tried to take a member of something that isn't a class.\n",
            })
        })
    }

    /// An array, or a simple string, of what `foreach` visits in `value`.
    pub(crate) fn elements(&self, value: Value) -> Result<Value> {
        match self.view(value) {
            View::Array(_) => Ok(self.retain(value)),
            View::String(_) if self.is_simple(value) => Ok(self.retain(value)),
            View::Buffer(bytes) => self.make_array_with(bytes.len(), |to| {
                to.iter_mut().zip(bytes).for_each(|(slot, &byte)| *slot = Value::small(byte.into()));
                bytes.len()
            }),
            View::String(text) => {
                let characters = (0..self.length(value)).map(|at| character(&text[self.byte_range(value, at..at + 1)]));
                let codes: alloc::vec::Vec<_> = characters.map(|code| code.unwrap_or(Value::small(-1))).collect();
                self.make_array(&[&codes])
            }
            _ => Err(crate::syscall::bad_argument(self, format_args!("2 to foreach"), "array", value)),
        }
    }

    pub(crate) fn refer_to_element(&mut self, container: Value, key: Value) -> Result<Value> {
        match self.view(container) {
            View::Class(_) => {}
            View::Mapping(mapping) if mapping.get(key).is_none() => self.insert(container, key, Value::NIL)?,
            View::String(text) => {
                let position = self.changeable(container, key)?;
                let copy = self.new_string(&text[self.byte_range(container, position..position + 1)])?;
                return self.make_reference(copy, Value::ZERO);
            }
            // An object here would give a way into its variables.
            _ => _ = self.index(container, key)?,
        }
        self.make_reference(container, key)
    }

    /// Whether a reference names an entry that has since been deleted, so that a store must not bring it back.
    fn is_deleted(&self, container: Value, key: Value) -> bool {
        self.mapping(container).is_some_and(|mapping| mapping.get(key).is_none())
    }

    /// The slot that a reference names, if it is no element of an array, mapping or buffer.
    fn fixed_slot(&self, container: Value, key: Value) -> Result<Option<*mut Value>> {
        let index = key.as_small().map_or(u32::MAX, |index| index as u32);
        if container.is(Tag::Object) {
            return self.variable_slot(container, index as usize).map(Some);
        }
        self.members(container).map(|_| self.member(container, index)).transpose()
    }

    fn referent(&self, reference: Value) -> Result<(Value, Value)> {
        let parts = self.reference(reference).filter(|_| self.promise(reference).is_none());
        parts.ok_or_else(|| Error::new("Reference is invalid.\n"))
    }

    /// What a reference names, borrowed.
    pub fn read_reference(&self, reference: Value) -> Result<Value> {
        let (container, key) = self.referent(reference)?;
        match self.fixed_slot(container, key)? {
            // SAFETY: `fixed_slot` has checked the bounds.
            Some(slot) => Ok(unsafe { *slot }),
            None => self.index(container, key),
        }
    }

    pub(crate) fn write_reference(&mut self, reference: Value, value: Value) -> Result<()> {
        let (container, key) = self.referent(reference)?;
        match self.fixed_slot(container, key)? {
            // SAFETY: as in `read_reference`.
            Some(slot) => unsafe { self.replace(slot, self.retain(value)) },
            None if self.is_deleted(container, key) => {}
            None => match self.set_index(container, key, value)? {
                Value::NIL => {}
                edit => {
                    let copy = self.edited(container, edit, false);
                    self.release(edit);
                    self.retarget(reference, copy?)
                }
            },
        }
        Ok(())
    }
}

fn character(grapheme: &str) -> Result<Value> {
    if grapheme.len() > LONGEST_CHARACTER {
        fail!("String index only work for single codepoint character.");
    }
    Ok(Value::small(grapheme.chars().next().map_or(0, |first| first as i32)))
}

impl Machine {
    /// `container[key] op= operand`.
    pub(crate) fn update_index(&mut self, container: Value, key: Value, by: Operator, operand: Value) -> Result<Value> {
        let slot = match container.tag() {
            Tag::Mapping => self.find_entry(container, key).map(|entry| entry.1),
            Tag::String => fail!("Cannot update a character of a string that is not in a variable."),
            _ => self.element_slot(container, if self.is_zero(key) { Value::ZERO } else { key }),
        };
        if let Some(slot) = slot {
            // SAFETY: the slot was just found, in a container that the caller holds.
            return unsafe { self.update(slot, by, operand) };
        }
        let old = if container.is(Tag::Mapping) { Value::NIL } else { self.index(container, key)? };
        let new = self.binary(by, old, operand, false)?;
        self.set_index(container, key, new).map(|_| new).inspect_err(|_| self.release(new))
    }

    pub(crate) fn update_reference(&mut self, reference: Value, by: Operator, operand: Value) -> Result<Value> {
        let (container, key) = self.referent(reference)?;
        match self.fixed_slot(container, key)? {
            // SAFETY: `fixed_slot` has checked the bounds, and the reference holds the container.
            Some(slot) => unsafe { self.update(slot, by, operand) },
            None if container.is(Tag::String) || self.is_deleted(container, key) => {
                let old = self.index(container, key)?;
                let new = self.binary(by, old, operand, false)?;
                self.write_reference(reference, new).map(|()| new).inspect_err(|_| self.release(new))
            }
            None => self.update_index(container, key, by, operand),
        }
    }
}
