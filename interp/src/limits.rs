//! What a machine may use.

/// A machine's limits, fixed when it is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Bytes of ledger, Data Arena and State Arena together. At most 8 GiB.
    pub memory: usize,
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

impl Default for Limits {
    fn default() -> Self {
        Self {
            memory: 4 << 30,
            objects: 1 << 22,
            call_depth: 10_000,
            nested_calls: 200,
            native_stack: 1 << 20,
            string_bytes: 1 << 30,
            buffer_bytes: 1 << 30,
            elements: 1 << 27,
            keys: 1 << 27,
        }
    }
}
