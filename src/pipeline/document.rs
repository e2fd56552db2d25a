//! A pipeline's YAML text: parsing it within limits, and finding the line of a mistake.

use std::{
    fmt,
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};
use termflow_api::decode_text;

use super::{
    fault::{Fault, typed},
    limits::{Budget, MAX_BRACKET_DEPTH, checkpoints, has_deep_brackets},
    spec::PipelineSpec,
};
use crate::error::{Diagnostic, Result};

const MAX_FILE_BYTES: usize = 8 << 20;

pub struct Document {
    pub path: PathBuf,
    text: String,
}

impl Document {
    pub fn read(path: &Path) -> Result<(Self, PipelineSpec), Diagnostic> {
        let refuse = |message: &dyn fmt::Display, hint| {
            Diagnostic::input(message).at(path.display()).hint(hint)
        };
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
            .map_err(|error| refuse(&error, "give the path of a pipeline's YAML file"))?;
        if bytes.len() > MAX_FILE_BYTES {
            return Err(refuse(
                &"a pipeline file is limited to 8 MiB",
                "write similar stages once, with `matrix`",
            ));
        }
        let shown = path.display().to_string();
        let document = Self { path: path.to_owned(), text: decode_text(&bytes, &shown)? };
        let value = parse(&document.text, &shown)?;
        let spec = typed(if value.is_null() { Map::new().into() } else { value });
        let spec = spec.map_err(|fault| document.locate(fault))?;
        Ok((document, spec))
    }

    /// The folder that its relative paths start at.
    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    pub fn locate(&self, fault: Fault) -> Diagnostic {
        // Part of the path may lie inside a parameter's value, or name a key that is missing.
        let line = (1..=fault.path.len()).rev().find_map(|depth| {
            let error = Seek(&fault.path[..depth])
                .deserialize(serde_yaml::Deserializer::from_str(&self.text))
                .err()?;
            error
                .location()
                .filter(|_| error.to_string().contains(FOUND))
                .map(|location| location.line())
        });
        let place = format!("{}:{}", self.path.display(), line.unwrap_or(1));
        let (mut diagnostic, keys) = (*fault.diagnostic, fault.path.join("."));
        if fault.placed {
            diagnostic.message += &format!("\n  through {place}: {keys}");
            return diagnostic;
        }
        if !keys.is_empty() {
            diagnostic.message = format!("{keys}: {}", diagnostic.message);
        }
        diagnostic.at(place)
    }
}

pub fn parse(text: &str, shown: &str) -> Result<Value, Diagnostic> {
    if has_deep_brackets(text) {
        return Err(Diagnostic::input(format!(
            "brackets are nested beyond the limit of {MAX_BRACKET_DEPTH}"
        ))
        .at(shown));
    }
    let build =
        |budget: &Budget, text| Build(budget).deserialize(serde_yaml::Deserializer::from_str(text));
    // A mistake well before the end of a part is not the cut's doing. The scanner looks 1,024 ahead.
    let early = checkpoints(text).find_map(|end| {
        let error = Budget::on_loan(|budget| build(budget, &text[..end])).err()?;
        error.location().is_none_or(|place| place.index() + 4096 < end).then_some(error)
    });
    early.map_or_else(|| build(&Budget::new(), text), Err).map_err(|error| {
        let line = error.location().map_or(1, |location| location.line());
        let source = text.lines().nth(line - 1).unwrap_or_default();
        let message = error.to_string();
        let hint = if message.contains("limit") {
            "use fewer or smaller aliases; `matrix` writes similar stages once"
        } else if message.contains("twice") {
            "remove or rename one of them"
        } else if source.contains('\t') {
            "indent with spaces, not tabs"
        } else if source.contains("${") {
            "inside `{...}` or `[...]`, put a value with `${name}` in quotes"
        } else {
            "check the indentation, and quote a value that contains `: ` or starts with a quote, `*`, `!` or a bracket"
        };
        Diagnostic::input(message).at(format!("{shown}:{line}")).hint(hint)
    })
}

/// Builds a value, refusing a repeated key and stopping as soon as the budget is spent.
#[derive(Clone, Copy)]
struct Build<'a>(&'a Budget);

impl<'de> DeserializeSeed<'de> for Build<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        self.0.spend(Budget::VALUE_BYTES).map_err(de::Error::custom)?;
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Build<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("text, a number, a list or a map")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_none<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    /// A digest made of digits alone.
    fn visit_u128<E>(self, value: u128) -> Result<Value, E> {
        Ok(value.to_string().into())
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Value, E> {
        if value.is_finite() { Ok(value.into()) } else { Err(E::custom("a number must be finite")) }
    }

    fn visit_str<E: de::Error>(self, value: &str) -> Result<Value, E> {
        self.0.spend(value.len()).map_err(E::custom)?;
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| items.next_element_seed(self).transpose()).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut map = Map::new();
        while let Some(key) = entries.next_key_seed(Key(&|key| {
            map.contains_key(key).then(|| format!("`{key}` is given twice"))
        }))? {
            self.0.spend(Budget::VALUE_BYTES + key.len()).map_err(de::Error::custom)?;
            map.insert(key, entries.next_value_seed(self)?);
        }
        // YAML's merge key: `<<: *defaults` supplies the keys that the map lacks.
        for defaults in map.shift_remove("<<").into_iter().flat_map(super::spec::one_or_many) {
            let Value::Object(defaults) = defaults else {
                return Err(de::Error::custom("`<<` takes a map"));
            };
            for (key, value) in defaults {
                map.entry(key).or_insert(value);
            }
        }
        Ok(map.into())
    }
}

/// Reads a map's key, and fails there, so that the error has its line, if the function objects.
struct Key<'a>(&'a dyn Fn(&str) -> Option<String>);

impl<'de> DeserializeSeed<'de> for Key<'_> {
    type Value = String;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<String, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl Visitor<'_> for Key<'_> {
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a key")
    }

    fn visit_str<E: de::Error>(self, key: &str) -> Result<String, E> {
        self.0(key).map_or_else(|| Ok(key.to_owned()), |objection| Err(E::custom(objection)))
    }
}

const FOUND: &str = "the place that was sought";

/// Values have no positions, but errors do: this walks the text to a path and fails there.
struct Seek<'a>(&'a [String]);

impl<'de> DeserializeSeed<'de> for Seek<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Seek<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.0.is_empty() { FOUND } else { "a list or a map" })
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let Some((step, rest)) = self.0.split_first() else { return Err(de::Error::custom(FOUND)) };
        for _ in 0..step.parse().map_err(de::Error::custom)? {
            items.next_element::<IgnoredAny>()?;
        }
        items.next_element_seed(Seek(rest)).map(drop)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        let Some((step, rest)) = self.0.split_first() else { return Err(de::Error::custom(FOUND)) };
        while let Some(key) = entries
            .next_key_seed(Key(&|key| (rest.is_empty() && key == step).then(|| FOUND.to_owned())))?
        {
            if key == *step {
                return entries.next_value_seed(Seek(rest));
            }
            entries.next_value::<IgnoredAny>()?;
        }
        Ok(())
    }
}
