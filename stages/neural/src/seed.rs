/// A node in a tree of random numbers. Each draw is a function of its path from the user's seed,
/// so there is no generator state to save in a checkpoint or to share between threads.
#[derive(Debug, Clone, Copy)]
pub struct Seed(pub u64);

impl Seed {
    /// Output `index` of the SplitMix64 generator that starts from this seed.
    #[inline]
    pub fn child(self, index: usize) -> Self {
        let golden_gamma = 0x9e37_79b9_7f4a_7c15_u64;
        let mut bits = self.0.wrapping_add(golden_gamma.wrapping_mul(index as u64 + 1));
        bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        Self(bits ^ (bits >> 31))
    }

    /// The child that a name leads to.
    pub(crate) fn named(self, name: &str) -> Self {
        name.bytes().fold(self, |seed, byte| seed.child(byte.into()))
    }

    /// Uniform in `0.0..1.0`.
    pub(crate) fn unit(self) -> f32 {
        (self.0 >> 40) as f32 / (1 << 24) as f32
    }

    /// Standard normal, by the Box-Muller transform.
    pub(crate) fn normal(self) -> f32 {
        let radius = (-2.0 * (1.0 - self.child(0).unit()).ln()).sqrt();
        radius * (std::f32::consts::TAU * self.child(1).unit()).cos()
    }

    /// Uniform in `0..count`.
    pub(crate) fn below(self, count: usize) -> usize {
        (self.0 % count as u64) as usize
    }

    pub(crate) fn shuffle<T>(self, items: &mut [T]) {
        for last in 1..items.len() {
            items.swap(last, self.child(last).below(last + 1));
        }
    }
}
