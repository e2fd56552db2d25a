use std::{num::NonZeroU32, path::PathBuf};

use clap::ValueHint;

use super::wordfreq;

#[derive(clap::Args)]
pub struct Arguments {
    /// Files, folders or archives: text, Markdown, HTML, DOCX, PDF, CSV, XLSX, JSON Lines, Parquet
    #[arg(required = true, value_name = "PATH", value_hint = ValueHint::AnyPath)]
    pub paths: Vec<PathBuf>,
    /// Write the list as .csv, .tsv, .xlsx, .json, .jsonl, .parquet or .tbx [default: print its top]
    #[arg(short, long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub out: Vec<PathBuf>,
    /// How many terms to keep of each language [default: 1000, or all that a model finds]
    #[arg(short = 'n', long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub top: Option<u32>,
    /// Keep only the terms that occur at least this often
    #[arg(long, value_name = "N")]
    pub min_frequency: Option<u32>,
    /// Rank names of people, places and products low
    #[arg(long, conflicts_with = "model")]
    pub no_names: bool,
    /// The language of all documents, such as en, fr or nl [default: detected for each]
    #[arg(long, value_name = "CODE", value_parser = language)]
    pub lang: Option<String>,
    /// The column of a table that holds the text [default: detected]
    #[arg(long, value_name = "NAME")]
    pub text_column: Option<String>,
    /// Leave out the phrases of a list, such as those already reviewed
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub exclude: Vec<PathBuf>,
    /// List inflections, hyphenations and acronyms as terms of their own
    #[arg(long)]
    pub no_group: bool,
    /// Find terms with a model that a pipeline exported, not with statistics
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    #[arg(conflicts_with_all = ["reference", "no_reference"])]
    pub model: Option<PathBuf>,
    /// Keep only the model's spans of this label, such as ASP [default: all]
    #[arg(long, value_name = "LABEL", requires = "model")]
    #[arg(conflicts_with_all = ["reference", "no_reference", "no_names"])]
    pub label: Vec<String>,
    /// General-language frequencies: a wordfreq or `word count` list [default: wordfreq's, downloaded once]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::AnyPath)]
    pub reference: Vec<PathBuf>,
    /// Rank without general-language frequencies, and download nothing
    #[arg(long, conflicts_with = "reference")]
    pub no_reference: bool,
    /// The address of a folder with wordfreq's lists
    #[arg(long, env = "TERMFLOW_WORDFREQ_URL", value_name = "URL", hide_short_help = true)]
    #[arg(default_value = wordfreq::FOLDER, hide_env_values = true)]
    pub wordfreq_url: String,
    /// The form of a .tbx file: ISO 30042:2019, or that of 2008 for older tools
    #[arg(long, value_name = "VERSION", default_value = "3", value_parser = ["3", "2008"])]
    pub tbx_version: String,
    /// How many cores to use [default: all]
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<NonZeroU32>,
    /// Print the pipeline's YAML, to adapt and `run`, and do nothing else
    #[arg(long)]
    pub print_pipeline: bool,
}

impl Arguments {
    /// Statistics rank every run of words, so their list needs an end.
    pub fn kept_terms(&self) -> Option<usize> {
        self.top.map(|top| top as usize).or(self.model.is_none().then_some(1000))
    }
}

fn language(text: &str) -> Result<String, &'static str> {
    let code = text.to_ascii_lowercase();
    termflow_documents::is_language_code(&code)
        .then_some(code)
        .ok_or("write two letters, such as en, fr or nl")
}
