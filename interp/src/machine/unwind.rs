//! What happens to an error: it is reported once, and then frames are dropped until one handles it.

use alloc::{string::String, vec::Vec};

use super::{Frame, Machine, Start};
use crate::heap::Text;
use crate::heap::layout::Layout;
use crate::{Error, ErrorKind, Result, TraceFrame, Value};

/// The most frames that are kept of an error in an async function.
const ASYNC_TRACE: usize = 24;

impl Machine {
    /// The error that gives `value` to the nearest handler.
    pub fn throw(&mut self, value: Value) -> Error {
        self.set_thrown(self.retain(value));
        Error::of(ErrorKind::Thrown, String::new())
    }

    pub(crate) fn rethrow(&mut self, value: Value) -> Error {
        let thrown = self.throw(value);
        let mut error = self.interrupted.take().unwrap_or(thrown);
        error.0.reported = true;
        if error.kind == ErrorKind::Runtime && self.str(value).and_then(|text| text.get(1..)) != Some(&error.message) {
            // Another cleanup has run since this error was put aside.
            error.0.kind = ErrorKind::Thrown;
        }
        error
    }

    pub(super) fn set_thrown(&mut self, owned: Value) {
        let old = core::mem::replace(&mut self.thrown, owned);
        self.release(old);
    }

    /// What a handler in the host would receive for `error`, as a temporary.
    pub fn error_value(&self, error: &Error) -> Result<Value> {
        Ok(self.temporary(self.make_error_value(error)?))
    }

    fn make_error_value(&self, error: &Error) -> Result<Value> {
        match error.kind {
            ErrorKind::Thrown => Ok(self.retain(self.thrown)),
            _ => self.make_joined(&[Text::new("*"), Text::new(&error.message)], 0),
        }
    }

    /// Gives the error its trace and tells the host, unless that has been done.
    pub fn report(&mut self, error: &mut Error) {
        if error.is_wait() {
            if error.kind == ErrorKind::Suspend || self.may_wait() {
                return;
            }
            *error = Error::new("Cannot wait inside a call that the driver makes.\n");
        }
        if core::mem::replace(&mut error.0.reported, true) {
            return;
        }
        let catches = |frame: &&Frame| {
            let source = frame.plan().sources[frame.op_index()];
            source.handler.is_some() && !source.cleanup
        };
        let catcher = self.frame_records().iter().rev().find(catches).filter(|_| error.kind != ErrorKind::Fatal);
        let caught = catcher.is_some();
        match catcher {
            None => error.0.trace = self.trace(),
            Some(frame) if frame.plan().promise.is_some() => {
                self.async_trace = self.lines().take(ASYNC_TRACE).collect()
            }
            Some(_) => {}
        }
        match error.kind {
            ErrorKind::Thrown if caught => return,
            ErrorKind::Thrown => error.0.message = "Throw with no catch.\n".into(),
            _ => {}
        }
        if !core::mem::replace(&mut self.reporting, true) {
            // The hook may run LPC, which needs frames even if those ran out, and may throw values of its own.
            let (thrown, mark) = (core::mem::replace(&mut self.thrown, Value::NIL), self.mark());
            self.frame_limit = self.frame_limit.wrapping_add(Layout::SPARE_FRAMES);
            (self.hooks.error)(self, error, caught);
            self.frame_limit = self.frame_limit.wrapping_sub(Layout::SPARE_FRAMES);
            self.release_to(mark);
            self.set_thrown(thrown);
            self.reporting = false;
        }
    }

    /// The running context's frames, innermost first.
    pub fn trace(&self) -> Vec<TraceFrame> {
        self.lines().collect()
    }

    /// The innermost frames of the latest error that an async function has caught.
    pub fn take_async_trace(&mut self) -> Vec<TraceFrame> {
        core::mem::take(&mut self.async_trace)
    }

    fn lines(&self) -> impl Iterator<Item = TraceFrame> {
        self.frames().map(|frame| TraceFrame::at(frame.code(), frame.line()))
    }

    /// Gets a reported error ready for a handler's `CATCH`, or gives it back if no handler may have it.
    pub(crate) fn deliver(&mut self, error: Error, cleanup: bool) -> Result<()> {
        if !matches!(error.kind, ErrorKind::Runtime | ErrorKind::Thrown) {
            return Err(error);
        }
        self.set_thrown(self.make_error_value(&error)?);
        if cleanup {
            self.interrupted = Some(error);
        }
        Ok(())
    }

    /// Drops interpreted frames until one handles `error` and is left at its handler, an async one waits, or
    /// `outermost` is gone.
    #[cold]
    pub(super) fn unwind(&mut self, outermost: *mut Frame, mut error: Error) -> Result<Start> {
        if error.kind == ErrorKind::Suspend {
            return Ok(self.suspend_frame().map_or_else(Start::Fail, Start::Return));
        }
        self.report(&mut error);
        while self.frame() >= outermost {
            // SAFETY: the frames from `outermost` up are running and interpreted.
            let frame = unsafe { *self.frame() };
            // A time slice ends for the whole context.
            let is_interrupted =
                (error.is_wait() || error.kind == ErrorKind::Fatal) && !self.waiting.between_operations;
            let promise = if is_interrupted { frame.promise(self) } else { None };
            promise.inspect(|&promise| (self.hooks.interrupt)(self, promise, &error));
            if error.is_wait() {
                self.put_aside(frame);
                let Some(promise) = promise else { continue };
                self.park(error.kind);
                return Ok(Start::Return(self.retain(promise)));
            }
            let source = frame.plan().sources[frame.op_index()];
            if let Some(handler) = source.handler {
                match self.deliver(error, source.cleanup) {
                    Ok(()) => {
                        // SAFETY: as above.
                        unsafe { (*self.frame()).op = &frame.plan().ops[handler.get() as usize] };
                        return Ok(Start::Here);
                    }
                    Err(undelivered) => error = undelivered,
                }
            }
            self.close_frame(frame.slots);
        }
        Err(error)
    }
}
