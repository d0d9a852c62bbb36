//! State that its keeper knows nothing of.

use alloc::boxed::Box;
use core::any::{Any, TypeId};

/// A `Box<dyn Any>` that is opened without a virtual call, which every syscall would otherwise pay for.
pub struct Erased {
    type_id: TypeId,
    value: Box<dyn Any + Send>,
}

impl Erased {
    pub fn new(value: Box<dyn Any + Send>) -> Self {
        Self { type_id: (*value).type_id(), value }
    }

    /// # Panics
    /// If it holds another type.
    #[inline]
    pub fn get<T: Any>(&self) -> &T {
        assert!(self.type_id == TypeId::of::<T>(), "the state has another type");
        // SAFETY: the type was just checked.
        unsafe { &*(&raw const *self.value).cast() }
    }

    /// As [`Self::get`].
    #[inline]
    pub fn get_mut<T: Any>(&mut self) -> &mut T {
        self.get::<T>();
        // SAFETY: `get` has just checked the type.
        unsafe { &mut *(&raw mut *self.value).cast() }
    }
}
