//! The `score.types` stage.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use termflow_api::{
    Context, Inputs, OutputKind, Outputs, Result, Signature, Stage, fields,
    schema::{LABEL, RECALL, TERM},
    table,
};

use crate::{
    groups::{By, Group},
    lists::{self, Lists},
    tally::{CORRECT, GOLD, Tally},
};

/// Gives a term list's recall for each type of gold term, such as ACTER's specific terms, common
/// terms, out-of-domain terms and named entities (Hazem et al. 2022, Tables 6 and 12).
///
/// Terms are compared, and groups chosen, as in `score.terms`. A gold term with two labels counts
/// for both.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct ScoreTypes {
    /// The text columns whose values make a group.
    by: By,
}

impl Stage for ScoreTypes {
    const NAME: &'static str = "score.types";

    fn signature(&self) -> Result<Signature> {
        let figures = fields![RECALL, CORRECT, GOLD];
        self.by.check(&[fields![TERM, LABEL].as_slice(), &figures])?;
        Ok(lists::inputs(&self.by, fields![TERM, LABEL]).output(
            "scores",
            OutputKind::Table(self.by.and(LABEL.name).fields(figures)),
            "One row for each group and gold label: recall in per cent, and counts of terms.",
        ))
    }

    fn run(&self, inputs: &Inputs, _: &Context) -> Result<Outputs> {
        let by_type = self.by.and(LABEL.name);
        let types = lists::grouped(&by_type, inputs.table("gold")?)?;
        let mut rows: (Vec<Group>, Vec<Tally>) = Default::default();
        for Lists { group, found, .. } in lists::compared(&self.by, inputs)? {
            let own = types.range(group.clone()..).take_while(|(key, _)| key.starts_with(&group));
            rows.extend(own.map(|(key, right)| (key.clone(), Tally::of(right, &found))));
        }
        let (groups, tallies) = rows;
        let figures = table![
            RECALL => tallies.iter().map(Tally::recall).collect(),
            CORRECT => tallies.iter().map(|tally| tally.correct).collect(),
            GOLD => tallies.iter().map(|tally| tally.gold).collect(),
        ]?;
        Ok(Outputs::new().with("scores", by_type.table(&groups, &figures)?))
    }
}
