//! Binary and unary operators, and comparisons.

use alloc::{borrow::Cow, format, vec::Vec};

use crate::heap::Text;
use crate::heap::layout::Node;
use crate::isa::Operator;
use crate::plan::{Relation, Unary};
use crate::syscall::bad_argument;
use crate::{Error, Heap, Machine, Result, Tag, Value, View, fail};

/// Bytes of room after a sum of strings, which is often the start of a longer one.
const SPARE: usize = 24;

/// `a op b` on ints, which wrap. `None` for a zero divisor, and for the operators of sequences.
#[inline(always)]
pub fn int_operation(operator: Operator, a: i64, b: i64) -> Option<i64> {
    Some(match operator {
        Operator::Add | Operator::Append | Operator::Step => a.wrapping_add(b),
        Operator::Sub => a.wrapping_sub(b),
        Operator::Mul => a.wrapping_mul(b),
        Operator::Div if b != 0 => a.wrapping_div(b),
        Operator::Mod if b != 0 => a.wrapping_rem(b),
        Operator::And => a & b,
        Operator::Or => a | b,
        Operator::Xor => a ^ b,
        Operator::Shl => a.wrapping_shl(b as u32),
        Operator::Shr => a.wrapping_shr(b as u32),
        _ => return None,
    })
}

/// `a op b` on floats. `None` for a zero divisor, and for the operators that floats lack.
#[inline(always)]
pub(crate) fn float_operation(operator: Operator, a: f64, b: f64) -> Option<f64> {
    match operator {
        Operator::Add | Operator::Append | Operator::Step => Some(a + b),
        Operator::Sub => Some(a - b),
        Operator::Mul => Some(a * b),
        Operator::Div if b != 0.0 => Some(a / b),
        _ => None,
    }
}

fn symbol(operator: Operator) -> &'static str {
    ["+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>", "+=", "+=", "++ or --", "[..]", "[..]", "[..]", "[..]"]
        [operator as usize]
}

impl Heap {
    /// Whether the one holder of `value` may change it in place.
    #[inline(always)]
    pub(super) fn is_sole(&self, value: Value) -> bool {
        let node = self.node(value);
        node.count == 1 && node.state & (Node::INTERNED | Node::TWINNED) == 0
    }

    #[inline(always)]
    fn join_text(&self, left: Value, start: Text<'_>, end: Text<'_>, spent: bool) -> Result<Value> {
        if spent && self.is_sole(left) {
            self.extend_string(left, end)?;
            return Ok(self.retain(left));
        }
        self.make_joined(&[start, end], SPARE)
    }

    #[inline(never)]
    fn add_strings(&self, a: Value, b: Value, spent: bool) -> Result<Value> {
        let (Some(start), Some(end)) = (self.text(a), self.text(b)) else { fail!("Bad type argument to +.") };
        if start.len() == 0 {
            return Ok(self.retain(b));
        }
        // A sum of two names is often a name itself.
        if self.node(a).state & self.node(b).state & Node::INTERNED != 0
            && let Some(known) = self.recall_joined(start.as_str(), end.as_str())
        {
            return Ok(self.retain(known));
        }
        self.join_text(a, start, end, spent)
    }

    #[inline(never)]
    fn add_digits(&self, a: Value, start: Text<'_>, n: i64, spent: bool) -> Result<Value> {
        self.join_text(a, start, Text::decimal(n, &mut itoa::Buffer::new()), spent)
    }

    #[inline(never)]
    fn push_element(&self, array: Value, start: &[Value], element: Value, spent: bool) -> Result<Value> {
        if !start.is_empty() {
            return self.join_elements(array, start, &[element], spent);
        }
        // A list that has been started is likely to grow.
        let started = self.make_room(4)?;
        self.extend_array(started, &[element]).map(|()| started).inspect_err(|_| _ = self.temporary(started))
    }

    #[inline(always)]
    fn join_elements(&self, left: Value, start: &[Value], end: &[Value], spent: bool) -> Result<Value> {
        if spent && self.is_sole(left) && !start.is_empty() {
            self.extend_array(left, end)?;
            return Ok(self.retain(left));
        }
        self.make_array(&[start, end])
    }

