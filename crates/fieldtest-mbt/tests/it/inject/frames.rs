//! What is drawn, and how a frame is read.

use std::collections::BTreeSet;

use fieldtest_mbt::inject::{Cases, Damage, Frame, Injection, Inputs};
use fieldtest_mbt::{Action, Reactive, block_on};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn draw(strategy: impl Strategy<Value = Frame>, seed: u64) -> Vec<Frame> {
    let mut cases = Cases::new(strategy, seed);
    (0..300).map(|_| cases.draw().unwrap()).collect()
}

fn pair() -> Inputs {
    Inputs::new().channel("level", 0..=1023).decimal("celsius", -10.0..=40.0, 1)
}

#[test]
fn a_typed_frame_is_read_or_its_damage_is_named() {
    assert_eq!(pair().parse("1023,-0.5").values(), Some(&[1023.0, -0.5][..]));
    assert_eq!(pair().frame([7.0, 19.96]).text(), "7,20.0");
    let damaged = [
        ("1", Damage::Short),
        ("1,2,3", Damage::Long),
        (",2", Damage::EmptyField),
        ("NaN,2", Damage::NotANumber),
        ("1.5,2", Damage::NotANumber),
        ("1024,2", Damage::OutOfRange),
        ("1,-10.1", Damage::OutOfRange),
        ("99999999999999999999999,2", Damage::OutOfRange),
    ];
    for (text, damage) in damaged {
        let frame = pair().parse(text);
        assert_eq!((frame.damage(), frame.values(), frame.text()), (Some(damage), None, text));
    }
}

#[test]
fn a_frame_can_be_written_in_another_form() {
    let inputs = pair().encode(|fields| format!("[{}]", fields.join(", ")));
    assert_eq!(inputs.frame([1, 2]).text(), "[1, 2.0]");
}

#[test]
fn every_kind_of_damage_is_drawn() {
    let kinds: BTreeSet<_> = draw(pair().any(), 1).iter().map(Frame::damage).collect();
    assert_eq!(kinds.len(), 6, "{kinds:?}");
}

#[test]
fn a_seed_gives_its_own_frames_every_time() {
    assert_eq!(draw(pair().any(), 1), draw(pair().any(), 1));
    assert_ne!(draw(pair().any(), 1), draw(pair().any(), 2));
}

#[test]
fn a_mistake_in_the_inputs_is_an_error_that_names_it() {
    let mistakes = [
        (Inputs::new(), "no channel"),
        (pair().thresholds("celcius", [20]), "the closest is `celsius`"),
        (pair().thresholds("level", [2000]), "level can never be 2000"),
        (pair().difference(&["level"], &["celsius"], [0]), "differs in its decimals"),
        (pair().channel("level", 0..=1), "two channels are called `level`"),
        (pair().decimal("rain", 0.0..=f64::NAN, 1), "channel `rain`"),
        (pair().channel("count", 0..=i64::MAX), "at most 15 digits"),
        (pair().decimal("rain", 0.0..=1.0, 10), "9 decimals"),
        ((0..257).fold(Inputs::new(), |inputs, n| inputs.channel(format!("c{n}"), 0..=1)), "more than 256 channels"),
        (pair().separator("."), "cannot be told from the values of `celsius`"),
    ];
    for (inputs, words) in mistakes {
        let device = Reactive::new(|| (), |_, frame: &Action| Some(frame.clone()));
        let error = block_on(Injection::new(inputs).run(device)).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(9), failure_persistence: None, ..Default::default() })]

    #[test]
    fn frames_are_what_their_strategy_says(ranges in prop::array::uniform3((-500i64..500, 0i64..900)), seed: u64) {
        let add = |inputs: Inputs, (name, (min, width))| inputs.channel(name, min..=min + width);
        let inputs = ["a", "b", "c"].into_iter().zip(ranges).fold(Inputs::new(), add);
        let gap = |values: [i64; 3]| (values[0] + values[1]).div_euclid(2) - values[2];
        let threshold = gap(ranges.map(|(min, width)| min + width / 2));
        let inputs = inputs.difference(&["a", "b"], &["c"], [threshold as f64]);
        let plainly = |frame: &Frame| -> Option<[i64; 3]> {
            let values: Vec<i64> = frame.text().split(',').map(|field| field.parse().ok()).collect::<Option<_>>()?;
            let fits = values.iter().zip(ranges).all(|(value, (min, width))| (min..=min + width).contains(value));
            values.try_into().ok().filter(|_| fits)
        };

        for frame in draw(inputs.any(), seed) {
            prop_assert_eq!(frame.values().map(<[f64]>::to_vec), plainly(&frame).map(|values| values.map(|v| v as f64).to_vec()));
        }
        prop_assert!(draw(inputs.valid(), seed).iter().all(|frame| plainly(frame).is_some()));
        prop_assert!(draw(prop_oneof![inputs.damaged(), inputs.out_of_range()], seed).iter().all(|frame| plainly(frame).is_none()));
        let near = draw(inputs.boundaries(), seed).iter().filter(|frame| (gap(plainly(frame).unwrap()) - threshold).abs() <= 1).count();
        prop_assert!(near > 240, "{near}");
    }
}
