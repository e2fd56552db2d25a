//! A percentile bootstrap interval for F1.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use statrs::statistics::{Data, OrderStatistics};

use crate::tally::Tally;

/// The central 95% of F1 over `resamples` draws, with replacement, of as many items as there are
/// hits, false positives and misses together.
pub fn f1_interval(tally: &Tally, resamples: usize, seed: u64) -> (f64, f64) {
    let items = tally.predicted + tally.gold - tally.correct;
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let resample = |_| {
        let hits = (0..items).filter(|_| random.random_range(0..items) < tally.correct).count();
        // F1 does not tell a false positive from a miss.
        Tally { correct: hits, predicted: hits, gold: items }.f1()
    };
    let mut scores = Data::new((0..resamples).map(resample).collect::<Vec<_>>());
    (scores.quantile(0.025), scores.quantile(0.975))
}
