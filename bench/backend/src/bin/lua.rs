//! The same server on mlua with LuaJIT. It takes the quickest way that mlua has: plain calls on a state that stays on
//! its thread, with no lock and no time limit.

use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Json, Router};
use mlua::{Function, Lua, LuaSerdeExt};
use serde::{Deserialize, Serialize};

struct Handlers {
    lua: Lua,
    hello: Function,
    battle: Function,
}

impl Handlers {
    fn new() -> mlua::Result<Self> {
        let lua = Lua::new();
        lua.load(include_str!("../../handlers.lua")).exec()?;
        Ok(Self { hello: lua.globals().get("hello")?, battle: lua.globals().get("battle")?, lua })
    }
}

thread_local!(static HANDLERS: Handlers = Handlers::new().expect("handlers.lua loads"));

#[derive(Deserialize, Serialize)]
struct Challenge {
    arena: u32,
    ticks: u32,
}

#[derive(Deserialize, Serialize)]
struct Outcome {
    battle: u64,
    hits: u64,
    damage: u64,
    champion: String,
}

fn run<T>(job: impl FnOnce(&Handlers) -> mlua::Result<T>) -> Result<T, StatusCode> {
    HANDLERS.with(job).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)
}

async fn hello() -> Result<String, StatusCode> {
    run(|handlers| handlers.hello.call(()))
}

async fn battle(Json(challenge): Json<Challenge>) -> Result<Json<Outcome>, StatusCode> {
    run(|Handlers { lua, battle, .. }| lua.from_value(battle.call(lua.to_value(&challenge)?)?)).map(Json)
}

fn main() -> std::io::Result<()> {
    hauki_backend_bench::serve(Router::new().route("/hello", get(hello)).route("/battle", post(battle)))
}
