//! Where counted values are live. A borrowed value keeps what it was borrowed from alive as well.

use smallvec::SmallVec;

use crate::ssa::{BlockId, Graph, Val};

/// Few values are live at once, so a list serves as a set.
pub type LiveSet = SmallVec<[Val; 8]>;

/// How the code holds a value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Hold {
    /// It has no count, or it is a constant.
    Free,
    Borrowed,
    Owned,
}

pub struct Liveness<'a> {
    pub holds: &'a [Hold],
    /// Whether a use of a borrowed value is also one of its holder.
    through_holders: bool,
    /// By block, after its parameters have been defined.
    live_in: Vec<LiveSet>,
}

impl<'a> Liveness<'a> {
    pub fn of(graph: &Graph, blocks: &[BlockId], holds: &'a [Hold], through_holders: bool) -> Self {
        let mut predecessors = vec![SmallVec::<[BlockId; 2]>::new(); graph.blocks.len()];
        for &block in blocks {
            graph[block].terminator.successors().iter().for_each(|next| predecessors[next.0 as usize].push(block));
        }
        let mut liveness = Self { holds, through_holders, live_in: vec![LiveSet::new(); graph.blocks.len()] };
        let mut work = Vec::new();
        for &block in blocks {
            let mut used = LiveSet::new();
            liveness.add(graph, &mut used, graph[block].insts.iter().flat_map(|&inst| graph.uses(inst)));
            liveness.add(graph, &mut used, graph.final_uses(block));
            // Each is live from here back to its definition.
            for value in used {
                work.push(block);
                while let Some(at) = work.pop() {
                    let live = &mut liveness.live_in[at.0 as usize];
                    if graph[value].block != at && !live.contains(&value) {
                        live.push(value);
                        work.extend(&predecessors[at.0 as usize]);
                    }
                }
            }
        }
        liveness
    }

    /// Adds the counted ones of `values` to `set`.
    pub fn add(&self, graph: &Graph, set: &mut LiveSet, values: impl Iterator<Item = Val>) {
        for mut value in values {
            while self.holds[value.0 as usize] != Hold::Free {
                if !set.contains(&value) {
                    set.push(value);
                }
                match graph[value]
                    .holder
                    .filter(|_| self.through_holders && self.holds[value.0 as usize] == Hold::Borrowed)
                {
                    Some(holder) => value = holder,
                    None => break,
                }
            }
        }
    }

    pub fn live_in(&self, block: BlockId) -> &LiveSet {
        &self.live_in[block.0 as usize]
    }

    /// What is live after the block's terminator.
    pub fn live_out(&self, graph: &Graph, block: BlockId) -> LiveSet {
        let mut live = LiveSet::new();
        self.add(
            graph,
            &mut live,
            graph[block].terminator.successors().iter().flat_map(|&next| self.live_in(next)).copied(),
        );
        live
    }
}
