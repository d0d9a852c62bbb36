//! The game's figures, in Prometheus's text format.

use std::fmt::Write;
use std::io;

use hauki_interp::Machine;
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use tokio::sync::oneshot;

use super::http::Request;
use crate::net::link::Stream;
use crate::net::reactor::{Event, Mailbox};
use crate::world::Hosted;

pub async fn answer(mut stream: Stream, mailbox: Mailbox) -> io::Result<()> {
    let request = Request::read(&mut stream).await?;
    if request.path != "/metrics" {
        return request.refuse(stream, "404 Not Found").await;
    }
    let (reply, page) = oneshot::channel();
    mailbox.post(Event::Metrics(reply));
    let page = page.await.map_err(io::Error::other)?;
    request.respond_with(stream, "200 OK", "text/plain; version=0.0.4", &page).await
}

pub fn page(vm: &Machine) -> String {
    let (world, net) = (vm.world(), vm.world().net());
    let cpu = getrusage(UsageWho::RUSAGE_SELF).map_or(0, |it| (it.user_time() + it.system_time()).num_microseconds());
    let traffic = || net.ports.iter().map(|port| port.traffic).chain([net.sockets.traffic]);
    let (received, sent) = traffic().fold((0, 0), |(a, b), each| (a + each.incoming.bytes, b + each.outgoing.bytes));
    let figures = [
        ("hauki_connections", "Clients that are connected.", net.users.all().len() as f64),
        ("hauki_connections_total", "Clients that have come.", net.users.arrivals as f64),
        ("hauki_commands_total", "Lines, keys and messages from clients.", net.users.commands as f64),
        ("hauki_errors_total", "Run-time errors that nothing caught.", world.uncaught_errors as f64),
        ("hauki_sockets", "Open sockets of LPC.", net.sockets.all().flatten().count() as f64),
        ("hauki_received_bytes_total", "Bytes read from clients and sockets.", received as f64),
        ("hauki_sent_bytes_total", "Bytes written to clients and sockets.", sent as f64),
        ("hauki_heap_bytes", "Memory that LPC's values and objects take.", vm.memory_used() as f64),
        ("process_cpu_seconds_total", "User and system CPU time.", cpu as f64 / 1e6),
        ("process_start_time_seconds", "When the game started.", world.activity.start.time.as_second() as f64),
    ];
    figures.into_iter().fold(String::new(), |mut page, (name, help, value)| {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        writeln!(page, "# HELP {name} {help}\n# TYPE {name} {kind}\n{name} {value}").ok();
        page
    })
}
