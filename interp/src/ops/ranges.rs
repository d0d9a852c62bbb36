//! Ranges: reading them, and the operators that change a sequence's shape.

use core::ops::Range;

use crate::heap::Text;
use crate::isa::{Operator, TypeSet};
use crate::{Heap, Result, Value, View, fail};

/// The edit of one character is an int: its position, and below that its code in this many bits.
const CODE_BITS: u32 = 21;
/// Shorter text is likely to be shared, as a key or a character.
const WORTH_CUTTING: usize = 16;

impl Heap {
    #[inline(always)]
    fn sequence_length(&self, sequence: Value) -> Option<usize> {
        self.stored_type(sequence)
            .meets(TypeSet::ARRAY.or(TypeSet::STRING).or(TypeSet::BUFFER))
            .then(|| self.size_of(sequence))
    }

    pub(crate) fn position_from_end(&self, sequence: Value, back: Value) -> Result<Value> {
        let len = self.sequence_length(sequence).ok_or_else(|| self.cannot_index(sequence))?;
        let Some(back) = self.int(back) else { fail!("Indexes must be integers.") };
        Ok(self.make_int((len as i64).saturating_sub(back)))
    }

    /// The length of a sequence, and the ends of a range of it as ints.
    #[inline(always)]
    fn range_ends(&self, sequence: Value, first: Value, last: Value) -> Result<(i64, i64, i64)> {
        match (self.sequence_length(sequence), self.int(first), self.int(last)) {
            (Some(len), Some(first), Some(last)) => Ok((len as i64, first, last)),
            (None, ..) => fail!("Cannot index type '{}' using [ .. ] operator.", self.type_name(sequence)),
            (_, None, _) => fail!("Start of range [ .. ] interval must be a number."),
            (.., None) => fail!("End of range [ .. ] interval must be a number."),
        }
    }

    /// `sequence[first..last]`, or without `last` up to the end.
    #[inline]
    pub(crate) fn range(&self, sequence: Value, first: Value, last: Option<Value>) -> Result<Value> {
        if self.is_simple(sequence)
            && let (Some(all), Some(first)) = (self.text(sequence), first.as_small())
            && let Some(last) = last.map_or(Some(i64::MAX), |last| last.as_small().map(i64::from))
        {
            return self.make_text(all.slice(clamp(all.len() as i64, first.into(), last)));
        }
        self.any_range(sequence, first, last)
    }

    #[inline(always)]
    fn positions(&self, sequence: Value, first: Value, last: Option<Value>) -> Result<Range<usize>> {
        let (len, first, given) = self.range_ends(sequence, first, last.unwrap_or(Value::NIL))?;
        Ok(clamp(len, first, if last.is_some() { given } else { len }))
    }

    /// The bytes of `string[first..last]`. Counting its graphemes would take a walk over all of it.
    #[inline(always)]
    fn bytes_between(&self, string: Value, first: Value, last: Option<Value>) -> Option<(Text<'_>, Range<usize>)> {
        let all = self.text(string)?;
        let positions = clamp(all.len() as i64, self.int(first)?, last.map_or(Some(i64::MAX), |last| self.int(last))?);
        let end = if last.is_some() { self.byte_offset(string, positions.end) } else { all.len() };
        Some((all, self.byte_offset(string, positions.start)..end))
    }

    #[inline(never)]
    fn any_range(&self, sequence: Value, first: Value, last: Option<Value>) -> Result<Value> {
        if let Some((all, bytes)) = self.bytes_between(sequence, first, last) {
            return self.make_text(all.slice(bytes));
        }
        let positions = self.positions(sequence, first, last)?;
        match self.buffer(sequence) {
            Some(bytes) => self.make_buffer(positions.len(), |to| to.copy_from_slice(&bytes[positions])),
            None => self.make_array(&[&self.array(sequence).unwrap_or_default()[positions]]),
        }
    }

    /// An operator that cuts or splices `sequence`. One that is `spent` changes in place, so that a step of a queue or
    /// a stack takes constant time.
    #[inline(never)]
    pub(super) fn reshape(
        &mut self,
        operator: Operator,
        sequence: Value,
        operand: Value,
        spent: bool,
    ) -> Result<Value> {
        let in_place = spent && sequence.is_counted() && self.is_sole(sequence);
        match operator {
            Operator::Splice => self.edited(sequence, operand, in_place),
            Operator::From => self.shortened(sequence, operand, None, in_place),
            Operator::Through => self.shortened(sequence, Value::ZERO, Some(operand), in_place),
            _ => {
                let last = self.position_from_end(sequence, operand)?;
                let result = self.shortened(sequence, Value::ZERO, Some(last), in_place);
                self.release(last);
                result
            }
        }
    }

    /// A range that starts at the start, or has no `last`.
    #[inline(always)]
    fn shortened(&mut self, sequence: Value, first: Value, last: Option<Value>, in_place: bool) -> Result<Value> {
        let rest = |kept: Range<usize>, len| if last.is_some() { kept.end..len } else { 0..kept.start };
        let is_cut = if !in_place {
            false
        } else if let Some(len) = self.array(sequence).map(<[Value]>::len) {
            self.splice_array(sequence, rest(self.positions(sequence, first, last)?, len), self.empty_array())?
        } else if let Some((all, kept)) = self.bytes_between(sequence, first, last) {
            // SAFETY: the text is static.
            kept.len() >= WORTH_CUTTING && unsafe { self.splice_string(sequence, rest(kept, all.len()), "")? }
        } else {
            false
        };
        if is_cut { Ok(self.retain(sequence)) } else { self.range(sequence, first, last) }
    }

