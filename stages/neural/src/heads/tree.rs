//! The best dependency tree, by the algorithm of Chu, Liu and Edmonds.

/// `scores[word][head]`, where head 0 is the root and head `n` is word `n - 1`. Gives each word's
/// head, of which exactly one is the root.
pub fn best_tree(scores: &[&[f32]]) -> Vec<usize> {
    let nodes = scores.len() + 1;
    // Every tree has an arc from the root, and none gains enough from a second to pay this twice.
    let greatest =
        scores.iter().flat_map(|row| &row[..nodes]).fold(1.0, |all: f32, one| all.max(one.abs()));
    let penalty = 4.0 * f64::from(greatest) * nodes as f64;
    let arc = |node: usize, head: usize| match (node, head) {
        (0, _) => 0.0,
        (_, 0) => f64::from(scores[node - 1][0]) - penalty,
        _ => f64::from(scores[node - 1][head]),
    };
    arborescence((0..nodes).map(|node| (0..nodes).map(|head| arc(node, head)).collect()).collect())
        .split_off(1)
}

fn best_of(choices: impl IntoIterator<Item = usize>, score: impl Fn(usize) -> f64) -> usize {
    choices.into_iter().max_by(|&a, &b| score(a).total_cmp(&score(b))).unwrap_or(0)
}

/// What undoes one contraction.
struct Contraction {
    /// Each node's best head before it.
    heads: Vec<usize>,
    /// The nodes outside the cycle, which keep their order. The cycle comes after them.
    outside: Vec<usize>,
    /// For each of those, the member that is its best head, and the one that it best enters by.
    exits: Vec<usize>,
    entries: Vec<usize>,
}

/// Each node's head. Node 0 is the root.
fn arborescence(mut scores: Vec<Vec<f64>>) -> Vec<usize> {
    let mut contractions = Vec::new();
    let mut tree = loop {
        let nodes = 0..scores.len();
        let others = |node| nodes.clone().filter(move |&head| head != node);
        let heads: Vec<usize> =
            nodes.clone().map(|node| best_of(others(node), |head| scores[node][head])).collect();
        let Some(cycle) = cycle(&heads) else { break heads };
        let outside: Vec<usize> = nodes.filter(|node| !cycle.contains(node)).collect();
        let members = || cycle.iter().copied();
        let gain =
            |member: usize, head: usize| scores[member][head] - scores[member][heads[member]];
        let exits: Vec<usize> =
            outside.iter().map(|&node| best_of(members(), |head| scores[node][head])).collect();
        let entries: Vec<usize> =
            outside.iter().map(|&head| best_of(members(), |member| gain(member, head))).collect();
        let row = |(&node, exit): (&usize, &usize)| {
            outside.iter().chain([exit]).map(|&head| scores[node][head]).collect()
        };
        let entering = outside.iter().zip(&entries).map(|(&head, &member)| gain(member, head));
        scores =
            outside.iter().zip(&exits).map(row).chain([entering.chain([0.0]).collect()]).collect();
        contractions.push(Contraction { heads, outside, exits, entries });
    };
    for Contraction { mut heads, outside, exits, entries } in contractions.into_iter().rev() {
        for (position, &node) in outside.iter().enumerate() {
            heads[node] = outside.get(tree[position]).copied().unwrap_or(exits[position]);
        }
        let entered_from = tree[outside.len()];
        heads[entries[entered_from]] = outside[entered_from];
        tree = heads;
    }
    tree
}

/// The members of some cycle. The root has no head.
fn cycle(heads: &[usize]) -> Option<Vec<usize>> {
    let mut first_reached_from = vec![0; heads.len()];
    for start in 1..heads.len() {
        let mut node = start;
        while node != 0 && first_reached_from[node] == 0 {
            first_reached_from[node] = start;
            node = heads[node];
        }
        if first_reached_from[node] == start {
            let next = |&member: &usize| Some(heads[member]).filter(|&next| next != node);
            return Some(std::iter::successors(Some(node), next).collect());
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Seed;

    #[test]
    fn agrees_with_listing_every_tree() {
        for case in 0..100 {
            let words = 1 + case as usize % 5;
            let nodes = words + 1;
            let all: Vec<f32> =
                (0..words * nodes).map(|at| Seed(case).child(at).normal()).collect();
            let scores: Vec<&[f32]> = all.chunks(nodes).collect();
            let is_tree = |heads: &Vec<usize>| {
                let up = |node: usize, _| if node == 0 { 0 } else { heads[node - 1] };
                heads.iter().filter(|&&head| head == 0).count() == 1
                    && (1..nodes).all(|node| (0..words).fold(node, up) == 0)
            };
            let total = |heads: &Vec<usize>| -> f32 {
                scores.iter().zip(heads).map(|(row, &head)| row[head]).sum()
            };
            let best = (0..nodes.pow(words as u32))
                .map(|code| (0..words as u32).map(|word| code / nodes.pow(word) % nodes).collect())
                .filter(is_tree)
                .max_by(|a, b| total(a).total_cmp(&total(b)));
            assert_eq!(Some(best_tree(&scores)), best, "case {case}");
        }
    }
}
