use std::collections::HashSet;

use serde_json::json;
use termflow_api::{
    SourceFile,
    schema::{LANG, OFFSETS, TEXT, TOKENS},
};

use crate::{Read, read, read_with, support, task};

#[test]
fn hyphens_digits_and_elision_survive() {
    for (lang, text, expected) in [
        ("en", "COVID-19 (SARS-CoV-2) isn't flu.", "COVID-19 ( SARS-CoV-2 ) is n't flu ."),
        (
            "en",
            "Dr. Lee’s 1,200.5 mg/day, e.g. in 2008-2011",
            "Dr. Lee 's 1,200.5 mg / day , e.g. in 2008 - 2011",
        ),
        ("en", "Ca2+ pre- and post-test R&D—wow!!", "Ca2+ pre- and post-test R&D — wow !!"),
        (
            "en",
            "See https://example.org/a?b=1, me@example.org",
            "See https://example.org/a?b=1 , me@example.org",
        ),
        (
            "fr",
            "L’essai: fraction d'éjection jusqu'à aujourd'hui",
            "L' essai : fraction d' éjection jusqu' à aujourd'hui",
        ),
        (
            "nl",
            "Zo'n risico's, hart- en vaatziekten t.o.v. 3,5%",
            "Zo'n risico's , hart- en vaatziekten t.o.v. 3,5 %",
        ),
    ] {
        assert_eq!(read_with(json!({"lang": lang}), "a.txt", text).sentences(), [expected]);
    }
}

#[test]
fn sentences_end_inside_quotations_but_not_at_initials() {
    for expected in [
        [
            "Ask Dr. Lee (see Fig. 2).",
            "\"It works.",
            "It really does.\"",
            "ASP.NET is good to know",
        ],
        [
            "M. Dupont et J.-P. Martin sont avec les chevaux.",
            "« Il est sage.",
            "Il trotte. »",
            "Fin",
        ],
    ] {
        assert_eq!(read("a.txt", expected.join(" ")).column(TEXT), expected);
    }
}

#[test]
fn positions_slice_the_input_and_offsets_the_clean_text() {
    let input = "Titre\r\n\r\nLa  fraction d’e\u{301}jection\u{a0}est ﬁable 😀. Cardio\u{ad}logie.";
    let found = read("a.txt", input);
    assert_eq!(
        found.column(TEXT),
        ["Titre", "La fraction d'éjection est fiable 😀.", "Cardiologie."]
    );
    let typed = "Titre La fraction d’ e\u{301}jection est ﬁable 😀 . Cardio\u{ad}logie .";
    assert_eq!(found.slices(input).join(" "), typed);
    let (text, offsets) = (&found.column(TEXT)[1], &found.column(OFFSETS)[1]);
    let cut = offsets.iter().map(|it| text.chars().take(it.end).skip(it.start).collect::<String>());
    assert_eq!(cut.collect::<Vec<_>>(), found.column(TOKENS)[1]);
}

#[test]
fn wrapped_lines_are_joined_but_headings_and_lists_are_not() {
    let wrapped = "Results\nThe trial of the drug was run in the\nNetherlands, in patients with heart\n\
                   failure and with a known cardio-\nmyopathy, and all of them took it for\na year.\n\n\
                   - blood pressure\n- heart rate\n";
    let sentence = "The trial of the drug was run in the Netherlands, in patients with heart \
                    failure and with a known cardiomyopathy, and all of them took it for a year.";
    for ending in ["\n", "\r\n", "\r"] {
        let found = read("a.txt", wrapped.replace('\n', ending)).column(TEXT);
        assert_eq!(found, ["Results", sentence, "- blood pressure", "- heart rate"]);
    }
    let list = [
        "the battery lasts for two whole days and then some",
        "weak hinge",
        "bright screen",
        "fine",
    ];
    assert_eq!(read("a.txt", list.join("\n")).column(TEXT), list);
}

#[test]
fn text_without_full_stops_is_cut_and_loses_no_word() {
    let lengths: Vec<usize> =
        read("a.txt", "word ".repeat(5000)).column(TOKENS).iter().map(Vec::len).collect();
    assert_eq!(lengths.iter().sum::<usize>(), 5000);
    assert!(lengths.iter().all(|length| *length <= 400));
}

#[test]
fn any_mix_of_marks_keeps_every_letter() {
    let quotes = "» ".repeat(20);
    let marks =
        [".", " ", "\"", "«", &quotes, "'", "(", "-", "?", "A", "b", "é", "1", "\n", "://", "😀"];
    let letters = |text: &str| text.replace(|it: char| !it.is_alphanumeric(), "");
    // One in seven of the sequences of four marks.
    let mixes =
        (0..1usize << 16).map(|mix| [0, 4, 8, 12].map(|shift| marks[(mix >> shift) & 15]).concat());
    let text = mixes.step_by(7).collect::<Vec<_>>().join("x\n\nx");
    for lang in ["en", "fr"] {
        let found = read_with(json!({"lang": lang}), "a.txt", text.clone()).sentences();
        assert!(letters(&found.concat()) == letters(&text), "{lang}");
    }
}

#[test]
fn short_rows_take_the_language_of_their_file() {
    let rows = "avis\nLe moulin est très bruyant et les lames sont fragiles.\nExcellent service\n\
                Une carafe solide pour le café du matin.\nThe lid leaks and it drips.\n\
                Les filtres sont chers et le bac est petit.\n";
    assert_eq!(read("a.csv", rows).column(LANG), ["fr", "fr", "fr", "en", "fr"]);
    let german = "Die Windkraftanlage wandelt die Energie des Windes in elektrischen Strom um, und \
                  das Getriebe überträgt dabei die Drehung der Rotorblätter auf den Generator.";
    assert_eq!(read("a.txt", german).column(LANG), ["de"]);
    assert_eq!(read("a.txt", "Het paard draaft.").column(LANG), ["nl"]);
}

/// Each token as its place among the text's other characters than spaces and double quotes, which
/// ACTER's tokens lack.
fn borders<'a>(tokens: impl Iterator<Item = &'a str>) -> HashSet<(usize, usize)> {
    let lengths = tokens.map(|token| token.chars().filter(|it| it.is_alphanumeric()).count());
    let place = |at: &mut usize, length| Some((std::mem::replace(at, *at + length), length));
    lengths.filter(|length| *length > 0).scan(0, place).collect()
}

#[test]
fn languages_and_words_agree_with_acter() {
    let wanted = |path: &str| path.contains("/equi/annotated/texts");
    let Some(files) = support::data_set("acter", wanted) else { return };
    for lang in ["en", "fr", "nl"] {
        let (mut shared, mut all) = (0, 0);
        for file in support::named(&files, &format!("{lang}/equi/annotated/texts/")) {
            let name = file.name.replace("/texts/", "/texts_tokenised/");
            let gold = support::named(&files, &name)[0].text().unwrap();
            let found =
                Read(task(json!({})).read(&[SourceFile::new("a.txt", file.bytes)]).unwrap());
            assert_eq!(found.column(LANG)[0], lang, "{name}");
            let found = borders(found.column(TOKENS).iter().flatten().map(String::as_str));
            let gold = borders(gold.split_whitespace());
            shared += 2 * found.intersection(&gold).count();
            all += found.len() + gold.len();
        }
        println!("{lang}: F1 {:.2}", 100.0 * shared as f64 / all as f64);
        assert!(shared * 100 > all * 99, "{lang}: {shared} of {all}");
    }
}
