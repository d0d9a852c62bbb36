//! The loop that runs a game: timers, connections, sockets and signals take turns.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use hauki_interp::{Machine, Value};
use tokio::signal::unix::{SignalKind, signal};

use super::reactor::{Event, Reactor, Token};
use super::{names, sockets, users, web};
use crate::world::{Hosted, Stop, evaluation, jobs, master, promises, timers};

/// How long the last words may take to reach the players.
const LAST_WORDS: Duration = Duration::from_secs(1);
/// How long timers may keep a command waiting. In a busy game they get as long as the commands have just taken.
const TIMERS_TURN: Duration = Duration::from_millis(2);

/// Runs until the world has a reason to stop.
pub fn serve(vm: &mut Machine) -> io::Result<()> {
    let waker = vm.world_mut().net_mut().reactor()?.waker(Token::Jobs);
    vm.world_mut().jobs.set_waker(Box::new(move || waker.wake_by_ref()));
    let (mut events, mut rounds) = (Vec::new(), users::Rounds::default());
    let mut last_round = Duration::ZERO;
    while vm.world().stop.is_none() {
        jobs::run_done(vm);
        timers::run_due(vm, TIMERS_TURN.max(last_round));
        let started = Instant::now();
        let next_round = rounds.run(vm);
        last_round = started.elapsed();
        promises::sweep(vm);
        let world = vm.world_mut();
        if let Err(cause) = world.console.flush() {
            world.stop.get_or_insert(Stop::Output(cause));
        }
        let limit = [next_round, world.timers.wait(), world.stop.as_ref().map(|_| Duration::ZERO)];
        let limit = limit.into_iter().flatten().min();
        world.net_mut().reactor()?.wait(limit, &mut events);
        events.drain(..).for_each(|event| handle(vm, event));
    }
    users::close_all(vm);
    sockets::close_all(vm, |_| true);
    vm.world_mut().net_mut().reactor()?.linger(LAST_WORDS);
    Ok(())
}

fn handle(vm: &mut Machine, event: Event) {
    match event {
        Event::Arrived(arrival) => users::welcome(vm, *arrival),
        Event::Ready(Token::User(id)) => vm.world_mut().net_mut().users.wake(id),
        Event::Ready(Token::Socket(descriptor)) => sockets::attend(vm, descriptor),
        Event::Ready(Token::Jobs) => {}
        Event::Resolved(answer) => names::deliver(vm, *answer),
        Event::Metrics(reply) => _ = reply.send(web::metrics::page(vm)),
        Event::Signal(reason) => {
            tracing::info!("{reason}");
            vm.world_mut().budget.signal = None;
            let args = |vm: &Machine| Ok(vec![vm.new_string(reason)?, Value::ZERO, Value::ZERO]);
            evaluation::run(vm, |vm| master::consult(vm, "crash", args).map(drop));
            vm.world_mut().stop.get_or_insert(Stop::Shutdown(0));
        }
    }
}

/// Makes the first SIGTERM or SIGINT stop the game in good order. A second one ends the process at once.
pub fn stop_on_signals(vm: &mut Machine) -> io::Result<()> {
    let stopping = vm.world_mut().budget.signal.insert(Arc::default()).clone();
    let Reactor { handle, mailbox, .. } = vm.world_mut().net_mut().reactor()?;
    let _context = handle.enter();
    let kinds = [
        (SignalKind::terminate(), "SIGTERM: Process terminated"),
        (SignalKind::interrupt(), "SIGINT: Process interrupted"),
    ];
    for (kind, reason) in kinds {
        signal_hook::flag::register_conditional_default(kind.as_raw_value(), stopping.clone())?;
        signal_hook::flag::register(kind.as_raw_value(), stopping.clone())?;
        let (mut signals, mailbox) = (signal(kind)?, mailbox.clone());
        tokio::spawn(async move { signals.recv().await.map(|()| mailbox.post(Event::Signal(reason))) });
    }
    Ok(())
}
