//! An HTTP backend on axum, whose handlers are the LPC programs in `examples/backend/`. Save one, and it is reloaded.
//!
//! ```text
//! cargo run --release --example backend -- --port 8080 --threads 2
//! curl localhost:8080/hello
//! curl localhost:8080/battle --json '{"arena": 7}'
//! curl localhost:8080/players/12/gold --json '{"amount": 5}'
//! curl localhost:8080/players/12
//! curl -i localhost:8080/faults/error
//! curl -i localhost:8080/faults/runaway
//! ```
//!
//! Each thread has a runtime and a VM of its own, and any of them may accept a connection. A request about an entity
//! runs on the thread that the entity's id picks, so no state is shared.

use std::net::{Ipv4Addr, TcpListener};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use clap::Parser;
use hauki::{Arguments, FromLpc, Function, Serde, SharedVm, Vm};
use rusqlite::{Connection, OptionalExtension};
use serde::{Deserialize, Serialize};
use tokio::runtime::{self, Handle};
use tokio::task::JoinSet;

#[cfg(test)]
#[path = "../tests/backend/mod.rs"]
mod tests;

type AnyError = Box<dyn std::error::Error + Send + Sync>;

/// An HTTP backend with handlers in LPC.
#[derive(Parser)]
struct Settings {
    /// The port, on 127.0.0.1; 0 takes a free one
    #[arg(long, default_value_t = 8080)]
    port: u16,
    /// How many threads, and so VMs
    #[arg(long, default_value = "1")]
    threads: NonZeroUsize,
    /// The folder of the handlers
    #[arg(long, value_name = "FOLDER", default_value = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/backend"))]
    scripts: PathBuf,
    /// The SQLite file that keeps the players' gold
    #[arg(long, value_name = "FILE", default_value = ":memory:")]
    database: PathBuf,
}

fn main() -> Result<(), AnyError> {
    let settings = Settings::parse();
    run(&settings, &TcpListener::bind((Ipv4Addr::LOCALHOST, settings.port))?)
}

fn run(settings: &Settings, listener: &TcpListener) -> Result<(), AnyError> {
    let database = Database::open(&settings.database)?;
    let runtimes = (0..settings.threads.get()).map(|_| runtime::Builder::new_current_thread().enable_all().build());
    let runtimes = runtimes.collect::<Result<Vec<_>, _>>()?;
    let shards = runtimes.iter().map(|runtime| Shard::new(settings, &database, runtime.handle().clone()));
    // They last as long as the process, and a plain reference costs a request nothing.
    let shards: &[Shard] = shards.collect::<Result<Vec<_>, _>>()?.leak();

    listener.set_nonblocking(true)?;
    println!("listening on http://{}", listener.local_addr()?);
    std::thread::scope(|scope| {
        let threads = runtimes
            .iter()
            .zip(shards)
            .map(|(runtime, local)| scope.spawn(move || runtime.block_on(serve(listener, App { shards, local }))));
        threads.collect::<Vec<_>>().into_iter().try_for_each(|thread| thread.join().map_err(|_| "a thread panicked")?)
    })
}

async fn serve(listener: &TcpListener, app: App) -> Result<(), AnyError> {
    // Timers and reloads.
    tokio::spawn(app.local.vm.run());
    let router = Router::new()
        .route("/hello", get(hello))
        .route("/battle", post(battle))
        .route("/players/{id}", get(player))
        .route("/players/{id}/gold", post(add_gold))
        .route("/faults/{kind}", get(fault))
        .with_state(app);
    Ok(axum::serve(tokio::net::TcpListener::from_std(listener.try_clone()?)?, router).await?)
}

/// One thread's VM, and the functions that answer requests. Their handles follow reloads.
struct Shard {
    runtime: Handle,
    vm: SharedVm,
    hello: Function,
    battle: Function,
    player: Function,
    add_gold: Function,
    fault: Function,
}

impl Shard {
    fn new(settings: &Settings, database: &Database, runtime: Handle) -> hauki::Result<Self> {
        let (reader, writer) = (database.clone(), database.clone());
        let mut vm = Vm::builder()
            .folder(&settings.scripts)
            .time_limit(Duration::from_secs(1))
            .time_slice(Duration::from_millis(2))
            .async_function("stored_gold", move |id: i64| reader.clone().gold(id))
            .async_function("store_gold", move |id: i64, amount: i64| writer.clone().add_gold(id, amount))
            .build()?;
        vm.watch()?;
        let [site, arena, players] = [vm.load("/site")?, vm.load("/arena")?, vm.load("/players")?];
        Ok(Self {
            runtime,
            hello: vm.function(&site, "hello")?,
            fault: vm.function(&site, "fault")?,
            battle: vm.function(&arena, "battle")?,
            player: vm.function(&players, "player")?,
            add_gold: vm.function(&players, "add_gold")?,
            vm: vm.into(),
        })
    }
}

