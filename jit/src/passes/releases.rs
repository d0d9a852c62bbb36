//! Where every way into a block releases one value, the block does it instead. An operation on values of several types
//! has a path for each, and releases are most of their code.

use crate::ssa::{BlockId, Graph, Op, Places, Terminator, Val};

pub fn merge(graph: &mut Graph, blocks: &[BlockId]) {
    let mut jumps_to = vec![Vec::new(); graph.blocks.len()];
    for &block in blocks {
        if let Terminator::Jump(target, _) = graph[block].terminator {
            jumps_to[target.0 as usize].push(block);
        }
    }
    for &join in blocks {
        let sources = &jumps_to[join.0 as usize];
        // A loop's head is reached from a later block.
        let Some(&first) = sources.first().filter(|_| sources.iter().all(|source| source.0 < join.0)) else { continue };
        for candidate in last_releases(graph, first).collect::<Vec<_>>() {
            let value = graph[candidate].args[0];
            let in_source = |&source| last_releases(graph, source).find(|&each| graph[each].args[0] == value);
            let Some(releases) = sources.iter().map(in_source).collect::<Option<Vec<_>>>() else { continue };
            for (&source, release) in sources.iter().zip(releases) {
                graph[source].insts.retain(|&inst| inst != release);
                if let (Op::Release(some), Op::Release(more)) = (graph[candidate].op, graph[release].op) {
                    graph[candidate].op = Op::Release(some.or(more));
                }
            }
            graph[candidate].block = join;
            graph[join].insts.insert(0, candidate);
        }
    }
}

/// The releases of a block after which nothing can exit, or care whether the value is still held.
fn last_releases(graph: &Graph, block: BlockId) -> impl Iterator<Item = Val> {
    let is_indifferent = |inst: &Val| {
        let inst = &graph[*inst];
        inst.exit.is_none() && inst.writes == Places::NONE && !matches!(inst.op, Op::Helper { .. })
    };
    let last = graph[block].insts.iter().rev().copied().take_while(is_indifferent);
    last.filter(|&inst| matches!(graph[inst].op, Op::Release(_)))
}
