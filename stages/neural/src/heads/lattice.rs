//! A linear-chain CRF over one sentence. It has a handful of tags and is all loops, so it runs on
//! the host.

pub struct Lattice<'a> {
    pub tags: usize,
    /// One row a word. There is at least one.
    pub emissions: &'a [f32],
    /// `[from, to]`, with one more tag that stands for both ends of the sentence.
    pub transitions: &'a [f32],
}

fn log_sum_exp(scores: &[f64]) -> f64 {
    let greatest = maximum(scores);
    greatest + scores.iter().map(|score| (score - greatest).exp()).sum::<f64>().ln()
}

fn maximum(scores: &[f64]) -> f64 {
    scores.iter().copied().fold(f64::NEG_INFINITY, f64::max)
}

impl Lattice<'_> {
    fn words(&self) -> usize {
        self.emissions.len() / self.tags
    }

    fn emission(&self, word: usize, tag: usize) -> f64 {
        self.emissions[word * self.tags + tag].into()
    }

    fn cell(&self, from: usize, to: usize) -> usize {
        from * (self.tags + 1) + to
    }

    fn transition(&self, from: usize, to: usize) -> f64 {
        self.transitions[self.cell(from, to)].into()
    }

    fn per_tag(&self, score: impl Fn(usize) -> f64) -> Vec<f64> {
        (0..self.tags).map(score).collect()
    }

    /// For each word and tag, the paths from one end up to it, combined. Its own emission is not in.
    fn sweep(&self, forwards: bool, combine: fn(&[f64]) -> f64) -> Vec<Vec<f64>> {
        let step = |a, b| if forwards { self.transition(a, b) } else { self.transition(b, a) };
        let mut rows = vec![self.per_tag(|tag| step(self.tags, tag))];
        for passed in 0..self.words() - 1 {
            let word = if forwards { passed } else { self.words() - 1 - passed };
            let left = self.per_tag(|tag| rows[passed][tag] + self.emission(word, tag));
            rows.push(
                self.per_tag(|next| combine(&self.per_tag(|tag| left[tag] + step(tag, next)))),
            );
        }
        if !forwards {
            rows.reverse();
        }
        rows
    }

    fn sums(&self) -> Sums<'_> {
        let [before, after] = [true, false].map(|forwards| self.sweep(forwards, log_sum_exp));
        let total = log_sum_exp(
            &self.per_tag(|tag| before[0][tag] + self.emission(0, tag) + after[0][tag]),
        );
        Sums { lattice: self, before, after, total }
    }

    /// The negative log-likelihood of `path`. Appends its gradient by the emissions, and adds that
    /// by the transitions: for both, the expected counts less the path's.
    pub fn loss(
        &self,
        path: &[usize],
        of_emissions: &mut Vec<f32>,
        of_transitions: &mut [f32],
    ) -> f64 {
        let (sums, end) = (self.sums(), self.tags);
        let mut score = 0.0;
        let ends = [&[end], path, &[end]].concat();
        for pair in ends.windows(2) {
            score += self.transition(pair[0], pair[1]);
            of_transitions[self.cell(pair[0], pair[1])] -= 1.0;
        }
        for (word, &gold) in path.iter().enumerate() {
            score += self.emission(word, gold);
            for tag in 0..self.tags {
                let marginal = sums.marginal(word, tag);
                of_emissions.push(marginal - f32::from(tag == gold));
                if word == 0 {
                    of_transitions[self.cell(end, tag)] += marginal;
                }
                if word + 1 == path.len() {
                    of_transitions[self.cell(tag, end)] += marginal;
                    continue;
                }
                for next in 0..self.tags {
                    of_transitions[self.cell(tag, next)] += sums.pair(word, tag, next);
                }
            }
        }
        sums.total - score
    }

    /// The best path, with each tag's marginal probability.
    pub fn best(&self) -> Vec<(usize, f32)> {
        let (sums, best_after) = (self.sums(), self.sweep(false, maximum));
        let mut previous = self.tags;
        let choose = |(word, after): (usize, &Vec<f64>)| {
            let scores = self.per_tag(|tag| {
                self.transition(previous, tag) + self.emission(word, tag) + after[tag]
            });
            let best = maximum(&scores);
            previous = scores.iter().position(|&score| score == best).unwrap_or(0);
            (previous, sums.marginal(word, previous))
        };
        best_after.iter().enumerate().map(choose).collect()
    }
}

/// The logarithms of sums over paths.
struct Sums<'a> {
    lattice: &'a Lattice<'a>,
    before: Vec<Vec<f64>>,
    after: Vec<Vec<f64>>,
    total: f64,
}

impl Sums<'_> {
    fn through(&self, word: usize, tag: usize) -> f64 {
        self.before[word][tag] + self.lattice.emission(word, tag) - self.total
    }

    fn marginal(&self, word: usize, tag: usize) -> f32 {
        (self.through(word, tag) + self.after[word][tag]).exp() as f32
    }

    /// The probability that `word` has `tag`, and the word after it `next`.
    fn pair(&self, word: usize, tag: usize, next: usize) -> f32 {
        let onward = self.lattice.emission(word + 1, next) + self.after[word + 1][next];
        (self.through(word, tag) + self.lattice.transition(tag, next) + onward).exp() as f32
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Seed;

    #[test]
    fn agrees_with_listing_every_path() {
        for case in 0..60 {
            let (seed, tags, words) = (Seed(case), 2 + case as usize % 3, 1 + case as usize % 5);
            let draws = |branch, count| -> Vec<f32> {
                (0..count).map(|at| 2.0 * seed.child(branch).child(at).normal()).collect()
            };
            let (emissions, transitions) = (draws(0, words * tags), draws(1, (tags + 1).pow(2)));
            let all = [emissions.as_slice(), &transitions].concat();
            let paths: Vec<Vec<usize>> = (0..tags.pow(words as u32))
                .map(|code| (0..words as u32).map(|word| code / tags.pow(word) % tags).collect())
                .collect();
            // The positions in `all` of the scores that a path adds up.
            let used = |path: &Vec<usize>| -> Vec<usize> {
                let ends = [&[tags], path.as_slice(), &[tags]].concat();
                let steps = ends.windows(2).map(|at| emissions.len() + at[0] * (tags + 1) + at[1]);
                path.iter().enumerate().map(|(word, tag)| word * tags + tag).chain(steps).collect()
            };
            let weight = |path| used(path).iter().map(|&at| f64::from(all[at])).sum::<f64>().exp();
            let total: f64 = paths.iter().map(weight).sum();
            let gold = &paths[seed.child(2).below(paths.len())];
            let mut expected = vec![0.0; all.len()];
            for path in &paths {
                let share = weight(path) / total - f64::from(path == gold);
                used(path).into_iter().for_each(|at| expected[at] += share);
            }

            let lattice = Lattice { tags, emissions: &emissions, transitions: &transitions };
            let (mut of_emissions, mut of_transitions) = (Vec::new(), vec![0.0; transitions.len()]);
            let loss = lattice.loss(gold, &mut of_emissions, &mut of_transitions);
            assert!((loss + (weight(gold) / total).ln()).abs() < 1e-9, "case {case}");
            for (actual, expected) in of_emissions.iter().chain(&of_transitions).zip(expected) {
                assert!((f64::from(*actual) - expected).abs() < 1e-5, "case {case}");
            }
            let best = paths.iter().max_by(|a, b| weight(a).total_cmp(&weight(b)));
            assert_eq!(Some(&lattice.best().iter().map(|step| step.0).collect()), best);
        }
    }
}
