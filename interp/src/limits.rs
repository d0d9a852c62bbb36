//! What a machine may use.

/// A machine's limits, fixed when it is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Bytes of values, objects, programs and timers together. At most 8 GiB.
    pub memory: usize,
    /// Bytes of native code. Functions that get hot after that stay in the interpreter, until some code is freed.
    pub native_code: usize,
    /// Objects at one time. At most 2^24.
    pub objects: u32,
    /// Frames in one context.
    pub call_depth: u32,
    /// Calls from the host or an efun back into the machine, one inside another.
    pub nested_calls: u32,
    /// Bytes of the calling thread's stack that the machine may use.
    pub native_stack: usize,
    /// Bytes in a string.
    pub string_bytes: u32,
    /// Bytes in a buffer.
    pub buffer_bytes: u32,
    /// Elements in an array.
    pub elements: u32,
    /// Keys in a mapping.
    pub keys: u32,
}

/// Each position in a string or an array is a small int, and no negative int can pass for one.
const LONGEST: u32 = crate::Value::MAX_SMALL as u32;

impl Default for Limits {
    fn default() -> Self {
        Self {
            memory: 4 << 30,
            native_code: 256 << 20,
            objects: 1 << 22,
            call_depth: 10_000,
            nested_calls: 200,
            native_stack: 1 << 20,
            string_bytes: LONGEST,
            buffer_bytes: 1 << 30,
            elements: 1 << 27,
            keys: 1 << 27,
        }
    }
}

impl Limits {
    /// With no value allowed more than all of the memory. Efuns size their own buffers by these limits.
    pub(crate) fn within_memory(self) -> Self {
        let most = |limit: u32, bytes_each: usize| limit.min((self.memory / bytes_each).try_into().unwrap_or(u32::MAX));
        Self {
            string_bytes: most(self.string_bytes, 1).min(LONGEST),
            buffer_bytes: most(self.buffer_bytes, 1),
            elements: most(self.elements, 4).min(LONGEST),
            keys: most(self.keys, 16),
            ..self
        }
    }
}
