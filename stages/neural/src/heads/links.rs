//! The auxiliary tasks of Klein et al. (2022). Both read the first piece of a link's first word.

use termflow_api::Result;

use super::{Head, Scene, scene::IMPOSSIBLE};
use crate::{
    backend::Matrix,
    model::{Affine, WeightList},
    text::{Mark, Window},
};

/// Rarer labels share one class.
pub const FEWEST_OF_A_LABEL: usize = 3;
/// The name of that class, which sorts first.
pub const OTHER_LABEL: &str = "";

/// A link within one window, by the rows of its two words.
struct Link<'a> {
    window: usize,
    from: usize,
    to: usize,
    label: &'a String,
}

fn within<'a>(window: &Window, link: &'a Mark) -> Option<(usize, usize, &'a String)> {
    Some((window.start_of(link.from)?, window.start_of(link.to)?, &link.label))
}

fn count(window: &Window, gold: &[Mark]) -> usize {
    gold.iter().filter_map(|link| within(window, link)).count()
}

/// The links, and the vector that each starts from.
fn links<'a>(scene: &Scene, gold: &[&'a [Mark]]) -> (Vec<Link<'a>>, Matrix) {
    let mut links = Vec::new();
    for (window, (gold, first)) in gold.iter().zip(&scene.first_rows).enumerate() {
        for (from, to, label) in gold.iter().filter_map(|link| within(scene.windows[window], link))
        {
            links.push(Link { window, from: first + from, to: first + to, label });
        }
    }
    let starts = scene.rows(scene.pieces(), links.iter().map(|link| link.from));
    (links, starts)
}

/// Points at one of the window's pieces, by an unscaled dot product.
pub struct Target(Affine);

impl Target {
    pub fn new(list: &mut WeightList, width: usize) -> Self {
        Self(list.linear("link_target", width, width))
    }
}

impl Head for Target {
    fn examples(&self, window: &Window, gold: &[Mark]) -> usize {
        count(window, gold)
    }

    fn loss(&self, scene: &Scene, gold: &[&[Mark]]) -> Result<Matrix> {
        let (links, starts) = links(scene, gold);
        let scores = scene.linear(starts, self.0).matmul(scene.pieces().transpose());
        let shape = scores.dims();
        let mut elsewhere = vec![IMPOSSIBLE; shape[0] * shape[1]];
        for (link, row) in links.iter().zip(elsewhere.chunks_mut(shape[1])) {
            row[scene.first_rows[link.window]..][..scene.windows[link.window].pieces.len()]
                .fill(0.0);
        }
        let scores = scores + scene.backend.upload(elsewhere, shape);
        Ok(scene.cross_entropy(scores, links.iter().map(|link| link.to)))
    }
}

pub struct Label {
    labels: Vec<String>,
    output: Affine,
}

impl Label {
    pub fn new(list: &mut WeightList, width: usize, labels: Vec<String>) -> Self {
        Self { output: list.linear("link_label", width, labels.len()), labels }
    }
}

impl Head for Label {
    fn examples(&self, window: &Window, gold: &[Mark]) -> usize {
        count(window, gold)
    }

    fn loss(&self, scene: &Scene, gold: &[&[Mark]]) -> Result<Matrix> {
        let (links, starts) = links(scene, gold);
        let classes = links.iter().map(|link| self.labels.binary_search(link.label).unwrap_or(0));
        Ok(scene.cross_entropy(scene.linear(starts, self.output), classes))
    }
}
