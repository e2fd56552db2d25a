//! A training run's state, and the file that lets another process carry on from it: one line of
//! JSON, the matrices' values, then the BLAKE3 of all that.

use std::{
    env,
    fs::{self, File},
    io::{self, BufRead, BufReader, Read, Seek, Write},
    path::PathBuf,
    time::{Duration, Instant},
};

use serde::{Deserialize, Serialize};
use termflow_api::{Error, Result};

use super::{history::History, optimiser::Moments};
use crate::{
    backend::{Backend, Matrix, download},
    model::Model,
};

const INTERVAL_VARIABLE: &str = "TERMFLOW_CHECKPOINT_SECONDS";

pub fn interval() -> Result<Duration> {
    let Some(value) = env::var_os(INTERVAL_VARIABLE) else { return Ok(Duration::from_secs(300)) };
    let seconds = value.to_str().and_then(|value| value.trim().parse().ok());
    seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).ok_or_else(|| {
        Error::input(format!("{INTERVAL_VARIABLE} is {value:?}, not a number of seconds"))
    })
}

#[derive(Default, Serialize, Deserialize)]
pub struct Position {
    /// The steps taken.
    pub step: usize,
    /// The sum of their losses in the current epoch.
    pub epoch_loss: f64,
    pub history: History,
}

pub struct State {
    pub position: Position,
    pub model: Model,
    pub moments: Moments,
    /// The weights of the best epoch on `dev` so far; empty while there is none.
    pub best: Vec<Matrix>,
}

pub struct Checkpoints {
    folder: PathBuf,
    interval: Duration,
    last: Instant,
}

impl Checkpoints {
    pub fn new(folder: PathBuf, interval: Duration) -> Self {
        Self { folder, interval, last: Instant::now() }
    }

    fn path(&self) -> PathBuf {
        self.folder.join("checkpoint")
    }

    pub fn exists(&self) -> bool {
        self.path().exists()
    }

    pub fn save_if_due(&mut self, state: &State) -> Result<()> {
        if self.last.elapsed() < self.interval {
            return Ok(());
        }
        let partial = self.folder.join("partial");
        let failed = |error| Error::io(&partial, error);
        let mut file = File::create(&partial).map_err(failed)?;
        let mut hasher = blake3::Hasher::new();
        let mut write = |bytes: &[u8]| {
            hasher.update(bytes);
            file.write_all(bytes).map_err(failed)
        };
        let header = serde_json::to_string(&state.position).map_err(Error::system)? + "\n";
        write(header.as_bytes())?;
        let Moments { means, squares } = &state.moments;
        for matrix in [&state.model.values, means, squares, &state.best].into_iter().flatten() {
            write(bytemuck::cast_slice(&download(matrix)?))?;
        }
        file.write_all(hasher.finalize().as_bytes())
            .and_then(|()| file.sync_all())
            .and_then(|()| fs::rename(&partial, self.path()))
            .map_err(failed)?;
        self.last = Instant::now();
        Ok(())
    }

    /// The saved state of a run that began with `initial`, unless it is absent or damaged.
    pub fn load(&self, initial: &Model, backend: &dyn Backend) -> Option<State> {
        let mut file = File::open(self.path()).ok()?;
        let length = verified_length(&mut file).ok()??;
        let mut reader = BufReader::new(file.take(length));
        let mut header = String::new();
        reader.read_line(&mut header).ok()?;
        let position: Position = serde_json::from_str(&header).ok()?;
        let mut matrices = |from: usize| -> Option<Vec<Matrix>> {
            let read = |like: &Matrix| {
                let mut values = vec![0.0; like.dims().iter().product()];
                reader.read_exact(bytemuck::cast_slice_mut::<f32, u8>(&mut values)).ok()?;
                Some(backend.upload(values, like.dims()))
            };
            initial.values[from..].iter().map(read).collect()
        };
        let (mut model, trained) = (initial.clone(), initial.network.first_trained);
        model.values = matrices(0)?;
        let moments = Moments { means: matrices(trained)?, squares: matrices(trained)? };
        let best = if position.history.best().is_some() { matrices(0)? } else { Vec::new() };
        Some(State { position, model, moments, best })
    }
}

/// The length before the checksum, if that is right. Leaves the file at its start.
fn verified_length(file: &mut File) -> io::Result<Option<u64>> {
    let length = file.metadata()?.len().saturating_sub(blake3::OUT_LEN as u64);
    let actual = blake3::Hasher::new().update_reader((&*file).take(length))?.finalize();
    let mut expected = [0; blake3::OUT_LEN];
    file.read_exact(&mut expected)?;
    file.rewind()?;
    Ok((actual == expected).then_some(length))
}
