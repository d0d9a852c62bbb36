//! A variable that a tight loop carries in a register, and stores on every turn, is stored only when the loop is left.

use foldhash::{HashMap, HashSet};
use hauki_interp::isa::TypeSet;

use crate::ssa::{BlockId, CarriedSlot, Graph, Inst, LateStore, Op, Rep, TightLoop, Val};

pub fn delay(graph: &mut Graph, tight: &TightLoop) {
    let blocks = tight.blocks(graph);
    for slot in &tight.carried {
        if let Some(stores) = stores_to_delay(graph, tight, &blocks, slot) {
            Delay { graph, slot, stores }.rewrite(&blocks);
        }
    }
}

/// The loop's stores to `slot`, in order, if every whole turn makes them and nothing else in it touches the slot.
fn stores_to_delay(graph: &Graph, tight: &TightLoop, blocks: &[BlockId], slot: &CarriedSlot) -> Option<Vec<Val>> {
    let is_store = |&value: &Val| match graph[value].op {
        Op::Store { offset, .. } => (graph[value].args[0], offset) == (slot.address, slot.offset),
        _ => false,
    };
    let (stores, others): (Vec<_>, Vec<_>) =
        blocks.iter().flat_map(|&block| &graph[block].insts).copied().partition(is_store);
    let writes = graph[*stores.first()?].writes;
    let can_wait = |store: &Inst| {
        store.holder.is_none() && graph[store.args[1]].rep != Rep::Tagged && graph.dominates(store.block, tight.back)
    };
    let interferes = |other: &Inst| {
        matches!(other.op, Op::Helper { .. }) && !other.op.can_be_repeated()
            || other.reads.meets(writes)
            || other.writes.meets(slot.reads)
    };
    (stores.iter().all(|&store| can_wait(&graph[store])) && !others.iter().any(|&other| interferes(&graph[other])))
        .then_some(stores)
}

struct Delay<'a> {
    graph: &'a mut Graph,
    slot: &'a CarriedSlot,
    stores: Vec<Val>,
}

impl Delay<'_> {
    fn rewrite(mut self, blocks: &[BlockId]) {
        let mut states = HashMap::default();
        for &block in blocks {
            let mut value = self.value_before(block);
            for inst in std::mem::take(&mut self.graph[block].insts) {
                if self.stores.contains(&inst) {
                    value = self.graph[inst].args[1];
                    continue;
                }
                self.graph[block].insts.push(inst);
                let Some(old) = self.graph[inst].exit.as_ref().map(|exit| exit.state) else { continue };
                // Guards after the loop may share the state, and have nothing left to store.
                let new = *states.entry((old, value)).or_insert_with(|| {
                    let mut state = self.graph.states[old.0 as usize].clone();
                    state.stores.push(LateStore { address: self.slot.address, offset: self.slot.offset, value });
                    self.graph.add_state(state)
                });
                self.graph[inst].exit.iter_mut().for_each(|exit| exit.state = new);
            }
            let successors = self.graph[block].terminator.successors().iter().copied();
            for outside in successors.filter(|next| !blocks.contains(next)).collect::<HashSet<_>>() {
                self.store_at_start(outside, value);
            }
        }
    }

    /// What the slot should hold at the start of `block`.
    fn value_before(&self, block: BlockId) -> Val {
        let mut stores = self.stores.iter().map(|&store| &self.graph[store]);
        let last = stores.rfind(|store| store.block != block && self.graph.dominates(store.block, block));
        last.map_or(self.slot.phi, |store| store.args[1])
    }

    fn store_at_start(&mut self, block: BlockId, value: Val) {
        let mut store = Inst { block, ..self.graph[self.stores[0]].clone() };
        if let Op::Store { old, new, .. } = &mut store.op {
            (*old, *new) = (TypeSet::NUMBER, self.graph[value].types);
        }
        store.args[1] = value;
        let store = self.graph.add(store);
        self.graph[block].insts.insert(0, store);
    }
}
