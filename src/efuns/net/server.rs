//! This host, its ports and its traffic.

use hauki_interp::{Args, Machine, Result, Value, fail};

use crate::config::PortKind;
use crate::efuns::calls::function;
use crate::net::ports::OpenPort;
use crate::net::sockets::show_address;
use crate::net::{Traffic, names, users};
use crate::world::{self, Hosted, evaluation};

efuns! {
    /// The name of this computer.
    "string query_host_name()", Pure => |vm, _| vm.new_string(&dns_lookup::get_hostname().unwrap_or_default());
    /// Looks up a host's name or address, and gives a key. Later a function is called with the name, the address and
    /// that key; what was not found is 0. Only a game can do this.
    "int resolve(string, string|function)", ReadsFrames => resolve;
    /// `({ N, protocol, port, uses TLS })` for each `external_port_N`.
    "mixed *sys_network_ports()", Pure => sys_network_ports;
    /// Reads the certificate and key of `external_port_N` again. If that fails the old ones stay.
    "void sys_reload_tls(int)", Pure => sys_reload_tls;
    /// The packets and bytes so far, in and out, of each port, of the sockets and in total.
    "mapping network_stats()", Any => network_stats;
    /// A line for each open port, connection and socket.
    "string dump_file_descriptors()", Pure => dump_file_descriptors;
}

fn resolve(vm: &mut Machine, args: &Args) -> Result<Value> {
    let key = names::resolve(vm, args.str(vm, 0)?.to_owned(), function(vm, args, 1)?)?;
    Ok(vm.new_int(key))
}

fn sys_network_ports(vm: &mut Machine, _: &Args) -> Result<Value> {
    let describe = |OpenPort { port, .. }: &OpenPort| {
        let protocol = vm.new_string(match port.kind {
            PortKind::Telnet => "telnet",
            PortKind::Binary => "binary",
            PortKind::Ascii => "ascii",
            PortKind::Mud => "mud",
            PortKind::WebSocket => "websocket",
        })?;
        vm.new_array(&[
            Value::small(port.slot as i32),
            protocol,
            Value::small(port.number.into()),
            port.tls.is_some().into(),
        ])
    };
    vm.new_array(&vm.world().net().ports.iter().map(describe).collect::<Result<Vec<_>>>()?)
}

fn sys_reload_tls(vm: &mut Machine, args: &Args) -> Result<Value> {
    let (slot, world) = (args.int(vm, 0)?, vm.world());
    let open = world.net().ports.iter().find(|open| open.port.slot as i64 == slot);
    let Some((open, files)) = open.and_then(|open| Some((open, open.port.tls.as_ref()?))) else {
        fail!("sys_reload_tls(): external_port_{slot} is no port with TLS.");
    };
    if let Err(error) = open.reload_tls(&world.config, files) {
        fail!("sys_reload_tls(): {error}.");
    }
    Ok(Value::ZERO)
}

fn network_stats(vm: &mut Machine, _: &Args) -> Result<Value> {
    let net = vm.world().net();
    let ports = net.ports.iter().map(|open| (format!("port {}", open.port.number), open.traffic));
    let mut figures = indexmap::IndexMap::<String, u64>::new();
    for (place, Traffic { incoming, outgoing }) in ports.chain([("sockets".into(), net.sockets.traffic)]) {
        for (direction, flow) in [("incoming", incoming), ("outgoing", outgoing)] {
            for (unit, amount) in [("packets", flow.packets), ("volume", flow.bytes)] {
                *figures.entry(format!("{direction} {unit} total")).or_default() += amount;
                figures.insert(format!("{direction} {unit} {place}"), amount);
            }
        }
    }
    let fields: Vec<_> = figures.iter().map(|(name, &amount)| (name.as_str(), vm.new_int(amount as i64))).collect();
    evaluation::record(vm, &fields)
}

fn dump_file_descriptors(vm: &mut Machine, _: &Args) -> Result<Value> {
    let net = vm.world().net();
    let line = |kind, address: Option<_>, holder: Option<_>| {
        let holder = holder.map(|oid| world::object_name(vm, oid)).unwrap_or_default();
        format!("{kind:<10} {:<45} {holder}", address.map(show_address).unwrap_or_default()).trim_end().to_owned()
            + "\n"
    };
    let peer = |user| users::connection(vm.world(), user).map(|connection| connection.peer);
    let ports = net.ports.iter().map(|open| line("port", Some(open.address), None));
    let users = net.users.all().map(|user| line("connection", peer(user), Some(user)));
    let sockets = net.sockets.all().flatten();
    let sockets = sockets.map(|each| line("socket", each.socket.remote.or(each.socket.local), Some(each.owner)));
    vm.new_string(&ports.chain(users).chain(sockets).collect::<String>())
}
