//! One SQLite connection, kept inside the mudlib and within a time limit.
//!
//! SQLite opens files itself, by their real paths. So each path is resolved here first, and SQL may attach no other.

use std::borrow::Cow;
use std::time::{Duration, Instant};

use rusqlite::config::DbConfig;
use rusqlite::fallible_iterator::FallibleIterator;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::limits::Limit;
pub use rusqlite::types::Value as Cell;
use rusqlite::types::ValueRef;
use rusqlite::{Batch, Connection, OpenFlags};

use crate::world::{Files, MudPath};

/// The most bytes in one result, and in one value.
const MAX_BYTES: usize = 256 << 20;
/// How long to wait for another connection's lock.
const PATIENCE: Duration = Duration::from_millis(100);
/// Steps of SQLite's own machine between two looks at the clock.
const STEPS: i32 = 100;
/// These reach other folders, or every connection of the process.
const BARRED_PRAGMAS: [&str; 4] =
    ["temp_store_directory", "data_store_directory", "hard_heap_limit", "soft_heap_limit"];

pub struct Database {
    connection: Connection,
    files: Files,
    /// The one file that SQL may attach at present.
    attachable: Option<String>,
}

/// The names of the columns, and then the rows.
#[derive(Default)]
pub struct Table {
    cells: Vec<Cell>,
    width: usize,
}

impl Table {
    pub fn len(&self) -> usize {
        self.cells.len().checked_div(self.width).map_or(0, |rows| rows - 1)
    }

    pub fn row(&self, number: usize) -> &[Cell] {
        self.cells.chunks(self.width.max(1)).nth(number).unwrap_or_default()
    }
}

impl Database {
    pub fn open(files: Files, name: &str) -> Result<Self, String> {
        let connection =
            Connection::open_with_flags(&*locate(&files, name)?, OpenFlags::default()).map_err(describe)?;
        connection.busy_timeout(PATIENCE).map_err(describe)?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DEFENSIVE, true).map_err(describe)?;
        connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, MAX_BYTES as i32).map_err(describe)?;
        // The bundled library turns these on, where SQLite's own default is off.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_FKEY, false).map_err(describe)?;
        let mut database = Self { connection, files, attachable: None };
        database.authorize(None)?;
        Ok(database)
    }

    /// Runs each statement, and gives the result of the last that has one.
    pub fn run(&mut self, sql: &str, time: Duration) -> Result<Table, String> {
        let started = Instant::now();
        self.connection.progress_handler(STEPS, Some(move || started.elapsed() >= time)).map_err(describe)?;
        let (sql, file) = match named_file(sql) {
            Some((before, name, after)) => {
                let file = locate(&self.files, &name)?.into_owned();
                (format!("{before}'{}'{after}", file.replace('\'', "''")).into(), Some(file))
            }
            None => (Cow::from(sql), None),
        };
        if file != self.attachable {
            self.authorize(file)?;
        }
        let (mut statements, mut table) = (Batch::new(&self.connection, &sql), Table::default());
        while let Some(mut statement) = statements.next().map_err(describe)? {
            let mut cells: Vec<_> = statement.column_names().map(|name| Cell::Text(name.into())).collect();
            let (width, mut rows, mut bytes) = (cells.len(), statement.raw_query(), 0);
            while let Some(row) = rows.next().map_err(describe)? {
                for value in (0..width).map_while(|column| row.get_ref(column).ok()) {
                    bytes += size_of::<Cell>() + value.as_bytes().map_or(0, <[u8]>::len);
                    if bytes > MAX_BYTES {
                        return Err(format!("the result has more than {MAX_BYTES} bytes"));
                    }
                    cells.push(cell(value));
                }
            }
            if width > 0 {
                table = Table { cells, width };
            }
            if started.elapsed() >= time {
                return Err("interrupted".into());
            }
        }
        Ok(table)
    }

    fn authorize(&mut self, file: Option<String>) -> Result<(), String> {
        self.attachable.clone_from(&file);
        let judge = move |context: AuthContext<'_>| {
            let allowed = match context.action {
                AuthAction::Attach { filename } => is_no_file(filename) || Some(filename) == file.as_deref(),
                AuthAction::Pragma { pragma_name, .. } => {
                    !BARRED_PRAGMAS.iter().any(|barred| barred.eq_ignore_ascii_case(pragma_name))
                }
                // Among these is attaching a file whose name is computed.
                AuthAction::Unknown { .. } => false,
                _ => true,
            };
            if allowed { Authorization::Allow } else { Authorization::Deny }
        };
        self.connection.authorizer(Some(judge)).map_err(describe)
    }
}

fn cell(value: ValueRef) -> Cell {
    match value {
        ValueRef::Null => Cell::Null,
        ValueRef::Integer(n) => Cell::Integer(n),
        ValueRef::Real(x) => Cell::Real(x),
        ValueRef::Text(bytes) => Cell::Text(String::from_utf8_lossy(bytes).into_owned()),
        ValueRef::Blob(bytes) => Cell::Blob(bytes.to_vec()),
    }
}

fn is_no_file(name: &str) -> bool {
    matches!(name, "" | ":memory:")
}

/// What SQLite is to open for a name in the mudlib. A real path starts with a slash, so it is never taken for a URI.
fn locate<'a>(files: &Files, name: &'a str) -> Result<Cow<'a, str>, String> {
    if is_no_file(name) {
        return Ok(name.into());
    }
    let real = MudPath::new(name).and_then(|path| files.real_path(&path).ok()?.into_os_string().into_string().ok());
    real.map(Cow::from).ok_or_else(|| "unable to open database file".into())
}

/// The file that SQL starts by attaching or vacuuming into, with what stands before and after its quotes.
fn named_file(sql: &str) -> Option<(&str, String, &str)> {
    let (before, rest) = sql.split_at_checked(sql.bytes().take(200).position(|byte| byte == b'\'')?)?;
    let lower = before.to_ascii_lowercase();
    let words: Vec<_> = lower.split_ascii_whitespace().collect();
    if !matches!(words[..], ["attach"] | ["attach", "database"] | ["vacuum", "into"] | ["vacuum", _, "into"]) {
        return None;
    }
    let (mut name, mut rest) = (String::new(), &rest[1..]);
    loop {
        let (part, after) = rest.split_once('\'')?;
        name.push_str(part);
        let Some(after) = after.strip_prefix('\'') else { return Some((before, name, after)) };
        name.push('\'');
        rest = after;
    }
}

/// SQLite's own words, without the SQL or the real path that the library adds.
fn describe(error: rusqlite::Error) -> String {
    match error {
        rusqlite::Error::SqliteFailure(cause, _) if cause.code == rusqlite::ErrorCode::CannotOpen => {
            "unable to open database file".into()
        }
        rusqlite::Error::SqlInputError { msg, .. } => msg,
        other => other.to_string(),
    }
}
