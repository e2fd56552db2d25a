//! `schedule`, on a clock that the tests drive.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdout, Stdio},
    time::Duration,
};

use jiff::{SignedDuration, Timestamp};
use rustix::process::{Pid, Signal, kill_process};

use crate::support::{BINARY, PAUSE, Sandbox, files_below, repository, wait_until};

const NIGHTLY: &str = r#"params: {text: by-hand.txt}
stages:
  copy:
    run: grep -v bad "$text" > "$out"
    inputs: {text: {path: "${text}"}}
    outputs: {out: file}
outputs: {out/copy.txt: copy}
schedule:
  cron: 30 2 * * *
  timezone: Europe/Paris
  set: {text: text.txt}
  on_failure: printf '%s\n' "$TERMFLOW_ERROR" >> alarms; test -s "$TERMFLOW_LOG"
"#;

fn nightly() -> Sandbox {
    let sandbox = Sandbox::new(NIGHTLY);
    sandbox.write("text.txt", "first\n");
    sandbox
}

/// Its command notes each start, and then waits for the test.
fn slow() -> Sandbox {
    let sandbox = nightly();
    sandbox.edit("p.yaml", "run: ", &format!("run: echo $$ >> \"$HOME/starts\"; {PAUSE}; "));
    sandbox
}

fn starts(sandbox: &Sandbox) -> Vec<String> {
    fs::read_to_string(sandbox.side("starts")).unwrap().lines().map(str::to_owned).collect()
}

