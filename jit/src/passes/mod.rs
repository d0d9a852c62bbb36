//! What is done to the SSA form between building and lowering it.

mod dead_code;
mod late_stores;
mod liveness;
mod ownership;
mod releases;
mod selects;
mod tight_loops;

use crate::ssa::Graph;

pub fn run(graph: &mut Graph) {
    for tight in std::mem::take(&mut graph.tight_loops) {
        tight_loops::simplify(graph, &tight);
        late_stores::delay(graph, &tight);
    }
    let blocks = graph.reachable();
    dead_code::remove(graph, &blocks);
    selects::convert(graph, &blocks);
    let blocks = graph.reachable();
    ownership::insert_counts(graph, &blocks);
    releases::merge(graph, &blocks);
}
