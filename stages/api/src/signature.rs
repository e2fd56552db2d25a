//! A stage's ports. The engine checks pipelines against them, and keys a task on what they declare.

use arrow_schema::Field;

#[derive(Debug, Clone, PartialEq)]
pub enum InputKind {
    /// The stage receives, and depends on, these columns alone.
    Table(Vec<Field>),
    /// A table with all of its columns, of which these must exist.
    WholeTable(Vec<Field>),
    /// The files of a source that [`Stage::document_of`](crate::Stage::document_of) selects, in memory.
    Files,
    /// A folder, such as a model. Its files may be links into the cache, so never write to them.
    Folder,
}

#[derive(Debug, Clone, PartialEq)]
pub struct InputPort {
    pub name: &'static str,
    pub about: &'static str,
    pub kind: InputKind,
    pub optional: bool,
    /// Columns that the stage also receives, and depends on, if the table has them.
    pub if_present: &'static [&'static str],
    /// Where the engine takes it from, if the pipeline leaves it out.
    pub implied: Option<Implied>,
}

/// An optional input that follows from another. These tell a stage about what has no rows there.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Implied {
    /// One row for each result that this input gathers, with its axes as columns.
    Gathered(&'static str),
    /// This input as it was before the stages that filter it, which have an input of the same name.
    Unfiltered(&'static str),
    /// The input, named like the implied one, of the stage that first made this input.
    MadeFrom(&'static str),
    /// The second input, narrowed by what `where` says of this one's columns on the way to the first.
    NarrowedLike(&'static str, &'static str),
}

#[derive(Debug, Clone, PartialEq)]
pub enum OutputKind {
    /// A table of exactly these columns.
    Table(Vec<Field>),
    /// As `Table`, from a per-document stage that ends with [`Stage::merge`](crate::Stage::merge).
    /// The tables that its chunks give may have other columns.
    Merged(Vec<Field>),
    /// New columns for the rows of an input. The engine joins on the input's other columns.
    Layer {
        of: &'static str,
        adds: Vec<Field>,
    },
    /// Some rows of a `WholeTable` input, with these columns added.
    Rows {
        of: &'static str,
        adds: Vec<Field>,
    },
    /// A table whose columns follow from the inputs: see [`Stage::infer`](crate::Stage::infer).
    Inferred,
    Folder,
    /// One file, which the stage gives as [`Data::Bytes`](crate::Data::Bytes).
    File,
}

#[derive(Debug, Clone, PartialEq)]
pub struct OutputPort {
    pub name: &'static str,
    pub about: &'static str,
    pub kind: OutputKind,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Signature {
    pub inputs: Vec<InputPort>,
    pub outputs: Vec<OutputPort>,
    /// The stage takes tables under any names; this describes them.
    pub any_tables: Option<&'static str>,
    /// The input that the engine cuts into chunks of documents.
    pub per_document: Option<&'static str>,
    /// The parameter that names a pretrained model.
    pub pretrained: Option<&'static str>,
    pub in_worker: bool,
    pub reports_faults: bool,
    /// The output that [`Stage::warnings`](crate::Stage::warnings) reads.
    pub warns_of: Option<&'static str>,
}

impl Signature {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn input(mut self, name: &'static str, kind: InputKind, about: &'static str) -> Self {
        self.inputs.push(InputPort {
            name,
            about,
            kind,
            optional: false,
            if_present: &[],
            implied: None,
        });
        self
    }

    pub fn optional_input(
        mut self,
        name: &'static str,
        kind: InputKind,
        about: &'static str,
    ) -> Self {
        self.inputs.push(InputPort {
            name,
            about,
            kind,
            optional: true,
            if_present: &[],
            implied: None,
        });
        self
    }

    /// The latest input also has these columns, where its table does.
    pub fn and_if_present(mut self, columns: &'static [&'static str]) -> Self {
        self.inputs.last_mut().into_iter().for_each(|input| input.if_present = columns);
        self
    }

    /// The latest input, an optional table, is filled in by the engine where it can be.
    pub fn or_implied(mut self, implied: Implied) -> Self {
        self.inputs.last_mut().into_iter().for_each(|input| input.implied = Some(implied));
        self
    }

    pub fn any_tables(self, about: &'static str) -> Self {
        Self { any_tables: Some(about), ..self }
    }

    /// The first output is the one that the stage's bare name refers to.
    pub fn output(mut self, name: &'static str, kind: OutputKind, about: &'static str) -> Self {
        self.outputs.push(OutputPort { name, about, kind });
        self
    }

    /// Output rows depend only on their own document of `input`. The engine then calls `run` once
    /// for each changed chunk of documents, and concatenates the outputs, which must be tables.
    pub fn per_document(self, input: &'static str) -> Self {
        Self { per_document: Some(input), ..self }
    }

    /// `parameter` is a hub name or a folder. The stage receives the model's files as a `Folder`
    /// input of the same name. Their content is in the key, so the parameter's value is withheld:
    /// `run` sees an empty string.
    pub fn pretrained(self, parameter: &'static str) -> Self {
        Self { pretrained: Some(parameter), ..self }
    }

    /// A file that cannot be opened reaches the stage with its `fault`, instead of failing the task.
    pub fn reporting_faults(self) -> Self {
        Self { reports_faults: true, ..self }
    }

    /// Every run, cached or quiet, shows what [`Stage::warnings`](crate::Stage::warnings) finds in
    /// this output.
    pub fn warning_of(self, output: &'static str) -> Self {
        Self { warns_of: Some(output), ..self }
    }

    /// Runs in a worker process, on a GPU where there is one. Its inputs are tables and folders.
    pub fn in_worker(self) -> Self {
        Self { in_worker: true, ..self }
    }
}
