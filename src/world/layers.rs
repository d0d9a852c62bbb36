//! All that the world knows of the layers above it. It keeps their state without looking in, and calls them through one
//! table, as the machine does with its host.

use hauki_interp::{Erased, FrameView, Machine, Oid, Result, Value};

use super::World;
use crate::compiler::{Argument, Efun, Substitute};

pub struct Layers {
    pub net: Erased,
    pub efuns: Erased,
    /// The Rust program that holds the VM.
    pub host: Erased,
    pub services: &'static Services,
}

pub struct Services {
    /// An efun or host function, if programs may call it.
    pub efun: for<'a> fn(&'a Machine, &str) -> Option<Efun<'a>>,
    /// Those of all that `efun` may give.
    pub efun_names: fn(&Machine) -> Vec<&str>,
    pub substitute: Substituter,
    /// The arguments and the locals of a frame, as far as a trace shows them.
    pub frame_variables: fn(&Machine, &FrameView) -> [Vec<Value>; 2],

    /// The prompt of the editor that takes a user's input, if there is one.
    pub editor_prompt: fn(&Machine, Oid) -> Option<&'static str>,
    pub editor_input: fn(&mut Machine, Oid, &str) -> Result<()>,
    /// Ends an object's editing, if it has begun any.
    pub abandon_editor: fn(&mut Machine, Oid) -> Result<()>,

    /// Sends a string or a buffer to an object's client, and shows it to its shadows and its snooper.
    pub send: fn(&mut Machine, Oid, Value) -> Result<()>,
    /// Sends text to the client alone, so no LPC runs.
    pub send_quietly: fn(&mut World, Oid, &str),
    /// Each ends a part of an object that is being destructed, and runs no LPC.
    pub close_connection: fn(&mut Machine, Oid),
    pub close_sockets: fn(&mut Machine, Oid),
}

/// What runs in place of a call of an efun with these arguments, which are `None` if they are spread.
type Substituter = fn(&mut Machine, &str, Option<&[Argument]>) -> Result<Option<Substitute>>;

impl World {
    #[inline]
    pub fn services(&self) -> &'static Services {
        self.layers.services
    }
}