#[derive(Clone, Copy)]
struct App {
    shards: &'static [Shard],
    /// That of the thread that has the connection.
    local: &'static Shard,
}

impl App {
    /// Calls a function on the thread that owns the entity. If the client goes away, the call is cancelled.
    async fn call<R: FromLpc + Send + 'static>(
        self,
        entity: u32,
        function: fn(&Shard) -> &Function,
        args: impl Arguments + Send + 'static,
    ) -> Result<R, Failure> {
        let owner = &self.shards[entity as usize % self.shards.len()];
        let call = owner.vm.invoke(function(owner), args);
        if std::ptr::eq(owner, self.local) {
            return Ok(call.await?);
        }
        // Unlike a bare `JoinHandle`, a set aborts its task when it is dropped.
        let mut task = JoinSet::new();
        task.spawn_on(call, &owner.runtime);
        Ok(task.join_all().await.remove(0)?)
    }
}

async fn hello(State(App { local, .. }): State<App>) -> Result<String, Failure> {
    Ok(local.vm.invoke(&local.hello, ()).await?)
}

#[derive(Deserialize, Serialize)]
#[serde(default)]
struct Challenge {
    arena: u32,
    ticks: u32,
}

impl Default for Challenge {
    fn default() -> Self {
        Self { arena: 0, ticks: 200 }
    }
}

#[derive(Deserialize, Serialize)]
struct Outcome {
    battle: u64,
    hits: u64,
    damage: u64,
    champion: String,
}

async fn battle(State(app): State<App>, Json(challenge): Json<Challenge>) -> Result<Json<Outcome>, Failure> {
    let Serde(outcome) = app.call(challenge.arena, |shard| &shard.battle, Serde(challenge)).await?;
    Ok(Json(outcome))
}

/// Whatever the script answers, so that a reload can change its shape.
type Answer = Result<Json<serde_json::Value>, Failure>;

async fn player(State(app): State<App>, Path(id): Path<u32>) -> Answer {
    let Serde(player) = app.call(id, |shard| &shard.player, id).await?;
    Ok(Json(player))
}

#[derive(Deserialize)]
struct Payment {
    amount: i32,
}

async fn add_gold(State(app): State<App>, Path(id): Path<u32>, Json(payment): Json<Payment>) -> Answer {
    let Serde(player) = app.call(id, |shard| &shard.add_gold, (id, payment.amount)).await?;
    Ok(Json(player))
}

async fn fault(State(App { local, .. }): State<App>, Path(kind): Path<String>) -> Result<String, Failure> {
    Ok(local.vm.invoke(&local.fault, kind).await?)
}

/// Fails one request. The log gets the LPC trace, and the client does not.
struct Failure(hauki::Error);

impl From<hauki::Error> for Failure {
    fn from(error: hauki::Error) -> Self {
        Self(error)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        eprintln!("error: {}", self.0);
        if self.0.is_timeout() {
            (StatusCode::GATEWAY_TIMEOUT, "the script timed out\n").into_response()
        } else {
            (StatusCode::INTERNAL_SERVER_ERROR, "the script failed\n").into_response()
        }
    }
}

/// SQLite blocks, so its work goes to tokio's pool for that while the VM runs other requests.
#[derive(Clone)]
struct Database(Arc<Mutex<Connection>>);

impl Database {
    fn open(path: &std::path::Path) -> rusqlite::Result<Self> {
        let connection = Connection::open(path)?;
        connection.execute("CREATE TABLE IF NOT EXISTS players (id INTEGER PRIMARY KEY, gold INTEGER NOT NULL)", ())?;
        Ok(Self(Arc::new(Mutex::new(connection))))
    }

    async fn gold(self, id: i64) -> Result<Option<i64>, AnyError> {
        self.query("SELECT gold FROM players WHERE id = ?1", [id]).await
    }

    async fn add_gold(self, id: i64, amount: i64) -> Result<Option<i64>, AnyError> {
        let sql = "INSERT INTO players VALUES (?1, ?2) ON CONFLICT DO UPDATE SET gold = gold + ?2 RETURNING gold";
        self.query(sql, [id, amount]).await
    }

    async fn query(
        self,
        sql: &'static str,
        parameters: impl rusqlite::Params + Send + 'static,
    ) -> Result<Option<i64>, AnyError> {
        let query = move || {
            let connection = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            connection.query_one(sql, parameters, |row| row.get(0)).optional()
        };
        Ok(tokio::task::spawn_blocking(query).await??)
    }
}
