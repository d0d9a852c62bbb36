//! Fuzz targets for all that hauki parses. Each is a function of bytes that panics on a finding, and says whether its
//! input was accepted, so that a run can tell that it gets past the first check.

mod efuns;
mod formats;
mod verifier;

use std::io;
use std::time::Duration;

use hauki::compiler::Dialect;
use hauki::config::Config;
use hauki::telnet::{self, Side, Telnet};
use hauki::{Builder, JitMode, Vm};

pub use efuns::efuns;
pub use formats::{pattern, save, sprintf, sscanf};
pub use verifier::verifier;

/// Programs in this VM have no files, network or processes, and soon run out of time and memory.
fn builder() -> Builder {
    let limited = Vm::builder().memory_limit(4 << 20).time_limit(Duration::from_millis(20));
    limited.jit(JitMode::Off).output(io::sink()).log(io::sink())
}

/// What is left of an input. After its end come zeros.
struct Bytes<'a>(&'a [u8]);

impl<'a> Bytes<'a> {
    fn byte(&mut self) -> u8 {
        self.0.split_off_first().copied().unwrap_or(0)
    }

    fn below(&mut self, end: usize) -> usize {
        let wide = if end > 256 { usize::from(self.byte()) << 8 } else { 0 };
        (wide | usize::from(self.byte())) % end
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    fn run(&mut self, most: usize) -> &'a [u8] {
        let len = self.below(most + 1).min(self.0.len());
        self.0.split_off(..len).unwrap_or_default()
    }
}

/// LPC source. What compiles must pass the verifier, and is run.
pub fn source(input: &[u8]) -> bool {
    let mut vm = builder().source("/input.lpc", input).build().unwrap();
    let result = vm.load("/input").map(|object| vm.call::<()>(&object, "main", ()).ok());
    assert!(!result.as_ref().is_err_and(|error| error.to_string().contains("invalid bytecode")), "{result:?}");
    vm.ast_json("/input").ok();
    vm.machine().audit().unwrap();
    result.is_ok()
}

/// A config file, and a `local_options` header. Nothing that they name is opened.
pub fn config(input: &[u8]) -> bool {
    let mut dialect = Dialect::default();
    dialect.read_local_options(input).ok();
    let Ok((config, _)) = Config::read(&String::from_utf8_lossy(input), dialect) else { return false };
    assert!(config.limits().region_bytes() > 0);
    hauki::Options::for_game(config);
    true
}

/// What a client sends. Where its packets end must make no difference, and the answers must stay in proportion.
pub fn telnet(input: &[u8]) -> bool {
    let hear = |packet: usize| {
        let (mut state, mut text, mut notices, mut wire) = (Telnet::default(), Vec::new(), Vec::new(), Vec::new());
        for option in [telnet::ECHO, telnet::MCCP2, telnet::GMCP, telnet::CHARSET] {
            state.request(Side::Server, option, true, &mut wire);
        }
        for option in [telnet::TERMINAL_TYPE, telnet::WINDOW_SIZE, telnet::NEW_ENVIRON] {
            state.request(Side::Client, option, true, &mut wire);
        }
        input.chunks(packet).for_each(|bytes| state.receive(bytes, &mut text, &mut notices, &mut wire));
        state.end_compression(&mut wire);
        (text, notices, wire)
    };
    let whole = hear(usize::MAX);
    assert_eq!(whole, hear(1 + input.len() % 7));
    assert!(whole.0.len() <= input.len() && whole.2.len() <= 64 + 8 * input.len());
    !whole.1.is_empty()
}