struct Scheduler {
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl Scheduler {
    fn start(sandbox: &Sandbox, now: &str, more: &[&str]) -> Self {
        let log = fs::File::options().append(true).create(true).open(sandbox.side("log")).unwrap();
        let mut command = sandbox.program(BINARY);
        command.args(["schedule", "p.yaml", "--test-clock", now]).args(more);
        let mut child = command.stdin(Stdio::piped()).stderr(log).spawn().unwrap();
        let mut scheduler = Self { answers: BufReader::new(child.stdout.take().unwrap()), child };
        scheduler.tick(now);
        scheduler
    }

    fn set_clock(&mut self, now: &str) {
        writeln!(self.child.stdin.as_mut().unwrap(), "{now}").unwrap();
    }

    /// How many children it has running.
    fn answer(&mut self) -> usize {
        let mut line = String::new();
        self.answers.read_line(&mut line).unwrap();
        line.trim().parse().expect("the scheduler has ended")
    }

    fn tick(&mut self, now: &str) -> usize {
        self.set_clock(now);
        self.answer()
    }

    /// Sets the clock, and waits for all that this starts.
    fn reach(&mut self, now: &str) {
        while self.tick(now) > 0 {
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    fn stop(mut self, signal: Signal) -> Option<i32> {
        // `wait` closes the clock's pipe, which must not be what stops it.
        let _clock = self.child.stdin.take();
        kill_process(Pid::from_child(&self.child), signal).unwrap();
        self.child.wait().unwrap().code()
    }

    fn resident_kilobytes(&self) -> u64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        let mut words = status.split_whitespace().skip_while(|word| *word != "RssAnon:");
        words.nth(1).unwrap().parse().unwrap()
    }
}

impl Drop for Scheduler {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

/// Each listed run as `MM-DD HH:MM ZONE state`.
fn listed(sandbox: &Sandbox, now: &str) -> Vec<String> {
    let ended =
        sandbox.termflow(&["schedule", "p.yaml", "--list", "--test-clock", now]).succeeded();
    let row = |line: &str| {
        let words: Vec<&str> = line.split_whitespace().collect();
        format!("{} {} {} {}", &words[1][5..], &words[2][..5], words[3], words[4])
    };
    ended.stdout.lines().skip(1).map(row).collect()
}

fn past(sandbox: &Sandbox) -> Vec<String> {
    let mut runs = listed(sandbox, "2040-01-01T00:00Z");
    runs.retain(|run| !run.ends_with("coming") && !run.ends_with("overdue"));
    runs
}

fn times(start: &str, minutes: i64) -> impl Iterator<Item = String> {
    let start: Timestamp = start.parse().unwrap();
    (0..).map(move |step| {
        start.checked_add(SignedDuration::from_mins(step * minutes)).unwrap().to_string()
    })
}

#[test]
fn a_daily_job_runs_once_on_both_days_when_the_clocks_change() {
    for (start, expected) in [
        (
            "2027-03-26T12:00:00.4Z",
            ["03-27 02:30 CET done", "03-28 03:00 CEST done", "03-29 02:30 CEST done"],
        ),
        (
            "2027-10-29T12:00:00.4Z",
            ["10-30 02:30 CEST done", "10-31 02:30 CEST done", "11-01 02:30 CET done"],
        ),
    ] {
        let sandbox = nightly();
        let mut scheduler = Scheduler::start(&sandbox, start, &[]);
        times(start, 15).take(3 * 96).for_each(|now| scheduler.reach(&now));
        assert_eq!(past(&sandbox), expected);
        assert_eq!(sandbox.read("out/copy.txt"), "first\n");
    }
}

#[test]
fn catching_up_within_the_repeated_hour_does_not_run_twice() {
    let sandbox = nightly();
    let mut scheduler = Scheduler::start(&sandbox, "2027-10-30T12:00Z", &[]);
    // 02:10 and 02:40 for the second time, and a clock that steps back.
    for now in ["2027-10-31T01:10Z", "2027-10-31T01:40Z", "2027-10-31T00:20Z", "2027-10-31T00:40Z"]
    {
        scheduler.reach(now);
    }
    assert_eq!(past(&sandbox), ["10-31 02:30 CEST done"]);
}

#[test]
fn a_run_that_outlasts_its_period_never_overlaps_itself() {
    let sandbox = slow();
    let mut scheduler = Scheduler::start(&sandbox, "2027-01-01T00:00Z", &[]);
    scheduler.tick("2027-01-01T01:30Z");
    sandbox.wait_for_pause();
    sandbox.write("text.txt", "second\n");
    for now in times("2027-01-02T01:30Z", 24 * 60).take(3) {
        assert_eq!(scheduler.tick(&now), 1);
    }
    assert_eq!(past(&sandbox), ["01-01 02:30 CET running"]);
    sandbox.resume();
    scheduler.reach("2027-01-04T02:00Z");
    assert_eq!(past(&sandbox), ["01-01 02:30 CET done", "01-02 02:30 CET done"]);
    assert_eq!((starts(&sandbox).len(), sandbox.read("out/copy.txt").as_str()), (2, "second\n"));
}

#[test]
fn downtime_gives_one_catch_up_and_an_edited_cron_line_none() {
    let sandbox = nightly();
    Scheduler::start(&sandbox, "2027-01-01T12:00Z", &[]).stop(Signal::TERM);
    assert_eq!(
        listed(&sandbox, "2027-01-20T12:00Z"),
        ["01-02 02:30 CET overdue", "01-21 02:30 CET coming", "01-22 02:30 CET coming"]
    );
    let mut scheduler = Scheduler::start(&sandbox, "2027-01-20T12:00Z", &[]);
    scheduler.reach("2027-01-20T12:01Z");
    assert_eq!(past(&sandbox), ["01-02 02:30 CET done"]);

    // While it runs, and while it is down.
    sandbox.edit("p.yaml", "30 2 *", "0 * *");
    scheduler.reach("2027-01-20T20:10Z");
    scheduler.stop(Signal::TERM);
    sandbox.edit("p.yaml", "0 * *", "45 * *");
    let mut scheduler = Scheduler::start(&sandbox, "2027-01-25T12:00Z", &[]);
    scheduler.reach("2027-01-25T12:44Z");
    assert_eq!(past(&sandbox).len(), 1);
    scheduler.reach("2027-01-25T12:45Z");
    assert_eq!(past(&sandbox)[1..], ["01-25 13:45 CET done"]);
}

#[test]
fn a_failed_run_or_a_broken_edit_sounds_the_alarm_and_spoils_nothing() {
    let sandbox = nightly();
    let mut nights = times("2027-01-01T01:30Z", 24 * 60);
    let mut scheduler = Scheduler::start(&sandbox, "2027-01-01T00:00Z", &[]);
    scheduler.reach(&nights.next().unwrap());
    sandbox.write("text.txt", "bad\n");
    for (pipeline, error) in [
        (NIGHTLY.to_owned(), "error  copy: the command ended with exit status: 1"),
        (NIGHTLY.replace("{out: file}", "{out: fle}"), "error: p.yaml:6: "),
        (NIGHTLY.replace("30 2", "30 25"), "error: p.yaml:9: schedule.cron: "),
        ("stages: [".to_owned(), "error: p.yaml:"),
    ] {
        sandbox.write("p.yaml", pipeline);
        sandbox.write("alarms", "");
        scheduler.reach(&nights.next().unwrap());
        assert!(sandbox.read("alarms").starts_with(error), "{}", sandbox.read("alarms"));
        assert_eq!(sandbox.read("out/copy.txt"), "first\n");
    }

    // A scheduler that starts on the broken file keeps to the last good schedule too.
    scheduler.stop(Signal::TERM);
    let mut scheduler = Scheduler::start(&sandbox, "2027-01-05T12:00Z", &[]);
    sandbox.write("p.yaml", NIGHTLY.replace("grep -v bad", "cat"));
    scheduler.reach(&nights.next().unwrap());
    assert_eq!(sandbox.read("out/copy.txt"), "bad\n");
    let states: Vec<String> = past(&sandbox).iter().map(|run| run[16..].to_owned()).collect();
    assert_eq!(states, ["done", "failed", "failed", "failed", "failed", "done"]);
    assert!(!fs::read_to_string(sandbox.side("log")).unwrap().contains("`on_failure` ended"));
}

#[test]
fn an_alarm_that_hangs_does_not_hold_up_the_schedule() {
    let sandbox = nightly();
    sandbox.edit("p.yaml", "on_failure: ", &format!("on_failure: {PAUSE}; "));
    sandbox.write("text.txt", "bad\n");
    let mut scheduler = Scheduler::start(&sandbox, "2027-01-01T00:00Z", &[]);
    scheduler.tick("2027-01-01T01:30Z");
    sandbox.wait_for_pause();
    sandbox.write("text.txt", "good\n");
    scheduler.reach("2027-01-02T01:30Z");
    assert_eq!(past(&sandbox), ["01-01 02:30 CET failed", "01-02 02:30 CET done"]);
}

#[test]
fn after_a_signal_no_process_is_left_and_the_run_is_taken_up_again() {
    for (signal, code) in [(Signal::TERM, Some(0)), (Signal::KILL, None)] {
        let sandbox = slow();
        let mut scheduler = Scheduler::start(&sandbox, "2027-01-01T00:00Z", &[]);
        scheduler.tick("2027-01-01T01:30Z");
        sandbox.wait_for_pause();
        assert_eq!(scheduler.stop(signal), code);
        let command = format!("/proc/{}/cwd", starts(&sandbox)[0]);
        wait_until(|| fs::read_link(&command).is_err());
        wait_until(|| past(&sandbox) == ["01-01 02:30 CET interrupted"]);

        sandbox.resume();
        Scheduler::start(&sandbox, "2027-01-01T01:40Z", &[]).reach("2027-01-01T01:41Z");
        assert_eq!(past(&sandbox)[1..], ["01-01 02:30 CET done"]);
        assert!(sandbox.path("out/copy.txt").exists() && !sandbox.path("alarms").exists());
    }
}

#[test]
fn two_schedulers_never_both_fire_one_run() {
    let sandbox = nightly();
    let mut both = [(); 2].map(|()| Scheduler::start(&sandbox, "2027-01-01T00:00Z", &[]));
    for now in times("2027-01-01T01:30Z", 24 * 60).take(20) {
        both.iter_mut().for_each(|scheduler| scheduler.set_clock(&now));
        both.iter_mut().for_each(|scheduler| _ = scheduler.answer());
        both.iter_mut().for_each(|scheduler| scheduler.reach(&now));
    }
    assert_eq!(runs(&sandbox).len(), 20);
}

/// The numbers of the runs in the pipeline's history.
fn runs(sandbox: &Sandbox) -> Vec<u64> {
    let ended = sandbox.termflow(&["runs", "p.yaml", "--json", "-n", "9999"]).succeeded();
    let history: serde_json::Value = serde_json::from_str(&ended.stdout).unwrap();
    history["runs"].as_array().unwrap().iter().map(|run| run["number"].as_u64().unwrap()).collect()
}

#[test]
fn memory_stays_flat_over_a_thousand_runs() {
    let sandbox = nightly();
    let mut scheduler = Scheduler::start(&sandbox, "2027-01-01T00:00Z", &[]);
    let mut nights = times("2027-01-01T12:00Z", 24 * 60);
    let [early, late] = [150, 860].map(|runs| {
        nights.by_ref().take(runs).for_each(|now| scheduler.reach(&now));
        scheduler.resident_kilobytes()
    });
    println!("{early} kB after 150 runs, {late} kB after 1,010");
    assert!(late <= early + 1024);
    assert_eq!(runs(&sandbox).len(), 1010);

    // Under a size limit, the history is bounded too.
    drop(scheduler);
    let now = nights.next().unwrap();
    Scheduler::start(&sandbox, &now, &["--max-size", "1GB"]).reach(&now);
    assert_eq!(runs(&sandbox), Vec::from_iter(12..=1011));
}

#[test]
fn the_cache_keeps_to_its_limit() {
    let sandbox = nightly();
    let mut scheduler = Scheduler::start(&sandbox, "2027-01-01T00:00Z", &["--max-size", "350kB"]);
    for now in times("2027-01-01T01:30Z", 24 * 60).take(8) {
        sandbox.write("text.txt", format!("{now}\n").repeat(5000));
        scheduler.reach(&now);
        assert!(sandbox.read("out/copy.txt").starts_with(&now));
        let files = files_below(&sandbox.cache());
        assert!(files.iter().map(|file| file.metadata().unwrap().len()).sum::<u64>() <= 350_000);
    }
}

#[test]
fn the_real_clock_fires_each_pipeline_with_the_options_of_run() {
    let sandbox = nightly();
    sandbox.edit("p.yaml", "30 2 * * *", "'* * * * * *'");
    sandbox.write("sub/q.yaml", sandbox.read("p.yaml").replace("copy.txt", "other.txt"));
    sandbox.write("sub/text.txt", "other\n");
    let child =
        sandbox.start(&["schedule", "p.yaml", "sub/q.yaml", "--out", "elsewhere", "-j", "1"]);
    wait_until(|| {
        ["copy", "other"]
            .iter()
            .all(|name| sandbox.path(&format!("elsewhere/out/{name}.txt")).exists())
    });
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    crate::support::finish(child)
        .failed(0, &["p.yaml: next run at", "sub/q.yaml: starting the run of"]);
    assert_eq!(sandbox.read("elsewhere/out/other.txt"), "other\n");
}

#[test]
fn scheduled_runs_push_to_a_remote_and_a_wrong_one_is_told_at_the_start() {
    let sandbox = nightly();
    Scheduler::start(&sandbox, "2027-01-01T00:00Z", &["--push"]).stop(Signal::TERM);
    assert!(
        fs::read_to_string(sandbox.side("log")).unwrap().contains("p.yaml: a run would fail now")
    );

    fs::create_dir(sandbox.side("remote")).unwrap();
    let remote = format!("file://{}", sandbox.side("remote").display());
    Scheduler::start(&sandbox, "2027-01-01T00:00Z", &["--remote", &remote, "--push"])
        .reach("2027-01-01T02:00Z");
    let elsewhere = sandbox.cold_copy().try_run(&["--remote", &remote, "--set", "text=text.txt"]);
    assert_eq!(elsewhere.succeeded().with_status("cached"), ["copy"]);
}

#[test]
fn a_wrong_schedule_is_refused() {
    for (right, wrong, fragments) in [
        ("30 2 * * *", "30 2", ["p.yaml:9: ", "schedule.cron", "minute, hour"]),
        ("30 2 * * *", "0 0 30 2 *", ["p.yaml:9: ", "no date matches", "day and month"]),
        ("Paris", "Pariss", ["p.yaml:10: ", "no time zone", "did you mean `Europe/Paris`?"]),
        ("set: {text", "set: {txt", ["p.yaml:11: ", "no parameter", "did you mean `text`?"]),
    ] {
        let sandbox = Sandbox::new(&NIGHTLY.replace(right, wrong));
        for command in ["check", "schedule"] {
            sandbox.termflow(&[command, "p.yaml"]).failed(2, &fragments);
        }
    }
    Sandbox::new("stages: {}").termflow(&["schedule", "p.yaml"]).failed(2, &["has no `schedule`"]);
}

#[test]
fn a_quiet_run_says_nothing_unless_it_fails() {
    let sandbox = nightly();
    sandbox.write("by-hand.txt", "fine\n");
    let ended = sandbox.termflow(&["run", "p.yaml", "--quiet"]).succeeded();
    assert_eq!([ended.stdout, ended.stderr, sandbox.read("out/copy.txt")], ["", "", "fine\n"]);
    sandbox.write("by-hand.txt", "bad\n");
    let ended = sandbox.try_run(&["--quiet"]).failed(1, &["1 failed"]);
    assert!(ended.stderr.starts_with("error  copy: "));
    assert_eq!(ended.with_status("failed"), ["copy"]);
}

#[test]
fn the_nightly_pipeline_follows_a_growing_folder() {
    let sandbox =
        Sandbox::new(&fs::read_to_string(repository().join("pipelines/nightly.yaml")).unwrap());
    let settings = ["--set", "documents=papers", "--set", "lang=en"];
    let mut scheduler = Scheduler::start(&sandbox, "2027-01-01T12:00Z", &settings);
    for (now, term) in times("2027-01-02T12:00Z", 24 * 60).zip(["heart failure", "wind turbine"]) {
        let text = format!("We studied the {term}. A {term} is costly. Each {term} was described.");
        sandbox.write(&format!("papers/{term}.txt"), text);
        scheduler.reach(&now);
        for output in ["terms.csv", "report.html"] {
            let found = sandbox.read(&format!("results/nightly/{output}"));
            assert!(found.contains("heart failure"));
            assert_eq!(found.contains("wind turbine"), term == "wind turbine");
        }
    }
    let last_good = sandbox.files("results");
    sandbox.write("other/old.doc", "x");
    sandbox.try_run(&["--set", "documents=other"]).failed(1, &["old.doc", "no sentence"]);
    assert!(sandbox.files("results") == last_good);
}
