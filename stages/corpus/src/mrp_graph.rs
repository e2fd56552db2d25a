//! One graph of the CoNLL 2019 and 2020 tasks on meaning representation parsing, as JSON.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The property of a node that holds its part of speech.
pub const POS_PROPERTY: &str = "pos";

#[derive(Serialize, Deserialize)]
pub struct Graph {
    #[serde(skip_deserializing)]
    pub id: String,
    /// 0 if nodes are tokens.
    #[serde(default)]
    pub flavor: u8,
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    pub framework: Option<String>,
    #[serde(skip_deserializing)]
    pub version: f64,
    pub input: String,
    pub tops: Option<Vec<usize>>,
    pub nodes: Option<Vec<Node>>,
    pub edges: Option<Vec<Edge>>,
}

#[derive(Serialize, Deserialize)]
pub struct Node {
    pub id: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub properties: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<Value>,
    #[serde(default)]
    pub anchors: Vec<Anchor>,
}

/// A range of code points of `input`.
#[derive(Serialize, Deserialize)]
pub struct Anchor {
    pub from: usize,
    pub to: usize,
}

#[derive(Serialize, Deserialize)]
pub struct Edge {
    pub source: usize,
    pub target: usize,
    pub label: String,
}
