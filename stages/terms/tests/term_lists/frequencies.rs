use std::io::Write;

use flate2::{Compression, write::GzEncoder};
use serde_json::json;
use termflow_api::schema::*;

use crate::{fixtures::*, support::*};

fn packed(items: serde_json::Value) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(&rmp_serde::to_vec(&items).unwrap()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn wordfreq_lists_are_centibels_below_one() {
    let mut items = vec![json!([]); 202];
    (items[0], items[101], items[201]) =
        (json!({"format": "cB", "version": 1}), json!(["de"]), json!(["het", "een"]));
    let file = packed(items.into());
    let read = frequencies("data/large_nl.msgpack.gz", file.clone()).unwrap();
    assert_eq!(read.get_named::<String>("word").unwrap(), ["de", "het", "een"]);
    assert_eq!(read.get(COUNT).unwrap(), [100_000_000, 10_000_000, 10_000_000]);
    assert_eq!(read.get(LANG).unwrap(), ["nl"; 3]);
    for broken in [file[..file.len() / 2].to_vec(), packed(json!([["de"]]))] {
        assert_refused(frequencies("a.gz", broken), "a.gz: this is no wordfreq list");
    }
}

#[test]
fn lists_of_counts_are_read_as_people_save_them() {
    for text in [
        "the 1200\ncœur 7\n",
        "\u{feff}The\t1200\r\n\r\nCœur\t7",
        "word,count\n\"the\",1200\ncœur, 7\n,\n",
        "word;count;\rthe;1200;\rcœur;\"7\";\r",
        "Words of 2020\nword,count\nthe,1200\ncœur,7",
        "  the   1200\ncœur 7 \n",
    ] {
        let read = frequencies("list.txt", text).unwrap();
        assert_eq!(read.get_named::<String>("word").unwrap(), ["the", "cœur"], "{text}");
        assert_eq!(read.get(COUNT).unwrap(), [1200, 7]);
    }
    for (text, line) in [("a 1\nb 1,200", 2), ("a 1,200", 1), ("a 1 200", 1), ("a 1\n\nb", 3)] {
        assert_refused(frequencies("list.txt", text), &format!("list.txt:{line}: `"));
    }
    for text in ["", "7 a\n3 b"] {
        assert_refused(frequencies("list.txt", text), "list.txt: this list counts no word");
    }
}

#[test]
fn a_file_name_gives_the_language() {
    for (name, lang) in [("fr/fr_50k.txt", "fr"), ("words-DE.csv", "de"), ("my_list.txt", "")] {
        assert_eq!(frequencies(name, "a 1").unwrap().get(LANG).unwrap(), [lang]);
    }
}
