//! Three real ESP32 boards, none of which has a known fault.

use fieldtest_status::{Schema, Table};

use crate::support::*;

const HEADER: &str = "device,time,freeheap,minfreeheap,internal_temperature,wifi_level";

/// The time, then the four metrics as the board sent them.
type Row = [f64; 5];
const HEAP: usize = 1;
const TEMPERATURE: usize = 3;

fn boards() -> Vec<Vec<Row>> {
    let table = Table::parse("esp32-all.csv", corpus("esp32-all.csv"), &Schema::default()).unwrap();
    let rows = |(_, board): (String, Table)| {
        let row = |(row, &time): (usize, &f64)| {
            let [heap, least, temperature, rssi] = [0, 1, 2, 3].map(|column| board.values()[[row, column]]);
            [time, heap, if least.is_nan() { 330_000.0 } else { least }, temperature, rssi]
        };
        board.times().unwrap().iter().enumerate().map(row).collect()
    };
    table.by_device().into_iter().map(rows).collect()
}

/// Each run of rows as a device of its own.
fn as_devices<'a>(runs: impl IntoIterator<Item = &'a [Row]>, change: impl Fn(usize, &mut Row)) -> String {
    let mut lines = Vec::new();
    for (device, run) in runs.into_iter().enumerate() {
        for (index, mut row) in run.iter().copied().enumerate() {
            change(index, &mut row);
            lines.push(format!("{device},{}", row.map(|value| value.to_string()).join(",")));
        }
    }
    csv(HEADER, lines)
}

/// Windows of 60 readings that span no gap of over ten periods.
fn windows(rows: &[Row]) -> Vec<&[Row]> {
    let period = fieldtest_core::stats::median(rows.windows(2).map(|pair| pair[1][0] - pair[0][0]));
    rows.chunk_by(|a, b| b[0] - a[0] <= 10.0 * period).flat_map(|run| run.chunks_exact(60)).collect()
}

/// How many of the windows get this verdict, once changed.
fn count(desk: &Desk, windows: &[&[Row]], verdict: &str, change: impl Fn(usize, &mut Row)) -> usize {
    let (_, json) =
        desk.write("windows.csv", &as_devices(windows.iter().copied(), change)).run("judge model.json windows.csv");
    json["devices"].as_object().unwrap().values().filter(|got| *got == verdict).count()
}

#[test]
#[ignore = "needs the corpus"]
fn trained_on_first_halves_it_passes_the_second_and_fails_their_damage() {
    let boards = boards();
    let together = boards.iter().collect::<Vec<_>>();
    for set in boards.iter().map(|board| vec![board]).chain([together]) {
        let desk = Desk::trained_on(&as_devices(set.iter().map(|rows| &rows[..rows.len() / 2]), |_, _| {}));
        let later: Vec<_> = set.iter().flat_map(|rows| windows(&rows[rows.len() / 2..])).collect();
        assert_eq!(count(&desk, &later, "pass", |_, _| {}), later.len());
        assert_eq!(count(&desk, &later, "fail", |_, row| row[HEAP] -= 10_000.0), later.len());
        assert_eq!(count(&desk, &later, "fail", |_, row| (row[HEAP], row[TEMPERATURE]) = (0.0, 125.0)), later.len());
    }
}

#[test]
#[ignore = "needs the corpus"]
fn no_later_window_fails_for_a_break_in_the_recording() {
    for board in boards() {
        let (earlier, later) = board.split_at(board.len() / 2);
        let desk = Desk::trained_on(&as_devices([earlier], |_, _| {}));
        let failures = later.chunks_exact(60).map(|window| count(&desk, &[window], "fail", |_, _| {}));
        assert!(failures.sum::<usize>() == 0);
    }
}

#[test]
#[ignore = "needs the corpus"]
fn a_board_that_was_left_out_passes_and_its_faults_fail() {
    let (boards, mut counts) = (boards(), [0; 6]);
    for left_out in 0..boards.len() {
        let others = || boards.iter().enumerate().filter(|&(board, _)| board != left_out).map(|(_, rows)| &rows[..]);
        let hottest = others().flatten().map(|row| row[TEMPERATURE]).fold(0.0, f64::max);
        let (desk, windows) = (Desk::trained_on(&as_devices(others(), |_, _| {})), windows(&boards[left_out]));
        let found = [
            windows.len(),
            count(&desk, &windows, "fail", |_, _| {}),
            count(&desk, &windows, "pass", |_, _| {}),
            count(&desk, &windows, "fail", |index, row| row[HEAP] -= 50.0 * index as f64),
            count(&desk, &windows, "fail", |_, row| row[HEAP] *= 0.8),
            count(&desk, &windows, "fail", |_, row| row[TEMPERATURE] = hottest + 35.0),
        ];
        counts.iter_mut().zip(found).for_each(|(count, found)| *count += found);
    }
    let [_, false_alarms, passes, leak, loss, heat] = counts.map(|count| count as f64 / counts[0] as f64);
    assert!(false_alarms <= 0.05 && passes >= 0.9 && leak.min(loss).min(heat) >= 0.95, "{counts:?}");
}

#[test]
#[ignore = "needs the corpus"]
fn compare_finds_two_kilobytes_on_a_real_board() {
    let desk = Desk::new();
    for board in boards() {
        for pair in windows(&board).chunks_exact(2).step_by(3) {
            desk.write("before.csv", &as_devices([pair[0]], |_, _| {}))
                .write("after.csv", &as_devices([pair[1]], |_, _| {}));
            assert_ne!(desk.run("compare before.csv after.csv").0, FAIL);
            let ceiling = |rows: &[Row]| rows.iter().map(|row| row[HEAP]).fold(0.0, f64::max);
            let loss = 2_000.0 + (ceiling(pair[1]) - ceiling(pair[0])).max(0.0);
            desk.write("after.csv", &as_devices([pair[1]], |_, row| row[HEAP] -= loss))
                .expect("compare before.csv after.csv", FAIL);
        }
    }
}
