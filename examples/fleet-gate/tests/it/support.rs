use std::path::PathBuf;
use std::process::Command;

use fieldtest_sim::fleet::{Board, Firmware, Status};
use serde_json::Value;

pub(crate) const PASS: i32 = 0;
pub(crate) const FAIL: i32 = 1;
pub(crate) const ERROR: i32 = 2;
pub(crate) const INCONCLUSIVE: i32 = 3;

/// A folder in which the program runs.
pub(crate) struct Desk(tempfile::TempDir);

impl Desk {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// A desk with `model.json`, trained on these readings.
    pub(crate) fn trained_on(csv: &str) -> Self {
        let desk = Self::new();
        desk.write("fleet.csv", csv).expect("train fleet.csv --out model.json", PASS);
        desk
    }

    pub(crate) fn write(&self, name: &str, contents: &str) -> &Self {
        std::fs::write(self.0.path().join(name), contents).unwrap();
        self
    }

    pub(crate) fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    /// The program with these arguments, which have no spaces in them.
    pub(crate) fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_fleet-gate"));
        command.args(arguments.split_whitespace()).current_dir(self.0.path());
        command
    }

    /// Its exit status and its JSON.
    pub(crate) fn run(&self, arguments: &str) -> (i32, Value) {
        let output = self.command(arguments).arg("--json").output().unwrap();
        let json = serde_json::from_slice(&output.stdout);
        (output.status.code().unwrap(), json.unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr))))
    }

    #[track_caller]
    pub(crate) fn expect(&self, arguments: &str, status: i32) -> Value {
        let (got, json) = self.run(arguments);
        assert_eq!(got, status, "fleet-gate {arguments}: {json:#}");
        json
    }

    /// Also checks that the worst finding, or the error, has these words.
    #[track_caller]
    pub(crate) fn expect_saying(&self, arguments: &str, status: i32, words: &str) {
        let json = self.expect(arguments, status);
        let said = json.get("error").unwrap_or(&json["findings"][0]["message"]);
        assert!(said.as_str().unwrap().contains(words), "fleet-gate {arguments}: {json:#}");
    }
}

pub(crate) fn corpus_path(file: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("FIELDTEST_CORPUS").expect("FIELDTEST_CORPUS names the corpus"))
        .join("status")
        .join(file)
}

pub(crate) fn corpus(file: &str) -> String {
    std::fs::read_to_string(corpus_path(file)).unwrap()
}

/// A header and some rows as one file.
pub(crate) fn csv(header: &str, rows: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    rows.into_iter().fold(format!("{header}\n"), |text, row| text + row.as_ref() + "\n")
}

pub(crate) fn board(firmware: &str, seed: u64) -> Board {
    let free_heap = if firmware == "hub" { 220_000.0 } else { 40_000.0 };
    let firmware = Firmware { name: firmware.to_owned(), free_heap, fs_used: 300_000.0, loop_count: 400.0 };
    Board::new(format!("{seed:06x}"), firmware, seed)
}

/// This many readings of one run of each board, with the metrics that an ESP8266 sends.
pub(crate) fn log(boards: impl IntoIterator<Item = Board>, run: u64, readings: usize) -> String {
    let rows = boards.into_iter().flat_map(|board| {
        board.run(run).take(readings).map(
            move |Status { time, uptime, free_heap, rssi, fs_used, max_loop_wdt_cnt, .. }| {
                let (id, firmware) = (board.id(), &board.firmware().name);
                format!("{id},{firmware},{time},{uptime},{free_heap},{rssi},{fs_used},{max_loop_wdt_cnt}")
            },
        )
    });
    csv("device,firmware,time,uptime,freeheap,wifi_level,fs_used_bytes,max_loop_wdt_cnt", rows)
}

/// Six plugs and two hubs.
pub(crate) fn fleet() -> String {
    log((0..8).map(|seed| board(if seed < 6 { "plug" } else { "hub" }, seed)), 0, 300)
}
