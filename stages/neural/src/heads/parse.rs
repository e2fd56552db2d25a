//! A biaffine dependency parser (Dozat and Manning 2017). A window's nodes are its opening piece,
//! which stands for the root, and its words.

use burn::tensor::activation::gelu;
use termflow_api::Result;

use super::{
    Head, Scene,
    scene::{IMPOSSIBLE, likeliest, read},
    tree::best_tree,
};
use crate::{
    backend::Matrix,
    model::{Affine, WeightList},
    text::{Found, Mark, Window},
};

const ARC_WIDTH: usize = 384;
const LABEL_WIDTH: usize = 64;

pub struct Parser {
    labels: Vec<String>,
    /// For a node as a dependent, and as a head.
    arc_views: [Affine; 2],
    label_views: [Affine; 2],
    arc: Affine,
    label: Affine,
}

/// The nodes of all windows, each padded to the same number.
struct Nodes {
    vectors: Matrix,
    per_window: usize,
}

/// An arc between two nodes of a window.
#[derive(Clone, Copy)]
struct Arc {
    window: usize,
    dependent: usize,
    head: usize,
}

impl Nodes {
    fn of(scene: &Scene) -> Self {
        let per_window = 1 + scene.windows.iter().map(|one| one.words.len()).max().unwrap_or(0);
        let rows = scene.windows.iter().zip(&scene.first_rows).flat_map(|(window, first)| {
            let starts = std::iter::once(&0).chain(&window.starts).chain(std::iter::repeat(&0));
            starts.take(per_window).map(move |start| first + start)
        });
        Self { vectors: scene.dropout(scene.rows(scene.pieces(), rows)), per_window }
    }

    fn row(&self, window: usize, node: usize) -> usize {
        window * self.per_window + node
    }

    fn views(&self, scene: &Scene, layers: [Affine; 2]) -> [Matrix; 2] {
        layers.map(|layer| scene.dropout(gelu(scene.linear(self.vectors.clone(), layer))))
    }
}

impl Parser {
    pub fn new(list: &mut WeightList, width: usize, labels: Vec<String>) -> Self {
        let mut views = |name, size| {
            ["dependent", "head"]
                .map(|side| list.linear(&format!("parse.{name}_{side}"), width, size))
        };
        Self {
            arc_views: views("arc", ARC_WIDTH),
            label_views: views("label", LABEL_WIDTH),
            arc: list.linear("parse.arc", ARC_WIDTH, ARC_WIDTH),
            label: list.linear("parse.label", LABEL_WIDTH * (LABEL_WIDTH + 2), labels.len()),
            labels,
        }
    }

    /// For each node, the score of each node of its window as its head.
    fn arc_scores(&self, scene: &Scene, nodes: &Nodes) -> Matrix {
        let (windows, count) = (scene.windows.len(), nodes.per_window);
        let [dependents, heads] = nodes.views(scene, self.arc_views);
        let [dependents, heads] = [scene.linear(dependents, self.arc), heads]
            .map(|all| all.reshape([windows, count, ARC_WIDTH]));
        let padding = scene.windows.iter().flat_map(|window| {
            (0..count).map(|node| if node > window.words.len() { IMPOSSIBLE } else { 0.0 })
        });
        let padding = scene.backend.upload(padding.collect(), [windows, count]).unsqueeze_dim(1);
        (dependents.matmul(heads.transpose()) + padding).reshape([windows * count, count])
    }

    fn label_scores(&self, scene: &Scene, nodes: &Nodes, arcs: &[Arc]) -> Matrix {
        let [dependents, heads] = nodes.views(scene, self.label_views);
        let dependents =
            scene.rows(dependents, arcs.iter().map(|arc| nodes.row(arc.window, arc.dependent)));
        let heads = scene.rows(heads, arcs.iter().map(|arc| nodes.row(arc.window, arc.head)));
        let products = dependents.clone().unsqueeze_dim::<3>(2) * heads.clone().unsqueeze_dim(1);
        let products = products.reshape([arcs.len(), LABEL_WIDTH * LABEL_WIDTH]);
        scene.linear(Matrix::cat(vec![products, dependents, heads], 1), self.label)
    }

    /// The gold arcs that lie within the window, with their labels.
    fn gold(&self, index: usize, window: &Window, edges: &[Mark]) -> Vec<(Arc, usize)> {
        let node = |word| window.words.contains(&word).then(|| word - window.words.start + 1);
        let arc = |edge: &Mark| {
            let head = if edge.from == edge.to { 0 } else { node(edge.from)? };
            let arc = Arc { window: index, dependent: node(edge.to)?, head };
            Some((arc, self.labels.binary_search(&edge.label).ok()?))
        };
        edges.iter().filter_map(arc).collect()
    }
}

impl Head for Parser {
    fn examples(&self, window: &Window, gold: &[Mark]) -> usize {
        self.gold(0, window, gold).len()
    }

    fn loss(&self, scene: &Scene, gold: &[&[Mark]]) -> Result<Matrix> {
        let windows = scene.windows.iter().zip(gold).enumerate();
        let (arcs, labels): (Vec<Arc>, Vec<usize>) =
            windows.flat_map(|(index, (window, edges))| self.gold(index, window, edges)).unzip();
        let nodes = Nodes::of(scene);
        let dependents = arcs.iter().map(|arc| nodes.row(arc.window, arc.dependent));
        let scores = scene.rows(self.arc_scores(scene, &nodes), dependents);
        Ok(scene.cross_entropy(scores, arcs.iter().map(|arc| arc.head))
            + scene.cross_entropy(self.label_scores(scene, &nodes, &arcs), labels))
    }

    /// The probability is the label's.
    fn propose(&self, scene: &Scene) -> Result<Vec<Vec<Found>>> {
        let nodes = Nodes::of(scene);
        let scores = read(&self.arc_scores(scene, &nodes))?;
        let rows: Vec<&[f32]> = scores.chunks(nodes.per_window).collect();
        let mut arcs = Vec::new();
        for (window, own) in scene.windows.iter().enumerate() {
            let heads = best_tree(&rows[nodes.row(window, 1)..][..own.words.len()]);
            arcs.extend((1..).zip(heads).map(|(dependent, head)| Arc { window, dependent, head }));
        }
        let labels = likeliest(self.label_scores(scene, &nodes, &arcs))?;
        let mut proposed = vec![Vec::new(); scene.windows.len()];
        for (Arc { window, dependent, head }, (label, probability)) in arcs.into_iter().zip(labels)
        {
            let word = |node: usize| scene.windows[window].words.start + node - 1;
            let from = word(if head == 0 { dependent } else { head });
            proposed[window].push(Found { from, to: word(dependent), label, probability });
        }
        Ok(proposed)
    }
}
