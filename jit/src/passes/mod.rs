//! What is done to the SSA form between building and lowering it.

mod dead_code;
mod liveness;
mod ownership;
mod releases;
mod selects;

use crate::ssa::Graph;

pub fn run(graph: &mut Graph) {
    let blocks = graph.reachable();
    dead_code::remove(graph, &blocks);
    selects::convert(graph, &blocks);
    let blocks = graph.reachable();
    ownership::insert_counts(graph, &blocks);
    releases::merge(graph, &blocks);
}
