//! Puts stages in an order that they can run in.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, BinaryHeap},
};

use indexmap::IndexSet;

use super::fault::{Checked, Fault};

/// Each stage after those it reads from, and otherwise as written.
pub fn upstream_first<'a>(
    upstream: &[BTreeSet<usize>],
    name: impl Fn(usize) -> &'a String,
) -> Checked<Vec<usize>> {
    let mut waiting: Vec<usize> = upstream.iter().map(BTreeSet::len).collect();
    let mut downstream = vec![Vec::new(); upstream.len()];
    for (stage, inputs) in upstream.iter().enumerate() {
        inputs.iter().for_each(|&input| downstream[input].push(stage));
    }
    let mut ready: BinaryHeap<_> =
        (0..upstream.len()).filter(|&stage| waiting[stage] == 0).map(Reverse).collect();
    let mut order = Vec::new();
    while let Some(Reverse(stage)) = ready.pop() {
        order.push(stage);
        for &next in &downstream[stage] {
            waiting[next] -= 1;
            ready.extend((waiting[next] == 0).then_some(Reverse(next)));
        }
    }

    // Every stage that still waits does so for another such stage, so following them must loop.
    let mut stage = waiting.iter().position(|&inputs| inputs > 0);
    let mut path = IndexSet::new();
    while let Some(current) = stage {
        if let (start, false) = path.insert_full(current) {
            let names: Vec<&str> = path
                .iter()
                .skip(start)
                .chain([&current])
                .map(|&stage| name(stage).as_str())
                .collect();
            let fault = Fault::new(
                format!("a cycle: {}", names.join(" reads ")),
                "remove one of these inputs",
            );
            return Err(fault.under("inputs").under(name(current)));
        }
        stage = upstream[current].iter().copied().find(|&input| waiting[input] > 0);
    }
    Ok(order)
}
