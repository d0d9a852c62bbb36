//! Turns a branch that only picks between numbers, as in `a < b ? a : b`, into a select. Such branches follow the
//! data, and are often mispredicted.

use hauki_interp::isa::Operator;

use crate::ssa::{BlockId, Graph, IMMEDIATE, Inst, Op, Rep, Terminator, Test, Val};

/// The most instructions of an arm that are run whichever way the test goes.
const SPECULATED: usize = 2;
const MOST_SELECTS: usize = 2;

pub fn convert(graph: &mut Graph, blocks: &[BlockId]) {
    for &block in blocks.iter().rev() {
        let Terminator::Branch(Test::True, condition, arms) = graph[block].terminator else { continue };
        let [Some((join, if_true)), Some((other, if_false))] = arms.map(|arm| cheap_arm(graph, arm)) else { continue };
        let picks = || if_true.iter().zip(&if_false).filter(|(a, b)| a != b);
        let is_plain = |value: &Val| graph[*value].rep == Rep::Int || graph[*value].types.only(IMMEDIATE);
        if join != other || picks().count() > MOST_SELECTS || !picks().all(|(a, b)| is_plain(a) && is_plain(b)) {
            continue;
        }
        for arm in arms {
            for inst in std::mem::take(&mut graph[arm].insts) {
                graph[inst].block = block;
                graph[block].insts.push(inst);
            }
        }
        let args = if_true.into_iter().zip(if_false).map(|(a, b)| {
            if a == b {
                return a;
            }
            let select =
                Inst::new(Op::Select, graph[a].rep, &[condition, a, b]).typed(graph[a].types.or(graph[b].types));
            let select = graph.add(Inst { block, ..select });
            graph[block].insts.push(select);
            select
        });
        let args = args.collect();
        graph[block].terminator = Terminator::Jump(join, args);
    }
}

/// Where `arm` jumps and with what, if all that it does is cheap and safe to do for nothing.
fn cheap_arm(graph: &Graph, arm: BlockId) -> Option<(BlockId, Vec<Val>)> {
    let is_cheap = |inst: &Val| match graph[*inst].op {
        Op::Int(operator) => !matches!(operator, Operator::Div | Operator::Mod),
        Op::Unbox(types) => types.only(IMMEDIATE),
        Op::Compare(_) | Op::Not | Op::Widen => true,
        _ => false,
    };
    let block = &graph[arm];
    match &block.terminator {
        Terminator::Jump(join, args)
            if !block.cold && block.insts.len() <= SPECULATED && block.insts.iter().all(is_cheap) =>
        {
            Some((*join, args.clone()))
        }
        _ => None,
    }
}
