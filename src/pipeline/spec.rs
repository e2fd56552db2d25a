//! The pipeline language as it is written. Doc comments here are what editors show.

use std::{fmt, time::Duration};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::{Map, Value};
use termflow_table::sql::SqlText;

use super::fault::{Checked, Fault, misplaced};

/// A termflow pipeline.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PipelineSpec {
    /// Values that `${name}` stands for, and that `--set name=value` replaces.
    #[serde(default, deserialize_with = "or_empty")]
    pub params: Map<String, Value>,
    /// For some of `params`, the values that it, or each item of its list, may have.
    #[serde(default, deserialize_with = "or_empty")]
    pub choices: Map<String, Value>,
    /// What a pipeline that includes this file can supply, each with its default. Without one it
    /// must be given, and `[]` makes it optional.
    #[serde(default, deserialize_with = "or_empty")]
    #[schemars(with = "IndexMap<String, Option<InputForms>>")]
    pub inputs: Map<String, Value>,
    /// The stages, by name, in any order.
    pub stages: IndexMap<String, StageSpec>,
    /// Files to write, each with the stage output that it holds.
    #[serde(default, deserialize_with = "or_empty")]
    #[schemars(with = "IndexMap<String, InputForms>")]
    pub outputs: Map<String, Value>,
    /// When `termflow schedule` runs it.
    pub schedule: Option<ScheduleSpec>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ScheduleSpec {
    /// Minute, hour, day, month and weekday: `30 2 * * *` is 02:30 each day.
    pub cron: String,
    /// Such as `Europe/Paris`. The default is the machine's.
    pub timezone: Option<String>,
    /// Defaults of `params` that scheduled runs have instead.
    #[serde(default, deserialize_with = "or_empty")]
    pub set: Map<String, Value>,
    /// A `sh` command for when a run fails. `TERMFLOW_ERROR` holds the error.
    pub on_failure: Option<String>,
}

/// A built-in stage (`uses`), a command (`run`) or another pipeline file (`include`).
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StageSpec {
    /// The built-in stage: see `termflow stages`.
    pub uses: Option<String>,
    /// A `sh` command. Inputs, outputs, `with` values and axes are its environment variables.
    pub run: Option<String>,
    /// A pipeline file. `with` replaces its `params`, and `inputs` supplies its `inputs`.
    pub include: Option<String>,
    /// Axes, each a list of values. The stage runs once for every combination.
    #[serde(default, deserialize_with = "or_empty")]
    pub matrix: Map<String, Value>,
    /// A SQL condition on axes and parameters. Only combinations that pass are run.
    #[serde(rename = "if", default)]
    pub condition: Value,
    /// What the stage reads, by port.
    #[serde(default, deserialize_with = "or_empty")]
    #[schemars(with = "IndexMap<String, InputForms>")]
    pub inputs: Map<String, Value>,
    /// The stage's parameters.
    #[serde(default)]
    pub with: Value,
    /// What a command writes, by name.
    #[serde(default)]
    #[schemars(with = "IndexMap<String, OutputSpec>")]
    pub outputs: Value,
    /// The variables that a command sees: a list of names to pass on, or a map of values.
    #[serde(default)]
    pub env: Value,
    /// Variables of yours that a command sees, and whose values are in no key, record, history or log.
    #[serde(default)]
    #[schemars(with = "Texts")]
    pub secrets: Value,
    /// A command whose output, such as a tool's version, becomes part of the key.
    pub version: Option<String>,
    #[serde(default)]
    #[schemars(with = "Resources")]
    pub resources: Value,
}

