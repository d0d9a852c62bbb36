//! SQLite databases, by handle.

mod sqlite;

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use hauki_interp::{Args, Machine, Result, Value, fail};

use super::background::{callback, failure};
use crate::world::jobs::{self, Lane};
use crate::world::{Hosted, budget, master};
use sqlite::{Cell, Database, Table};

efuns! {
    /// Opens the SQLite file that the second argument names in the mudlib, or `:memory:`, and gives a handle or an
    /// error's text. The host, user and type are only shown to the master, whose `valid_database` must allow each call.
    "mixed db_connect(string, string, string?, int?)", Any => db_connect;
    /// Runs SQL, and gives the number of rows in its result or an error's text.
    "mixed db_exec(int, string)", Any => db_exec;
    /// As `db_exec`, while the game goes on. The function is called with the result and any further arguments.
    /// Without one it gives a promise, which an error's text rejects.
    "void|promise async_db_exec(int, string, string|function?, ...)", Any => async_db_exec;
    /// A row of the last result, from 1; with 0, the names of the columns. It is empty if there is no such row.
    "mixed *db_fetch(int, int)", Any => db_fetch;
    /// Commits the open transaction. Gives 1 if there was one, and it did.
    "int db_commit(int)", Any => |vm, args| end_transaction(vm, args, "commit");
    /// Rolls the open transaction back. Gives 1 if there was one, and it did.
    "int db_rollback(int)", Any => |vm, args| end_transaction(vm, args, "rollback");
    /// Closes a database, and gives 1.
    "int db_close(int)", Any => db_close;
    /// A line for each open database.
    "string db_status()", Pure => db_status;
}

const MAX_OPEN: usize = 256;

/// By handle, less one.
#[derive(Default)]
pub(super) struct Databases(Vec<Option<Open>>);

struct Open {
    database: Shared,
    result: Table,
}

#[derive(Clone)]
struct Shared(Arc<Mutex<Database>>);

impl Shared {
    fn run(&self, sql: &str, time: Duration) -> Result<Table, String> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).run(sql, time)
    }
}

fn ask_master(vm: &mut Machine, action: &str, details: &[Value]) -> Result<()> {
    let question =
        |vm: &Machine| Ok(vec![vm.handle_or_zero(vm.this_object()), vm.new_string(action)?, vm.new_array(details)?]);
    if !master::allows(vm, "valid_database", question)? {
        fail!("Database security violation attempted");
    }
    Ok(())
}

fn slot(vm: &mut Machine, handle: i64) -> Option<&mut Option<Open>> {
    vm.world_mut().efuns_mut().databases.0.get_mut(usize::try_from(handle).ok()?.checked_sub(1)?)
}

/// The database of the first argument, once the master has allowed `action`.
fn open<'a>(vm: &'a mut Machine, args: &Args, action: &str, details: &[Value]) -> Result<(i64, &'a mut Open)> {
    let handle = args.int(vm, 0)?;
    ask_master(vm, action, details)?;
    let Some(Some(open)) = slot(vm, handle) else {
        let preposition =
            [("exec", " on"), ("fetch", " from")].iter().find(|pair| pair.0 == action).map_or("", |p| p.1);
        fail!("Attempt to {action}{preposition} an invalid database handle");
    };
    Ok((handle, open))
}

fn db_connect(vm: &mut Machine, args: &Args) -> Result<Value> {
    args.str(vm, 0).and(args.str(vm, 1)).and(args.int(vm, 3))?;
    let user = if args.has(2) { args.str(vm, 2).map(|_| args[2])? } else { vm.new_string("")? };
    ask_master(vm, "connect", &[args[1], args[0], user])?;
    let Databases(slots) = &vm.world().efuns().databases;
    let free = slots.iter().position(Option::is_none).unwrap_or(slots.len());
    if free == MAX_OPEN {
        fail!("Too many open databases: the limit is {MAX_OPEN}.");
    }
    let database = match Database::open(vm.world().files.share(), args.str(vm, 1)?) {
        Ok(database) => Shared(Arc::new(Mutex::new(database))),
        Err(text) => return vm.new_string(&text),
    };
    let Databases(slots) = &mut vm.world_mut().efuns_mut().databases;
    slots.resize_with(slots.len().max(free + 1), || None);
    slots[free] = Some(Open { database, result: Table::default() });
    Ok(vm.new_int(free as i64 + 1))
}

