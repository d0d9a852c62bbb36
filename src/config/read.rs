//! Reading a config file: one `key : value` a line, and `#` starts a comment.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use super::keys::OBSOLETE;
use super::{Config, Int, Port, PortKind, Text, Tls};
use crate::compiler::Dialect;

const PORT_SLOTS: usize = 5;
const COMMAND_SLOTS: usize = 100;
const REQUIRED: [Text; 3] = [Text::Name, Text::MudlibDirectory, Text::MasterFile];

/// A warning or an error about a config file.
#[derive(Debug, PartialEq, Eq)]
pub struct Remark {
    /// `None` if it is about the file as a whole.
    pub line: Option<usize>,
    pub text: String,
}

impl fmt::Display for Remark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.line.map_or(Ok(()), |line| write!(f, "line {line}: "))?;
        f.write_str(&self.text)
    }
}

impl std::error::Error for Remark {}

struct Reader {
    config: Config,
    /// The line on which each key was set.
    seen: BTreeMap<String, usize>,
    /// By slot, with their lines. They may come before their ports.
    certificates: BTreeMap<usize, (usize, Tls)>,
    warnings: Vec<Remark>,
}

impl Config {
    /// The settings that `text` gives, and the warnings about it.
    pub fn read(text: &str, dialect: Dialect) -> Result<(Self, Vec<Remark>), Remark> {
        let mut reader =
            Reader { config: Self::of_game(), seen: BTreeMap::new(), certificates: BTreeMap::new(), warnings: vec![] };
        for (line, content) in (1..).zip(text.lines().flat_map(|line| line.split('\r'))) {
            let content = content.split('#').next().unwrap_or_default().trim();
            if !content.is_empty() {
                reader.read_line(line, content).map_err(|text| Remark { line: Some(line), text })?;
            }
        }
        reader.finish(dialect)
    }
}

impl Reader {
    fn read_line(&mut self, line: usize, content: &str) -> Result<(), String> {
        let warning = match content.split_once(':') {
            None => format!("`{content}` is ignored: a setting is `key : value`"),
            Some((key, value)) => {
                let key = key.split_whitespace().collect::<Vec<_>>().join(" ").to_ascii_lowercase();
                if let Some(first) = self.seen.get(&key) {
                    format!("`{key}` is ignored: line {first} has set it")
                } else if OBSOLETE.contains(&key.as_str()) {
                    format!("`{key}` is obsolete, and has no effect")
                } else if self.set(line, &key, value.trim()).map_err(|fault| format!("`{key}` {fault}"))? {
                    self.seen.insert(key, line);
                    return Ok(());
                } else {
                    format!("`{key}` is unknown{}", suggestion(&key))
                }
            }
        };
        self.warnings.push(Remark { line: Some(line), text: warning });
        Ok(())
    }