    /// `sequence[first..last] = part`. An array or buffer that keeps its size changes for all its holders, and this
    /// gives nil. Otherwise it gives the edit for [`Operator::Splice`] to make.
    pub(crate) fn set_range(&mut self, sequence: Value, first: Value, last: Value, part: Value) -> Result<Value> {
        let (len, first, last) = self.range_ends(sequence, first, last)?;
        if !(0..=len).contains(&first) {
            fail!("The 1st index to range lvalue must be >= 0 and <= sizeof(indexed value)");
        }
        if !(-1..len).contains(&last) {
            fail!("The 2nd index to range lvalue must be >= -1 and < sizeof(indexed value)");
        }
        let (start, end) = (first as usize, (last + 1) as usize);
        match (self.view(sequence), self.view(part)) {
            (View::Array(_), View::Array(new)) if start + new.len() == end => {
                self.charge(new.len() / 4);
                for offset in 0..end - start {
                    self.set_element(sequence, start + offset, self.array(part).unwrap_or_default()[offset])?;
                }
                return Ok(Value::NIL);
            }
            (View::String(_), View::String(_)) | (View::Array(_), View::Array(_)) => {}
            (View::Buffer(_), _) if let Some(new) = self.bytes_of(part)? => {
                if start + new.len() == end {
                    let new = new.into_owned();
                    self.buffer_mut(sequence).unwrap_or_default()[start..end].copy_from_slice(&new);
                    return Ok(Value::NIL);
                }
            }
            _ => fail!("Illegal rhs to {} range lvalue.", self.type_name(sequence)),
        }
        // The edit is no array of the program's, so the limit on their size does not apply.
        let ends = [self.make_int(first), self.make_int(last + 1)];
        let edit = self.make_class(&[ends[0], ends[1], part]);
        ends.into_iter().for_each(|end| self.release(end));
        edit
    }

    pub(super) fn character_edit(&self, position: usize, new: char) -> Value {
        self.make_int((position as i64) << CODE_BITS | i64::from(u32::from(new)))
    }

    /// `sequence` after an edit that a store to a character or a range has given.
    pub(super) fn edited(&mut self, sequence: Value, edit: Value, in_place: bool) -> Result<Value> {
        let position = |end: Value| self.int(end).and_then(|end| usize::try_from(end).ok());
        if let Some(packed) = position(edit)
            && let Some(new) = char::from_u32(packed as u32 % (1 << CODE_BITS)).filter(|&new| new != '\0')
            && self.text(sequence).is_some()
        {
            let (at, mut bytes) = (packed >> CODE_BITS, [0; 4]);
            // SAFETY: the text is on the stack.
            return unsafe { self.spliced_text(sequence, at..at + 1, new.encode_utf8(&mut bytes), in_place) };
        }
        if let Some(&[start, end, part]) = self.members(edit)
            && let (Some(start), Some(end)) = (position(start), position(end))
            && self.sequence_length(sequence).is_some_and(|len| start.max(end) <= len)
        {
            return self.spliced(sequence, start..end, part, in_place);
        }
        fail!("The value changed while a part of it was being assigned to.")
    }

    /// `part` between what comes before `gone.start` and what comes from `gone.end` on. The two may overlap.
    fn spliced(&mut self, sequence: Value, gone: Range<usize>, part: Value, in_place: bool) -> Result<Value> {
        let in_place = in_place && part != sequence;
        if in_place && self.splice_array(sequence, gone.clone(), part)? {
            return Ok(self.retain(sequence));
        }
        match (self.view(sequence), self.view(part)) {
            // SAFETY: the edit holds the part, which is another string if this one changes.
            (View::String(_), View::String(new)) => unsafe { self.spliced_text(sequence, gone, new, in_place) },
            (View::Array(old), View::Array(new)) => self.make_array(&[&old[..gone.start], new, &old[gone.end..]]),
            (View::Buffer(old), _) if let Some(new) = self.bytes_of(part)? => {
                let spliced = [&old[..gone.start], &new, &old[gone.end..]].concat();
                self.make_buffer(spliced.len(), |to| to.copy_from_slice(&spliced))
            }
            _ => fail!("Illegal rhs to {} range lvalue.", self.type_name(sequence)),
        }
    }

    /// # Safety
    /// `part` must stay valid meanwhile, and lie outside a string that is to change `in_place`.
    unsafe fn spliced_text(
        &mut self,
        string: Value,
        gone: Range<usize>,
        part: *const str,
        in_place: bool,
    ) -> Result<Value> {
        let bytes = self.byte_range(string, gone);
        // SAFETY: the caller vouches for the part.
        unsafe {
            if in_place && self.splice_string(string, bytes.clone(), part)? {
                return Ok(self.retain(string));
            }
            let all = self.text(string).unwrap_or(Text::new(""));
            self.make_joined(&[all.slice(0..bytes.start), Text::new(&*part), all.slice(bytes.end..all.len())], 0)
        }
    }
}

/// The positions from `first` to `last` that a sequence of `len` has.
#[inline(always)]
fn clamp(len: i64, first: i64, last: i64) -> Range<usize> {
    let start = first.max(0).min(len);
    start as usize..(last.min(len - 1) + 1).max(start) as usize
}
