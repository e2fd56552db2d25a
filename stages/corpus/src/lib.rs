//! Readers that turn benchmark and parser formats into corpus tables.

mod acter;
mod attach;
mod bio;
mod conllu;
mod files;
mod parse_csv;
mod reader;
mod semeval;
mod sentence;

use termflow_api::StageType;

pub fn stages() -> Vec<StageType> {
    let code = env!("TERMFLOW_CODE");
    vec![
        StageType::of::<acter::ReadActer>(code),
        StageType::of::<semeval::ReadSemeval>(code),
        StageType::of::<bio::ReadBio>(code),
        StageType::of::<conllu::ReadConllu>(code),
        StageType::of::<parse_csv::ReadParseCsv>(code),
        StageType::of::<attach::AttachParses>(code),
    ]
}
