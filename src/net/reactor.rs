//! Waiting for something to happen.

use std::future::poll_fn;
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Wake, Waker};
use std::time::Duration;

use tokio::runtime::{Builder, Handle, Runtime};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;
use tokio::time::{Instant, Sleep};

use super::link::Link;
use super::ports::Arrival;
use super::{names, users};

/// How many names may be looked up, or web pages read, at one time.
const THREADS: usize = 8;
/// How long a closed connection may take to accept what was still to be sent.
const FAREWELL: Duration = Duration::from_secs(30);
/// The longest wait. It keeps the deadline in the timer's range.
const NAP: Duration = Duration::from_secs(3600);

pub enum Event {
    Arrived(Box<Arrival>),
    Ready(Token),
    Resolved(Box<names::Answer>),
    Metrics(oneshot::Sender<String>),
    /// What to tell the master.
    Signal(&'static str),
}

/// What may be worth reading or writing. A token that is stale does no harm.
#[derive(Clone, Copy)]
pub enum Token {
    User(users::Id),
    Socket(usize),
    Jobs,
}

#[derive(Clone)]
pub struct Mailbox(mpsc::UnboundedSender<Event>);

impl Mailbox {
    pub fn post(&self, event: Event) {
        // Only a VM that is being dropped takes no events.
        self.0.send(event).ok();
    }
}

struct Bell(Mailbox, Token);

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        self.0.post(Event::Ready(self.1));
    }
}

pub struct Reactor {
    pub handle: Handle,
    pub mailbox: Mailbox,
    events: mpsc::UnboundedReceiver<Event>,
    alarm: Pin<Box<Sleep>>,
    farewells: JoinSet<()>,
    runtime: Background,
}

/// A runtime whose end does not wait for a name server.
struct Background(Option<Runtime>);

impl Background {
    fn block_on(&self, future: impl Future<Output = ()>) {
        self.0.iter().zip([future]).for_each(|(runtime, future)| runtime.block_on(future));
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

impl Reactor {
    pub fn new() -> io::Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().max_blocking_threads(THREADS).build()?;
        let handle = runtime.handle().clone();
        let (sender, events) = mpsc::unbounded_channel();
        let _context = runtime.enter();
        let alarm = Box::pin(tokio::time::sleep(NAP));
        let runtime = Background(Some(runtime));
        Ok(Self { handle, mailbox: Mailbox(sender), events, alarm, farewells: JoinSet::new(), runtime })
    }

    pub fn waker(&self, token: Token) -> Waker {
        Arc::new(Bell(self.mailbox.clone(), token)).into()
    }

    /// Adds to `found` what has happened, after waiting up to `limit` for the first thing.
    pub fn wait(&mut self, limit: Option<Duration>, found: &mut Vec<Event>) {
        let Self { events, alarm, runtime, .. } = self;
        if limit == Some(Duration::ZERO) || !events.is_empty() {
            runtime.block_on(tokio::task::yield_now());
        } else {
            // The deadline seldom changes from one command to the next, and setting it can cost a system call.
            let deadline = Instant::now() + limit.unwrap_or(NAP).min(NAP);
            if alarm.is_elapsed() || deadline + Duration::from_micros(500) < alarm.deadline() {
                alarm.as_mut().reset(deadline);
            }
            runtime.block_on(poll_fn(|context| match events.poll_recv_many(context, found, usize::MAX) {
                std::task::Poll::Pending => alarm.as_mut().poll(context),
                ready => ready.map(drop),
            }));
        }
        found.extend(std::iter::from_fn(|| events.try_recv().ok()));
    }

    /// Closes a link once the other end has taken what is left.
    pub fn dismiss(&mut self, link: Link) {
        while self.farewells.try_join_next().is_some() {}
        self.farewells.spawn_on(async { _ = tokio::time::timeout(FAREWELL, link.close()).await }, &self.handle);
    }

    /// Gives the links that have been dismissed up to `limit` to close.
    pub fn linger(&mut self, limit: Duration) {
        let all_closed = std::mem::take(&mut self.farewells).join_all();
        self.runtime.block_on(async { _ = tokio::time::timeout(limit, all_closed).await });
    }
}
