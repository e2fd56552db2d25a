//! Readers that turn benchmark and parser formats into corpus tables, and writers for the way back.

mod attach;
mod columns;
mod mrp_graph;
mod read;
mod rows;
mod sentence;
mod write;

use termflow_api::StageType;

pub fn stages() -> Vec<StageType> {
    let code = env!("TERMFLOW_CODE");
    vec![
        StageType::of::<read::acter::ReadActer>(code),
        StageType::of::<read::semeval::ReadSemeval>(code),
        StageType::of::<read::hu_liu::ReadHuLiu>(code),
        StageType::of::<read::wang::ReadWang>(code),
        StageType::of::<read::wang::ReadWangTerms>(code),
        StageType::of::<read::aste::ReadAste>(code),
        StageType::of::<read::bio::ReadBio>(code),
        StageType::of::<read::conllu::ReadConllu>(code),
        StageType::of::<read::parse_csv::ReadParseCsv>(code),
        StageType::of::<read::sdp::ReadSdp>(code),
        StageType::of::<read::mrp::ReadMrp>(code),
        StageType::of::<read::spacy::ReadSpacy>(code),
        StageType::of::<attach::AttachParses>(code),
        StageType::of::<write::bio::WriteBio>(code),
        StageType::of::<write::conllu::WriteConllu>(code),
        StageType::of::<write::sdp::WriteSdp>(code),
        StageType::of::<write::mrp::WriteMrp>(code),
    ]
}
