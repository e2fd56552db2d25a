use std::{fs, process::Command};

#[test]
fn the_added_stage_runs_beside_the_built_in_ones() {
    let scratch = tempfile::tempdir().unwrap();
    let termflow = |arguments: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_own-termflow"));
        command.args(arguments).current_dir(&scratch).env("TERMFLOW_CACHE", "cache");
        let output = command.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    let run =
        ["run", concat!(env!("CARGO_MANIFEST_DIR"), "/pipeline.yaml"), "--out", ".", "--json"];
    assert_eq!(termflow(&run).matches(r#""ran""#).count(), 2);
    assert_eq!(
        fs::read_to_string(scratch.path().join("results/initials.csv")).unwrap(),
        "term,initials\nheart failure,HF\nquality of life,QL\n"
    );
    assert_eq!(termflow(&run).matches(r#""cached""#).count(), 2);
    assert!(termflow(&["stages", "terms.initials"]).contains("Words that give no letter"));
}