    /// The bytes of a buffer or string, or of an array of them.
    pub(super) fn bytes_of(&self, value: Value) -> Result<Option<Cow<'_, [u8]>>> {
        Ok(match self.view(value) {
            View::Buffer(bytes) => Some(bytes.into()),
            View::String(text) => Some(text.as_bytes().into()),
            View::Array(items) => Some(items.iter().map(|&item| self.byte(item)).collect::<Result<Vec<_>>>()?.into()),
            _ => None,
        })
    }

    pub(super) fn byte(&self, value: Value) -> Result<u8> {
        let Some(n) = self.int(value) else { fail!("Illegal rhs to byte lvalue") };
        u8::try_from(n).or_else(|_| fail!("Buffer byte value out of range: must be 0..255."))
    }

    /// `a op b` for a relation.
    pub fn compare(&self, relation: Relation, a: Value, b: Value) -> Result<bool> {
        if relation == Relation::Eq {
            return Ok(self.equal(a, b));
        }
        if let (Some(a), Some(b)) = (self.str(a), self.str(b)) {
            self.charge_reading(a.len().min(b.len()));
            return Ok(relation.holds(a, b));
        }
        if let (Some(a), Some(b)) = (self.int(a), self.int(b)) {
            return Ok(relation.holds(a, b));
        }
        let symbol = ["==", "<", "<=", ">", ">="][relation as usize];
        match (self.number(a), self.number(b)) {
            (Some(a), Some(b)) => Ok(relation.holds(a, b)),
            (Some(_), _) => Err(bad_argument(self, format_args!("2 to {symbol}"), "int or float", b)),
            _ if a.is(Tag::String) => Err(bad_argument(self, format_args!("2 to {symbol}"), "string", b)),
            _ => Err(bad_argument(self, format_args!("1 to {symbol}"), "int or string or float", a)),
        }
    }

    #[inline]
    pub(crate) fn unary(&self, unary: Unary, value: Value) -> Result<Value> {
        let same = || self.retain(value);
        Ok(match unary {
            Unary::Not => self.is_zero(value).into(),
            Unary::Sizeof => self.make_int(self.size_of(value) as i64),
            Unary::IntToFloat => self.int(value).map_or_else(same, |n| self.make_float(n as f64)),
            Unary::FloatToInt => self.float(value).map_or_else(same, |x| self.make_int(x as i64)),
            Unary::Neg => match self.view(value) {
                View::Int(n) => self.make_int(n.wrapping_neg()),
                View::Float(x) => self.make_float(-x),
                _ => fail!("Bad argument to unary minus"),
            },
            Unary::Complement => self.make_int(!self.int(value).ok_or_else(|| Error::new("Bad argument to ~\n"))?),
            Unary::Sqrt => match self.number(value) {
                Some(x) if x < 0.0 => fail!("math: sqrt(x) with (x < 0.0)"),
                Some(x) => self.make_float(libm::sqrt(x)),
                None => return Err(bad_argument(self, format_args!("1 to sqrt()"), "int or float", value)),
            },
        })
    }
}

impl Machine {
    /// `a op b`. If `a` is `spent`, its holder is about to let go of it, and it may be changed in place.
    #[inline(always)]
    pub(crate) fn binary(&mut self, operator: Operator, a: Value, b: Value, spent: bool) -> Result<Value> {
        let spent = spent && a != b;
        if a.is(Tag::String) && b.is(Tag::String) && matches!(operator, Operator::Add | Operator::Append) {
            return self.add_strings(a, b, spent);
        }
        match self.array(a).filter(|_| operator == Operator::Push) {
            Some(start) => self.push_element(a, start, b, spent),
            None if operator.needs_sequence() && operator != Operator::Push => self.reshape(operator, a, b, spent),
            None => self.other_binary(operator, a, b, spent),
        }
    }

    /// `first + rest[0] + rest[1] ...`, as a temporary.
    pub fn new_sum(&mut self, first: Value, rest: &[Value]) -> Result<Value> {
        self.sum(first, rest, false).map(|sum| self.temporary(sum))
    }

    /// As [`Self::new_sum`], but owned. A string that is `spent` may grow in place.
    #[inline(always)]
    pub(crate) fn sum(&mut self, first: Value, rest: &[Value], spent: bool) -> Result<Value> {
        /// Of a small int, with its sign.
        const DIGITS: usize = 10;
        let bytes = |term: Value| self.str(term).map(str::len).or_else(|| term.as_small().map(|_| DIGITS));
        let room = rest.iter().try_fold(0, |room, &term| Some(room + bytes(term)?));
        let mut leading = itoa::Buffer::new();
        let start = match first.as_small() {
            Some(n) if rest.first().is_some_and(|term| term.is(Tag::String)) => {
                Some(Text::decimal(n.into(), &mut leading))
            }
            _ => self.text(first),
        };
        let fits = |start: &Text<'_>| start.len() + room.unwrap_or(0) <= self.limits().string_bytes as usize;
        let (Some(start), Some(room)) = (start.filter(fits), room) else { return self.sum_in_steps(first, rest) };
        let sum = if spent && first.is(Tag::String) && self.is_sole(first) {
            self.reserve(first, room)?;
            self.retain(first)
        } else {
            self.make_joined(&[start], room + SPARE)?
        };
        let mut digits = itoa::Buffer::new();
        for &term in rest {
            // With the room there, this cannot fail.
            self.extend_string(
                sum,
                self.text(term).unwrap_or_else(|| Text::decimal(term.as_small().unwrap_or(0).into(), &mut digits)),
            )?;
        }
        self.charge(room / 64);
        Ok(sum)
    }

    #[inline(never)]
    fn sum_in_steps(&mut self, first: Value, rest: &[Value]) -> Result<Value> {
        rest.iter().try_fold(self.retain(first), |sum, &term| {
            let next = self.binary(Operator::Add, sum, term, false);
            self.release(sum);
            next
        })
    }

