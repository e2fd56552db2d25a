//! For stages that compare two tables row by row.

use termflow_api::{Error, Inputs, Result, schema::TOKENS};

/// The tokens of the sentences that both ports hold.
pub fn same_sentences(inputs: &Inputs, [first, second]: [&str; 2]) -> Result<Vec<Vec<String>>> {
    let (ours, theirs) = (inputs.table(first)?.get(TOKENS)?, inputs.table(second)?.get(TOKENS)?);
    let message = match ours.iter().zip(&theirs).position(|(ours, theirs)| ours != theirs) {
        None if ours.len() == theirs.len() => return Ok(ours),
        None => format!("`{first}` has {} sentences, and `{second}` {}", ours.len(), theirs.len()),
        Some(row) => format!(
            "row {} is `{}` in `{first}`, and `{}` in `{second}`",
            row + 1,
            ours[row].join(" "),
            theirs[row].join(" ")
        ),
    };
    Err(Error::input(message).hint("give both the same sentences, in the same order"))
}