    /// Says whether the key is known.
    fn set(&mut self, line: usize, key: &str, value: &str) -> Result<bool, String> {
        let slot = |prefix: &str, suffix: &str, most: usize| {
            let number = key.strip_prefix(prefix)?.strip_suffix(suffix)?.parse().ok();
            number.filter(|number| (1..=most).contains(number))
        };
        if value.contains(char::REPLACEMENT_CHARACTER) {
            return Err("is not valid text: name the file's encoding with --source-encoding".into());
        } else if key == Int::Port.name() {
            self.add_port(1, PortKind::Telnet, value)?;
        } else if let Some(key) = Int::named(key) {
            let least = i64::from(key.is_limit());
            let number = value.parse().ok().filter(|&number| number >= least);
            let number = number.ok_or_else(|| format!("must be a whole number, {least} or more, not `{value}`"))?;
            self.config.set_int(key, number);
        } else if let Some(key) = Text::named(key) {
            self.set_text(key, value)?;
        } else if let Some(slot) = slot("external_port_", "", PORT_SLOTS) {
            let (kind, number) = value.split_once(char::is_whitespace).unwrap_or((value, ""));
            self.add_port(slot, port_kind(kind)?, number.trim())?;
        } else if let Some(slot) = slot("external_port_", "_tls", PORT_SLOTS) {
            let file = |name: &str| value.split_whitespace().find_map(|part| part.strip_prefix(name)).map(Into::into);
            let (cert, key) = file("cert=").zip(file("key=")).ok_or("must be `cert=FILE key=FILE`")?;
            self.certificates.insert(slot, (line, Tls { cert, key }));
        } else if let Some(slot) = slot("external_cmd_", "", COMMAND_SLOTS) {
            self.config.external_commands.insert(slot, value.into());
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn set_text(&mut self, key: Text, value: &str) -> Result<(), String> {
        let value = match key {
            _ if value.is_empty() && REQUIRED.contains(&key) => return Err("must not be empty".into()),
            _ if value.is_empty() => return Ok(()),
            Text::MudIp if value.parse::<std::net::IpAddr>().is_err() => {
                return Err(format!("must be an IP address, not `{value}`"));
            }
            Text::DefaultFailMessage => format!("{value}\n"),
            Text::GlobalIncludeFile if !value.starts_with(['"', '<']) => format!("\"{value}\""),
            _ => value.into(),
        };
        self.config.set_text(key, value);
        Ok(())
    }

    fn add_port(&mut self, slot: usize, kind: PortKind, number: &str) -> Result<(), String> {
        let number = number.parse().map_err(|_| format!("needs a port from 0 to 65535, not `{number}`"))?;
        if self.config.ports.iter().any(|port| port.slot == slot) {
            return Err("sets the first port again: keep `port number` or `external_port_1`, not both".into());
        }
        self.config.ports.push(Port { slot, kind, number, tls: None });
        Ok(())
    }

    fn finish(self, mut dialect: Dialect) -> Result<(Config, Vec<Remark>), Remark> {
        let Self { mut config, seen, certificates, mut warnings } = self;
        if let Some(key) = REQUIRED.iter().find(|key| !seen.contains_key(key.name())) {
            return Err(Remark { line: None, text: format!("`{}` is missing", key.name()) });
        }
        config.ports.sort_by_key(|port| port.slot);
        for (slot, (line, tls)) in certificates {
            match config.ports.iter_mut().find(|port| port.slot == slot) {
                Some(port) => port.tls = Some(tls),
                None => warnings.push(Remark { line: Some(line), text: format!("there is no `external_port_{slot}`") }),
            }
        }
        let first_port = config.ports.first().map_or(0, |port| port.number);
        config.set_int(Int::Port, first_port.into());
        dialect.port = first_port;
        dialect.mud_name = config.text(Text::Name).into();
        dialect.global_include = Some(config.text(Text::GlobalIncludeFile)).filter(|it| !it.is_empty()).map(Into::into);
        Int::ALL.iter().for_each(|&key| dialect.set_switch(key.name(), config.flag(key)));
        config.dialect = Arc::new(dialect);
        Ok((config, warnings))
    }
}

fn port_kind(name: &str) -> Result<PortKind, String> {
    Ok(match name.to_ascii_lowercase().as_str() {
        "telnet" => PortKind::Telnet,
        "binary" => PortKind::Binary,
        "ascii" => PortKind::Ascii,
        "mud" => PortKind::Mud,
        "websocket" => PortKind::WebSocket,
        _ => return Err(format!("must start with telnet, websocket, ascii, binary or MUD, not `{name}`")),
    })
}

fn suggestion(unknown: &str) -> String {
    let mut names = Int::ALL.iter().map(|key| key.name()).chain(Text::ALL.iter().map(|key| key.name()));
    let close = names.find(|name| strsim::damerau_levenshtein(name, unknown) <= name.len().min(12) / 6);
    close.map_or_else(String::new, |name| format!("; did you mean `{name}`?"))
}