/// Keeps a result for `db_fetch`, if the handle still names the database that gave it.
fn keep(vm: &mut Machine, handle: i64, database: &Shared, outcome: Result<Table, String>) -> Result<Value> {
    let answer = outcome.as_ref().map_or_else(|text| vm.new_string(text), |table| Ok(vm.new_int(table.len() as i64)));
    if let Some(Some(open)) = slot(vm, handle)
        && Arc::ptr_eq(&open.database.0, &database.0)
    {
        open.result = outcome.unwrap_or_default();
    }
    answer
}

fn db_exec(vm: &mut Machine, args: &Args) -> Result<Value> {
    args.str(vm, 1)?;
    let (handle, database) =
        open(vm, args, "exec", &[args[1]]).map(|(handle, open)| (handle, open.database.clone()))?;
    let outcome = database.run(args.str(vm, 1)?, vm.world().budget.left());
    budget::poll(vm)?;
    keep(vm, handle, &database, outcome)
}

fn async_db_exec(vm: &mut Machine, args: &Args) -> Result<Value> {
    let (sql, callback) = (args.str(vm, 1)?.to_owned(), callback(vm, args, 2)?);
    let (handle, database) =
        open(vm, args, "exec", &[args[1]]).map(|(handle, open)| (handle, open.database.clone()))?;
    let budget = &vm.world().budget;
    let time = budget.limit.min(budget.ceiling).min(budget.until_deadline());
    let has_callback = args.has(2);
    jobs::start(vm, (Lane::Databases, sql.len()), callback, move || {
        let outcome = database.run(&sql, time);
        Box::new(move |vm| {
            let (failed, answer) = (outcome.is_err(), keep(vm, handle, &database, outcome)?);
            if failed { failure(vm, has_callback, answer) } else { Ok(answer) }
        })
    })
}

fn db_fetch(vm: &mut Machine, args: &Args) -> Result<Value> {
    let number = args.int(vm, 1)?;
    let index = open(vm, args, "fetch", &[])?.0 as usize - 1;
    let result = vm.world().efuns().databases.0[index].as_ref().map(|open| &open.result);
    let row = result.zip(usize::try_from(number).ok()).map_or(&[][..], |(result, number)| result.row(number));
    let value = |cell: &Cell| match cell {
        Cell::Null => Ok(Value::NIL),
        Cell::Integer(n) => Ok(vm.new_int(*n)),
        Cell::Real(x) => Ok(vm.new_float(*x)),
        Cell::Text(text) => vm.new_string(text),
        Cell::Blob(bytes) => vm.new_buffer(bytes),
    };
    vm.new_array(&row.iter().map(value).collect::<Result<Vec<_>>>()?)
}

fn end_transaction(vm: &mut Machine, args: &Args, action: &str) -> Result<Value> {
    let database = open(vm, args, action, &[])?.1.database.clone();
    Ok(database.run(action, vm.world().budget.left()).is_ok().into())
}

fn db_close(vm: &mut Machine, args: &Args) -> Result<Value> {
    let handle = open(vm, args, "close", &[])?.0;
    Ok(slot(vm, handle).and_then(Option::take).is_some().into())
}

fn db_status(vm: &mut Machine, _: &Args) -> Result<Value> {
    let handles = (1..).zip(&vm.world().efuns().databases.0).filter(|(_, slot)| slot.is_some());
    vm.new_string(&handles.map(|(handle, _)| format!("Handle: {handle} (SQLite3)\n")).collect::<String>())
}