impl StageSpec {
    /// Each key that only a command takes, with whether it is given.
    pub(super) fn command_keys(&self) -> [(&str, bool); 4] {
        [
            ("secrets", !self.secrets.is_null()),
            ("outputs", !self.outputs.is_null()),
            ("env", !self.env.is_null()),
            ("version", self.version.is_some()),
        ]
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OutputSpec {
    File,
    Dir,
    Table,
}

/// `stage`, `stage.output`, a map, or a list of these.
#[derive(JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "only the schema needs the forms as a type")]
enum InputForms {
    Stage(String),
    Map(Box<InputSpec>),
    List(Vec<InputForms>),
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct InputSpec {
    /// `stage` for its first output, or `stage.output`.
    pub from: Option<String>,
    /// A path, a URL, or a map with `path`, `url` or `git`; usually a parameter.
    pub source: Option<Value>,
    /// A file, folder or archive, relative to the pipeline's file.
    pub path: Option<String>,
    /// A file or archive to download.
    pub url: Option<String>,
    /// The SHA-256 of the download. Without it, the first download is pinned in `termflow.lock`.
    pub sha256: Option<String>,
    /// A git repository.
    pub git: Option<String>,
    /// A full commit, or a branch or tag, which is pinned in `termflow.lock`.
    pub rev: Option<String>,
    /// The files and folders of the repository to take.
    #[serde(default, deserialize_with = "texts")]
    #[schemars(with = "Texts")]
    pub paths: Vec<String>,
    /// Takes only the files that match, such as `**/*.txt`.
    #[serde(default, deserialize_with = "texts")]
    #[schemars(with = "Texts")]
    pub glob: Vec<String>,
    /// A SQL condition. The task depends only on the rows that pass.
    #[serde(rename = "where")]
    #[schemars(with = "Option<String>")]
    pub condition: Option<SqlText>,
    /// The columns to keep.
    #[serde(default, deserialize_with = "texts")]
    #[schemars(with = "Texts")]
    pub columns: Vec<String>,
    /// Folds all axes (`true`), or those listed, into one input.
    #[serde(default)]
    pub gather: Value,
    /// Picks one value of each of these axes.
    #[serde(default)]
    pub at: Map<String, Value>,
    /// Picks the values of some axes that gave the best result.
    pub best: Option<BestSpec>,
    /// The command's output depends on each document alone, so it gets only those that changed.
    pub each: Option<Each>,
}

impl InputSpec {
    /// False if a null parameter left the input out. `template` is the input before substitution.
    pub(super) fn has_origin(&self, template: &Value) -> Checked<bool> {
        const ORIGINS: [&str; 5] = ["from", "source", "path", "url", "git"];
        let given = [
            self.from.is_some(),
            self.source.is_some(),
            self.path.is_some(),
            self.url.is_some(),
            self.git.is_some(),
        ];
        let origins = given.iter().filter(|&&given| given).count();
        if origins > 1 || ORIGINS.iter().all(|key| template.get(key).is_none()) {
            let message = "an input has exactly one of `from`, `source`, `path`, `url` and `git`";
            return Err(Fault::new(message, "to read several, write a list"));
        }
        if self.from.is_some() {
            let keys = [
                ("glob", !self.glob.is_empty()),
                ("sha256", self.sha256.is_some()),
                ("rev", self.rev.is_some()),
                ("paths", !self.paths.is_empty()),
            ];
            misplaced(&keys, "a source")?;
        } else if origins == 1 {
            misplaced(&self.axis_keys(), "`from`")?;
        }
        Ok(origins == 1)
    }

    /// Each key that removes axes, with whether it is given.
    pub(super) fn axis_keys(&self) -> [(&str, bool); 3] {
        [
            ("gather", !self.gather.is_null()),
            ("at", !self.at.is_empty()),
            ("best", self.best.is_some()),
        ]
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BestSpec {
    /// The axes to choose a value of.
    #[serde(deserialize_with = "texts")]
    #[schemars(with = "Texts")]
    pub over: Vec<String>,
    /// The column whose mean decides: `stage.column` or `stage.output.column`.
    pub by: String,
    /// A SQL condition on the rows of the scores.
    #[serde(rename = "where")]
    #[schemars(with = "Option<String>")]
    pub condition: Option<SqlText>,
    /// Axes whose values share one choice, made on their mean.
    #[serde(default, deserialize_with = "texts")]
    #[schemars(with = "Texts")]
    pub pool: Vec<String>,
    /// Takes the lowest result instead of the highest.
    #[serde(default)]
    pub lowest: bool,
    /// Gives a table the chosen values as columns. It is the default in `outputs`.
    pub columns: Option<bool>,
}

impl BestSpec {
    /// The scores, as `from` would name them, and their column.
    pub(super) fn scores(&self) -> Checked<(&str, &str)> {
        self.by.rsplit_once('.').ok_or_else(|| {
            Fault::new("`by` names a stage and one of its columns", "write `by: dev_scores.f1`")
                .under("by")
        })
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Each {
    Document,
}

/// What a task needs. It is never part of a key.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Resources {
    /// Cores. The default is 1, or all of them for a neural stage on a CPU.
    pub cpus: Option<std::num::NonZeroU32>,
    /// Memory to reserve, such as `4GB`.
    #[serde(default, deserialize_with = "size")]
    #[schemars(with = "Option<String>")]
    pub memory: Option<bytesize::ByteSize>,
    /// GPUs, where there are any. A fraction shares a card. The default is 1 for a neural stage.
    pub gpus: Option<f64>,
    /// The longest that an attempt may take, such as `90s` or `2h`. A number is seconds.
    #[serde(default, deserialize_with = "duration")]
    #[schemars(with = "Value")]
    pub timeout: Option<Duration>,
    /// Further attempts after a failure.
    #[serde(default)]
    pub retries: u32,
}

#[derive(JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "only the schema needs the forms as a type")]
enum Texts {
    One(String),
    Many(Vec<String>),
}

pub fn one_or_many(value: Value) -> Vec<Value> {
    match value {
        Value::Null => Vec::new(),
        Value::Array(items) => items,
        one => vec![one],
    }
}

/// `params:` with nothing under it is null in YAML.
fn or_empty<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Map<String, Value>, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

fn texts<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    Vec::deserialize(Value::from(one_or_many(Value::deserialize(deserializer)?)))
        .map_err(de::Error::custom)
}

fn size<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<bytesize::ByteSize>, D::Error> {
    let value = Value::deserialize(deserializer)?;
    // A bare number could be meant as bytes, megabytes or gigabytes.
    let size = value
        .as_str()
        .filter(|text| text.ends_with(char::is_alphabetic))
        .and_then(|text| text.parse().ok());
    size.map(Some).ok_or_else(|| not_a(&value, "size with a unit, such as `4GB`"))
}

fn duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    let value = Value::deserialize(deserializer)?;
    let duration = match &value {
        Value::String(text) => humantime::parse_duration(text).ok(),
        other => other.as_f64().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
    };
    duration.map(Some).ok_or_else(|| not_a(&value, "duration, such as `90s` or `2h`"))
}

fn not_a<E: de::Error>(value: &Value, expected: impl fmt::Display) -> E {
    E::custom(format!("{value} is not a {expected}"))
}
