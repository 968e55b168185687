//! What a tracker must do: its inputs, the form of its answers, and the checks on them.

use fieldtest_mbt::inject::{Class, Frame, Injection, Inputs, Judgement};

const DEAD_BAND: i32 = 50;
const NIGHT: i32 = 8;

pub(crate) fn inputs() -> Inputs {
    let sensors = ["LT", "RT", "LD", "RD"];
    sensors
        .into_iter()
        .fold(Inputs::new().separator("."), |inputs, sensor| inputs.channel(sensor, 0..=1023))
        .difference(&["LD", "RD"], &["LT", "RT"], [-DEAD_BAND, DEAD_BAND])
        .difference(&["RT", "RD"], &["LT", "LD"], [-DEAD_BAND, DEAD_BAND])
        .mean(&sensors, [NIGHT])
}

/// `ok.NUMBER.LT.RT.LD.RD.ACROSS.UP.SWITCH`, or the same with `error`.
#[derive(Clone, Copy)]
pub(crate) struct Answer {
    pub accepted: bool,
    number: i32,
    held: [i32; 4],
    pub across: i32,
    pub up: i32,
    /// The limit switch that was closed when the frame came: 1 upper, -1 lower, 0 neither.
    pub switch: i32,
}

fn numbers(text: &str) -> Option<Vec<i32>> {
    text.trim_end().trim_end_matches('.').split('.').map(|field| field.parse().ok()).collect()
}

impl Answer {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (status @ ("ok" | "error"), rest) = text.split_once('.')? else { return None };
        let &[number, lt, rt, ld, rd, across, up, switch @ -1..=1] = numbers(rest)?.as_slice() else { return None };
        Some(Self { accepted: status == "ok", number, held: [lt, rt, ld, rd], across, up, switch })
    }
}

/// What a valid frame calls for, beside what the tracker did.
struct Steering {
    sensors: [i32; 4],
    across: i32,
    up: i32,
    is_night: bool,
    answer: Answer,
}

impl Steering {
    fn of(frame: &Frame, answer: &str) -> Option<Self> {
        let answer = Answer::parse(answer).filter(|answer| answer.accepted)?;
        let sensors @ [lt, rt, ld, rd] = <[f64; 4]>::try_from(frame.values()?).ok()?.map(|value| value as i32);
        let toward = |difference: i32| if difference.abs() > DEAD_BAND { difference.signum() } else { 0 };
        let tilt = toward((ld + rd) / 2 - (lt + rt) / 2);
        let is_night = (lt + rt + ld + rd) / 4 <= NIGHT;
        let up = match answer.switch {
            switch if is_night => -72 * switch,
            switch if switch == tilt => 0,
            _ => 5 * tilt,
        };
        Some(Self { sensors, across: 20 * toward((rt + rd) / 2 - (lt + ld) / 2), up, is_night, answer })
    }

    /// Whether the motor moved exactly when it should; how far is another check's matter.
    fn moves(&self, axis: &str, expected: i32, actual: i32) -> Result<(), String> {
        let switch = ["the lower switch", "neither switch", "the upper switch"][(self.answer.switch + 1) as usize];
        match (expected == 0) == (actual == 0) {
            true => Ok(()),
            false => Err(format!("expected {expected} steps {axis}, got {actual}, with {switch} closed")),
        }
    }
}

fn dotted(values: &[i32]) -> String {
    values.iter().map(i32::to_string).collect::<Vec<_>>().join(".")
}

pub(crate) fn injection() -> Injection<'static> {
    let (mut last_number, mut last_held) = (None, None);
    Injection::new(inputs())
        .status(|message| !["ok", "error", "ready"].iter().any(|word| message.starts_with(word)))
        .numbered(|answer| Answer::parse(answer)?.number.try_into().ok())
        .check_at_start(Class::ERROR_HANDLING, "starts with its values cleared", |greeting| {
            Judgement::equal("0.0.0.0", greeting.splitn(3, '.').nth(2).unwrap_or("").trim_end_matches('.'))
        })
        .check_status(Class::COMMUNICATION, "publishes four values in range", |status| {
            let in_range =
                |values: Vec<i32>| values.len() == 4 && values.iter().all(|value| (0..=1023).contains(value));
            let judge =
                || numbers(status).is_some_and(in_range).then_some(()).ok_or("expected four values from 0 to 1023");
            status.starts_with(|c: char| c.is_ascii_digit() || c == '-').then(judge)
        })
        .check(Class::COMMUNICATION, "answers in full", |_, answer| {
            Answer::parse(answer).map(drop).ok_or_else(|| format!("expected nine fields, got `{answer}`"))
        })
        .check(Class::COMMUNICATION, "counts every frame", move |_, answer| {
            let number = Answer::parse(answer)?.number as u16;
            last_number.replace(number).map(|last: u16| Judgement::equal(last.wrapping_add(1), number))
        })
        .check(Class::ERROR_HANDLING, "refuses bad frames, and no others", |frame, answer| {
            let word = |accepted| if accepted { "ok" } else { "error" };
            Some(Judgement::equal(word(frame.damage().is_none()), word(Answer::parse(answer)?.accepted)))
        })
        .check(Class::ERROR_HANDLING, "is not moved by a refused frame", move |_, answer| {
            let answer = Answer::parse(answer)?;
            let before: [i32; 4] = last_held.replace(answer.held).filter(|_| !answer.accepted)?;
            let state = |held: [i32; 4], across, up| format!("{}, {across} across, {up} up", dotted(&held));
            Some(Judgement::equal(state(before, 0, 0), state(answer.held, answer.across, answer.up)))
        })
        .check(Class::COMMUNICATION, "holds the values sent", |frame, answer| {
            Steering::of(frame, answer).map(|due| Judgement::equal(dotted(&due.sensors), dotted(&due.answer.held)))
        })
        .check(Class::CONTROL_FLOW, "turns outside the dead band", |frame, answer| {
            Steering::of(frame, answer).map(|due| due.moves("across", due.across, due.answer.across))
        })
        .check(Class::CONTROL_FLOW, "tilts outside the dead band, up to a switch", |frame, answer| {
            Steering::of(frame, answer).filter(|due| !due.is_night).map(|due| due.moves("up", due.up, due.answer.up))
        })
        .check(Class::CONTROL_FLOW, "returns at night from a switch", |frame, answer| {
            Steering::of(frame, answer).filter(|due| due.is_night).map(|due| due.moves("up", due.up, due.answer.up))
        })
        .check(Class::CALCULATION, "steps the right way and distance", |frame, answer| {
            let Steering { across, up, answer, .. } = Steering::of(frame, answer)?;
            let axes = [("across", across, answer.across), ("up", up, answer.up)];
            let moved = axes.into_iter().filter(|&(_, expected, actual)| expected != 0 && actual != 0);
            let judge =
                |(axis, expected, actual)| Judgement::equal(format!("{expected} {axis}"), format!("{actual} {axis}"));
            moved.map(judge).reduce(|first, second| if first == Judgement::Holds { second } else { first })
        })
}
