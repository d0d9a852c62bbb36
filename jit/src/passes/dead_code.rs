//! Drops the instructions and phis that nothing needs. A container that only exits need is left for them to make.

use std::collections::BTreeMap;

use foldhash::HashMap;
use hauki_interp::isa::TypeSet;

use crate::ssa::{BlockId, Graph, Op, Places, Terminator, Val};

/// The stores that fill each new container.
type Fillings = HashMap<Val, Vec<Val>>;

pub fn remove(graph: &mut Graph, blocks: &[BlockId]) {
    let mut jumps_to = vec![Vec::new(); graph.blocks.len()];
    let (mut work, mut exits, mut fillings) = (Vec::new(), Vec::new(), Fillings::default());
    for &block in blocks {
        for &value in &graph[block].insts {
            match (graph[value].op, graph[value].holder) {
                (Op::Store { old: TypeSet::NONE, .. }, Some(container)) if graph[value].writes == Places::NONE => {
                    fillings.entry(container).or_default().push(value);
                }
                (Op::Allocate { .. }, _) => {}
                (op, _) => work.extend((op.has_effect() || graph[value].exit.is_some()).then_some(value)),
            }
        }
        match &graph[block].terminator {
            Terminator::Jump(target, _) => jumps_to[target.0 as usize].push(block),
            Terminator::Exit(exit) => exits.push(exit.state),
            terminator => work.extend(terminator.operands()),
        }
    }
    let (mut needed, mut reached) = (vec![false; graph.insts.len()], vec![false; graph.states.len()]);
    while !(work.is_empty() && exits.is_empty()) {
        if let Some(state) = exits.pop().filter(|state| !std::mem::replace(&mut reached[state.0 as usize], true)) {
            let mut values: Vec<_> = graph.states[state.0 as usize].values().collect();
            let mut opened = Vec::new();
            while let Some(value) = values.pop() {
                if !fillings.contains_key(&value) {
                    work.push(value);
                } else if !opened.contains(&value) {
                    opened.push(value);
                    values.extend(contents(graph, &fillings, value));
                }
            }
        }
        let Some(value) = work.pop().filter(|value| !std::mem::replace(&mut needed[value.0 as usize], true)) else {
            continue;
        };
        work.extend(
            graph[value].args.iter().chain(&graph[value].holder).chain(fillings.get(&value).into_iter().flatten()),
        );
        exits.extend(graph[value].exit.as_ref().map(|exit| exit.state));
        let block = graph[value].block;
        if let Some(position) =
            graph[block].params.iter().position(|&param| graph[value].op == Op::Phi && param == value)
        {
            work.extend(jumps_to[block.0 as usize].iter().map(|&from| graph[from].terminator.operands()[position]));
        }
    }
    fillings.retain(|container, _| !needed[container.0 as usize]);
    leave_unmade(graph, &fillings, &reached);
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

/// What a new container is filled with, before that is boxed.
fn contents(graph: &Graph, fillings: &Fillings, container: Val) -> Vec<Val> {
    let unboxed = |value: Val| match graph[value].args[..] {
        [raw] if graph[value].op == Op::Box => raw,
        _ => value,
    };
    fillings[&container].iter().map(|&store| unboxed(graph[store].args[1])).collect()
}

/// Tells the `reached` states how to make the containers that they name.
fn leave_unmade(graph: &mut Graph, fillings: &Fillings, reached: &[bool]) {
    for &container in fillings.keys() {
        if let Op::Allocate { kind, .. } = graph[container].op {
            graph[container].op = Op::Unmade(kind);
        }
    }
    for index in (0..reached.len()).filter(|&index| reached[index] && !fillings.is_empty()) {
        let (mut values, mut unmade) = (graph.states[index].values().collect::<Vec<_>>(), BTreeMap::new());
        while let Some(value) = values.pop() {
            if fillings.contains_key(&value) && !unmade.contains_key(&value) {
                let slots = contents(graph, fillings, value);
                values.extend(&slots);
                unmade.insert(value, slots);
            }
        }
        // A container is defined after its contents.
        graph.states[index].unmade = unmade.into_iter().collect();
    }
}
