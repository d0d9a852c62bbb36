//! What is done to the SSA form between building and lowering it.

mod dead_code;
mod liveness;
mod ownership;

use crate::ssa::Graph;

pub fn run(graph: &mut Graph) {
    let blocks = graph.reachable();
    dead_code::remove(graph, &blocks);
    ownership::insert_counts(graph, &blocks);
}
