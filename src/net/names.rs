//! Host names, looked up off the game's thread.

use std::net::IpAddr;

use foldhash::HashMap;
use hauki_interp::{Machine, Result, Value, fail};

use super::Net;
use super::reactor::Event;
use crate::world::callbacks::Callback;
use crate::world::{Hosted, commands, evaluation};

/// The most look-ups of either kind that may be under way.
const MAX_PENDING: usize = 1024;

#[derive(Default)]
pub struct Names {
    /// The calls of `resolve` by key, each with its player, pinned.
    requests: HashMap<i64, (Callback, Value)>,
    next_key: i64,
    unnamed_peers: usize,
}

pub struct Answer {
    asker: Asker,
    name: Option<String>,
    address: Option<IpAddr>,
}

enum Asker {
    Request(i64),
    Peer(super::users::Id),
}

/// Finds the name of an address, or the address of a name.
fn look_up(net: &mut Net, asker: Asker, question: String) -> std::io::Result<()> {
    let reactor = net.reactor()?;
    let mailbox = reactor.mailbox.clone();
    reactor.handle.spawn_blocking(move || {
        let (name, address) = match question.parse() {
            Ok(address) => (dns_lookup::lookup_addr(&address).ok(), Some(address)),
            Err(_) => {
                // Mudlibs expect four numbers where there is a choice.
                let address = dns_lookup::lookup_host(&question).ok().and_then(|all| all.min_by_key(IpAddr::is_ipv6));
                (Some(question), address)
            }
        };
        mailbox.post(Event::Resolved(Box::new(Answer { asker, name, address })));
    });
    Ok(())
}

pub(super) fn name_peer(net: &mut Net, id: super::users::Id, address: IpAddr) {
    if !address.is_loopback() && net.names.unnamed_peers < MAX_PENDING {
        net.names.unnamed_peers += usize::from(look_up(net, Asker::Peer(id), address.to_string()).is_ok());
    }
}

/// Starts a look-up for the current object, and gives its key.
pub fn resolve(vm: &mut Machine, question: String, function: Value) -> Result<i64> {
    let world = vm.world_mut();
    if !world.serving {
        fail!("resolve() needs a game that is being served.");
    }
    if world.net().names.requests.len() >= MAX_PENDING {
        fail!("resolve(): {MAX_PENDING} look-ups are under way already.");
    }
    let key = world.net().names.next_key;
    if let Err(cause) = look_up(world.net_mut(), Asker::Request(key), question) {
        fail!("resolve(): {cause}.");
    }
    let request = (Callback::new(vm, function, &[])?, vm.pin(commands::player_for_later(vm)));
    let names = &mut vm.world_mut().net_mut().names;
    names.requests.insert(key, request);
    names.next_key += 1;
    Ok(key)
}

pub(super) fn deliver(vm: &mut Machine, Answer { asker, name, address }: Answer) {
    let net = vm.world_mut().net_mut();
    match asker {
        Asker::Peer(id) => {
            net.names.unnamed_peers -= 1;
            if let Some(connection) = net.users.get_mut(id) {
                connection.host_name = name.map(Box::from);
            }
        }
        Asker::Request(key) => {
            let Some((callback, player)) = net.names.requests.remove(&key) else { return };
            evaluation::run(vm, |vm| {
                let text = |text: Option<String>| text.map_or(Ok(Value::NIL), |text| vm.new_string(&text));
                let args = [text(name)?, text(address.map(|address| address.to_string()))?, vm.new_int(key)];
                commands::as_player(vm, vm.object(player), |vm| callback.lend(vm).call(vm, &args))
            });
            callback.release(vm);
            vm.unpin(player);
        }
    }
}
