//! The worker call: a stage runs in another process, which reads [`Call`]s from standard input and
//! writes [`Reply`]s to standard output, one JSON object a line. Tables travel as Arrow IPC files.
//!
//! A task is one call, or one for each chunk, and then a line with `null`. A worker serves one task
//! after another, each with a new [`Context`]. The engine sets `RAYON_NUM_THREADS`,
//! `OMP_NUM_THREADS` and `CUDA_VISIBLE_DEVICES` to those tasks' share of the machine.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, BufRead, Write},
    path::{Path, PathBuf},
};

use arrow_ipc::{reader::FileReader, writer::FileWriter};
use serde::{Deserialize, Serialize};

use crate::{Context, Data, Error, Event, Outputs, Ports, Result, StageType, Table};

#[derive(Debug, Serialize, Deserialize)]
pub struct Call {
    pub stage: String,
    pub parameters: serde_json::Value,
    pub inputs: Parcels,
    pub scratch: PathBuf,
    pub checkpoints: PathBuf,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Reply {
    /// The first line: the device, and each stage's code digest.
    Ready {
        device: String,
        code: BTreeMap<String, String>,
    },
    Event(Event),
    Finished(Result<Parcels>),
}

/// [`Ports`] on disk.
#[derive(Debug, Serialize, Deserialize)]
pub struct Parcels(BTreeMap<String, Parcel>);

#[derive(Debug, Serialize, Deserialize)]
enum Parcel {
    Table(PathBuf),
    Folder(PathBuf),
}

impl Parcels {
    /// Writes the tables into `folder`, under names that start with `prefix`.
    pub fn pack(ports: &Ports, folder: &Path, prefix: &str) -> Result<Self> {
        let parcel = |port: &str, data: &Data| match data {
            Data::Table(table) => {
                let path = folder.join(format!("{prefix}.{port}.arrow"));
                let file = File::create(&path).map_err(|error| Error::io(&path, error))?;
                let mut writer = FileWriter::try_new_buffered(file, table.batch().schema_ref())?;
                writer.write(table.batch())?;
                writer.finish()?;
                Ok(Parcel::Table(path))
            }
            Data::Folder(path) => Ok(Parcel::Folder(path.clone())),
            Data::Files(_) | Data::Bytes(_) => {
                Err(Error::system("a worker takes tables and folders, not files"))
            }
        };
        ports
            .0
            .iter()
            .map(|(port, data)| Ok((port.clone(), parcel(port, data)?)))
            .collect::<Result<_>>()
            .map(Self)
    }

    pub fn unpack(self) -> Result<Ports> {
        let data = |parcel| match parcel {
            Parcel::Table(path) => {
                let file = File::open(&path).map_err(|error| Error::io(&path, error))?;
                let batch = FileReader::try_new_buffered(file, None)?.next();
                Ok::<_, Error>(Data::Table(Table::from(
                    batch.ok_or_else(|| Error::system("an empty Arrow file"))??,
                )))
            }
            Parcel::Folder(path) => Ok(Data::Folder(path)),
        };
        self.0
            .into_iter()
            .map(|(port, parcel)| Ok((port, data(parcel)?)))
            .collect::<Result<_>>()
            .map(Ports)
    }
}

/// Serves calls until standard input closes. `device` is how the user is told where tasks ran.
pub fn serve(stages: &[StageType], device: &str) -> Result<()> {
    let code = stages.iter().map(|stage| (stage.name.to_owned(), stage.code.to_owned())).collect();
    send(&Reply::Ready { device: device.to_owned(), code })?;
    let mut context = None;
    for line in io::stdin().lock().lines() {
        let call: Option<Call> =
            serde_json::from_str(&line.map_err(Error::system)?).map_err(Error::system)?;
        let Some(call) = call else {
            context = None;
            continue;
        };
        let context = context.get_or_insert_with(|| {
            // A failed report means that the engine is gone, and the next reply ends the worker.
            Context::new(call.scratch.clone(), call.checkpoints.clone(), |event| {
                drop(send(&Reply::Event(event)))
            })
        });
        let scratch = call.scratch.clone();
        let outputs = answer(stages, call, context)
            .and_then(|outputs| Parcels::pack(&outputs, &scratch, "output"));
        send(&Reply::Finished(outputs))?;
    }
    Ok(())
}

fn answer(stages: &[StageType], call: Call, context: &Context) -> Result<Outputs> {
    let stage = stages.iter().find(|stage| stage.name == call.stage);
    let stage =
        stage.ok_or_else(|| Error::system(format!("this worker has no stage `{}`", call.stage)))?;
    (stage.configure)(call.parameters)?.run(&call.inputs.unpack()?, context)
}

fn send(reply: &Reply) -> Result<()> {
    let line = serde_json::to_string(reply).map_err(Error::system)?;
    writeln!(io::stdout().lock(), "{line}").map_err(Error::system)
}
