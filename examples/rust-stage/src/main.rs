//! termflow with one more stage, `terms.initials`.

use std::process::ExitCode;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use termflow::api::{
    Column, Context, InputKind, Inputs, OutputKind, Outputs, Result, Signature, Stage, StageType,
    fields, schema::TERM, table,
};

const INITIALS: Column<String> = Column::new("initials");

/// Abbreviates each term to its initials.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
struct Initials {
    /// Words that give no letter, such as `of`.
    skip: Vec<String>,
}

impl Stage for Initials {
    const NAME: &'static str = "terms.initials";

    fn signature(&self) -> Result<Signature> {
        let abbreviated = OutputKind::Layer { of: "terms", adds: fields![INITIALS] };
        Ok(Signature::new().input("terms", InputKind::Table(fields![TERM]), "A term list.").output(
            "terms",
            abbreviated,
            "The list, with each term's initials.",
        ))
    }

    fn run(&self, inputs: &Inputs, _: &Context) -> Result<Outputs> {
        let abbreviate = |term: &String| {
            let words = term.split(' ').filter(|word| self.skip.iter().all(|skip| skip != word));
            words.filter_map(|word| word.chars().next()).flat_map(char::to_uppercase).collect()
        };
        let initials = inputs.table("terms")?.get(TERM)?.iter().map(abbreviate).collect();
        Ok(Outputs::new().with("terms", table![INITIALS => initials]?))
    }
}

fn main() -> ExitCode {
    // The stage's code is in its tasks' keys, so an edit to this file reruns them.
    termflow::main(&[StageType::of::<Initials>(include_str!("main.rs"))])
}
