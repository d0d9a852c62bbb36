//! Joins the layers: what the world calls in the efuns, the network and the host.

use hauki_interp::Machine;

use crate::compiler::Efun;
use crate::efuns::{self, editor};
use crate::net::{sockets, users};
use crate::world::Hosted;
use crate::world::layers::Services;

pub const SERVICES: Services = Services {
    efun,
    efun_names,
    substitute: efuns::prelude::substitute,
    frame_variables: efuns::probes::variables,
    editor_prompt: editor::prompt,
    editor_input: editor::input,
    abandon_editor: editor::abandon,
    send: users::send,
    send_quietly: users::send_quietly,
    close_connection: users::forget,
    close_sockets: |vm, oid| sockets::close_all(vm, |owner| owner == oid),
};

fn efun<'a>(vm: &'a Machine, name: &str) -> Option<Efun<'a>> {
    let host = vm.world().host();
    if host.is_confined && efuns::reaches_outside(name, vm.world().files.has_root()) {
        return None;
    }
    if let Some(function) = host.functions.declaration(name) {
        return Some(function);
    }
    Some(Efun { signature: efuns::named(name)?.signature, syscall: efuns::syscall_id(name).unwrap_or_default() })
}

fn efun_names(vm: &Machine) -> Vec<&str> {
    let efuns = efuns::FAMILIES.iter().flat_map(|family| family.efuns).map(efuns::Declaration::name);
    efuns.chain(vm.world().host().functions.names()).collect()
}
