//! A scale of round numbers or of names. Both are `f64` ranges, so one chart type draws all plots.

use std::ops::Range;

use plotters::coord::{
    ranged1d::{DefaultFormatting, KeyPointHint, Ranged},
    types::RangedCoordf64,
};

use super::canvas::LABEL_SIZE;
use crate::cells::{extent, shortened, text_width};

const MOST_STEPS: f64 = 6.0;
const MOST_CHARACTERS: usize = 36;

#[derive(Clone)]
pub struct Axis {
    range: Range<f64>,
    ticks: Vec<(f64, String)>,
    pub is_numeric: bool,
}

impl Axis {
    /// From one round number to another, around `values`.
    pub fn numeric(values: &[f64]) -> Self {
        let (mut low, mut high) = extent(values.iter().copied()).unwrap_or((0.0, 1.0));
        if high - low <= (high.abs() * 1e-9).max(1e-150) {
            let room = if high.abs() > 1e-140 { high.abs() / 10.0 } else { 1.0 };
            (low, high) = (if low == 0.0 { 0.0 } else { low - room }, high + room);
        }
        let whole = values.iter().all(|value| value.fract() == 0.0);
        let least = ((high - low) / MOST_STEPS).max(if whole { 1.0 } else { 0.0 });
        let power = 10f64.powf(least.log10().floor());
        let step = power * [1.0, 2.0, 5.0].into_iter().find(|n| n * power >= least).unwrap_or(10.0);
        let (first, last) = ((low / step + 1e-6).floor(), (high / step - 1e-6).ceil());
        let decimals = (-step.log10() - 1e-6).ceil().max(0.0) as usize;
        let tick = |count: i64| match count as f64 * step {
            _ if count == 0 => (0.0, "0".to_owned()),
            at if (1e-4..1e9).contains(&at.abs()) => (at, format!("{at:.decimals$}")),
            at => {
                let digits = count.abs().ilog10() as usize + 1;
                (at, format!("{at:.digits$e}"))
            }
        };
        let ticks = (first as i64..=last as i64).map(tick).collect();
        Self { range: first * step..last * step, ticks, is_numeric: true }
    }

    /// The first name is at 0, the next at 1.
    pub fn named<'a>(names: impl IntoIterator<Item = &'a String>) -> Self {
        let tick = |(at, name): (usize, &String)| (at as f64, shortened(name, MOST_CHARACTERS));
        let ticks: Vec<_> = names.into_iter().enumerate().map(tick).collect();
        Self { range: -0.5..ticks.len().max(1) as f64 - 0.5, ticks, is_numeric: false }
    }

    /// For names that read from the top down.
    pub fn reversed(self) -> Self {
        Self { range: self.range.end..self.range.start, ..self }
    }

    /// With only as many labels as fit side by side.
    pub fn thinned(self, pixels: f64) -> Self {
        let every = (self.length_needed() / pixels).ceil().max(1.0) as usize;
        Self { ticks: self.ticks.into_iter().step_by(every).collect(), ..self }
    }

    pub fn widest_label(&self) -> f64 {
        self.ticks.iter().map(|(_, label)| text_width(label, LABEL_SIZE)).fold(0.0, f64::max)
    }

    /// The pixels that its labels take side by side.
    pub fn length_needed(&self) -> f64 {
        (self.widest_label() + 10.0) * self.ticks.len() as f64
    }

    pub fn label(&self, at: f64) -> String {
        self.ticks.iter().find(|tick| tick.0 == at).map(|tick| tick.1.clone()).unwrap_or_default()
    }
}

impl Ranged for Axis {
    type FormatOption = DefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, pixels: (i32, i32)) -> i32 {
        RangedCoordf64::from(self.range()).map(value, pixels)
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        let ticks = self.ticks.iter().filter(|_| !hint.weight().allow_light_points());
        ticks.map(|tick| tick.0).collect()
    }

    fn range(&self) -> Range<f64> {
        self.range.clone()
    }
}