    #[inline(never)]
    fn other_binary(&mut self, operator: Operator, a: Value, b: Value, spent: bool) -> Result<Value> {
        self.check_overdraft()?;
        let adds = matches!(operator, Operator::Add | Operator::Append);
        if let Some(start) = self.text(a).filter(|_| adds) {
            if let Some(n) = self.int(b) {
                return self.add_digits(a, start, n, spent);
            }
        } else if let Some(start) = self.array(a) {
            match self.array(b) {
                Some(end) if adds => return self.join_elements(a, start, end, spent),
                Some(_) if matches!(operator, Operator::Sub | Operator::And | Operator::Or) => {
                    return self.set_operation(operator, a, b, spent);
                }
                _ => {}
            }
        } else if let Some(n) = self.int(a).zip(self.int(b)).and_then(|(a, b)| int_operation(operator, a, b)) {
            return Ok(self.make_int(n));
        } else if let Some(x) = self.number(a).zip(self.number(b)).and_then(|(a, b)| float_operation(operator, a, b)) {
            return Ok(self.make_float(x));
        }
        self.rare_binary(operator, a, b, spent)
    }

    #[inline(never)]
    fn rare_binary(&mut self, operator: Operator, a: Value, b: Value, spent: bool) -> Result<Value> {
        let adds = matches!(operator, Operator::Add | Operator::Append);
        match operator {
            Operator::Div if self.number(a).and(self.number(b)).is_some() => fail!("Division by zero"),
            Operator::Mod if self.int(a).and(self.int(b)).is_some() => fail!("Modulus by zero."),
            _ => {}
        }
        match (self.view(a), self.view(b)) {
            _ if operator == Operator::Push => {
                let mark = self.mark();
                let result = self.new_array(&[b]).and_then(|end| self.binary(Operator::Append, a, end, spent));
                self.release_to(mark);
                return result;
            }
            (View::Int(_) | View::Float(_), _) if operator == Operator::Append => {
                fail!("Left hand side of += is a number (or zero); right side is not a number.")
            }
            (View::Int(n), _) if let Some(end) = self.text(b).filter(|_| operator == Operator::Add) => {
                return self.make_joined(&[Text::decimal(n, &mut itoa::Buffer::new()), end], SPARE);
            }
            (View::String(_), _) | (_, View::String(_)) if operator == Operator::Add || adds && a.is(Tag::String) => {
                if let Some((start, end)) = self.as_text(a).zip(self.as_text(b)) {
                    return self.make_joined(&[Text::new(&start), Text::new(&end)], SPARE);
                }
            }
            (View::Mapping(_), View::Mapping(_)) if adds => {
                return self.add_mappings(a, b, operator == Operator::Append);
            }
            (View::Mapping(_), View::Mapping(_)) if operator == Operator::Mul => return self.compose(a, b),
            _ => {}
        }
        if let Some(start) = self.buffer(a).filter(|_| adds)
            && let Some(end) = self.bytes_of(b)?
        {
            if spent && self.is_sole(a) {
                return self.extend_buffer(a, &end).map(|()| self.retain(a));
            }
            return self.make_buffer(start.len() + end.len(), |to| {
                to[..start.len()].copy_from_slice(start);
                to[start.len()..].copy_from_slice(&end);
            });
        }
        if operator == Operator::Step {
            fail!("{} of non-numeric argument", if b == Value::ONE { "++" } else { "--" });
        }
        fail!("Bad type argument to {}. Had {} and {}.", symbol(operator), self.type_name(a), self.type_name(b))
    }

    /// What `value` becomes when it is added to a string.
    fn as_text(&self, value: Value) -> Option<Cow<'_, str>> {
        match self.view(value) {
            View::String(text) => Some(text.into()),
            View::Int(n) => Some(format!("{n}").into()),
            View::Float(x) if x.is_nan() => Some("nan".into()),
            View::Float(x) => Some(format!("{x:.6}").into()),
            View::Object(oid) => Some((self.hooks.object_name)(self, oid).into()),
            _ => None,
        }
    }

    /// Applies `operator` to what `slot` holds, in place where it can, and gives the new value.
    ///
    /// # Safety
    /// As for `Heap::replace`; and the caller must hold the slot's container.
    #[inline]
    pub(crate) unsafe fn update(&mut self, slot: *mut Value, operator: Operator, operand: Value) -> Result<Value> {
        // SAFETY: the caller vouches for the slot. Only `+=` on a mapping changes a container that others hold, and
        // so could move the slot; its result is the value that the slot already has.
        unsafe {
            let old = *slot;
            if operator == Operator::Append && old.is(Tag::Mapping) && operand.is(Tag::Mapping) {
                return self.add_mappings(old, operand, true);
            }
            let new = self.binary(operator, old, operand, true)?;
            self.heap.replace(slot, self.heap.retain(new));
            Ok(new)
        }
    }
}
