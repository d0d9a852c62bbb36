//! Drops the instructions and phis that nothing needs.

use crate::ssa::{BlockId, Graph, Op, Terminator, Val};

pub fn remove(graph: &mut Graph, blocks: &[BlockId]) {
    let mut jumps_to = vec![Vec::new(); graph.blocks.len()];
    let mut work: Vec<Val> = Vec::new();
    for &block in blocks {
        work.extend(
            graph[block].insts.iter().filter(|&&inst| graph[inst].op.has_effect() || graph[inst].exit.is_some()),
        );
        match graph[block].terminator {
            Terminator::Jump(target, _) => jumps_to[target.0 as usize].push(block),
            _ => work.extend(graph.final_uses(block)),
        }
    }
    let mut needed = vec![false; graph.insts.len()];
    while let Some(value) = work.pop() {
        if std::mem::replace(&mut needed[value.0 as usize], true) {
            continue;
        }
        work.extend(graph.uses(value));
        let block = graph[value].block;
        if let Some(position) =
            graph[block].params.iter().position(|&param| graph[value].op == Op::Phi && param == value)
        {
            work.extend(jumps_to[block.0 as usize].iter().map(|&from| graph[from].terminator.operands()[position]));
        }
    }
    for &block in blocks {
        let keep: Vec<bool> = graph[block].params.iter().map(|param| needed[param.0 as usize]).collect();
        for &from in &jumps_to[block.0 as usize] {
            if let Terminator::Jump(_, args) = &mut graph[from].terminator {
                let mut keep = keep.iter();
                args.retain(|_| keep.next() == Some(&true));
            }
        }
        graph[block].params.retain(|param| needed[param.0 as usize]);
        graph[block].insts.retain(|inst| needed[inst.0 as usize]);
    }
}
