use std::collections::BTreeSet;

use fieldtest_sim::fleet::{Board, Fault, Firmware, Fleet, Status, smart_home};

fn run(seed: u64, fault: impl Into<Option<Fault>>) -> Vec<Status> {
    Board::new("bench", Firmware::from(&smart_home()[0]), seed).fault(fault).run(0).take(200).collect()
}

#[test]
fn the_smart_home_has_the_shape_of_the_papers() {
    let profiles = smart_home();
    let firmwares: BTreeSet<_> = profiles.iter().map(|profile| &profile.firmware).collect();
    assert_eq!((profiles.len(), firmwares.len(), Fleet::smart_home(1).rows().len()), (22, 13, 595_554));
}

#[test]
fn a_fleet_keeps_to_its_profile_and_its_seed() {
    let profile = &smart_home()[..1];
    let fleet = Fleet::generate(profile, 5);
    assert!(fleet == Fleet::generate(profile, 5) && fleet != Fleet::generate(profile, 6));
    for (metric, spread) in profile[0].metrics.iter().enumerate() {
        let values = || fleet.rows().iter().map(|row| row[metric]);
        assert!(values().all(|value| (spread.min.floor()..=spread.max.ceil()).contains(&value)));
        assert!((values().sum::<f64>() / values().len() as f64 - spread.mean).abs() < 0.01 * (spread.max - spread.min));
    }
}

#[test]
fn a_heap_rests_at_a_ceiling_of_the_boards_own() {
    let ceiling = |seed| {
        let readings = run(seed, None);
        let ceiling = readings.iter().map(|status| status.free_heap).fold(0.0, f64::max);
        assert!((60..200).contains(&readings.iter().filter(|status| status.free_heap == ceiling).count()));
        ceiling
    };
    assert_ne!(ceiling(1), ceiling(2));
}

#[test]
fn a_fault_has_the_severity_that_it_is_given() {
    let (sound, last) = (run(1, None)[199], |fault| run(1, fault)[199]);
    assert_eq!(sound.free_heap - last(Fault::Leak { bytes_per_reading: 40.0 }).free_heap, 8_000.0);
    assert_eq!(sound.free_heap - last(Fault::ShortOfMemory { bytes: 8_000.0 }).free_heap, 8_000.0);
    assert_eq!(last(Fault::FillingFlash { bytes_per_reading: 251.0 }).fs_used - sound.fs_used, 50_200.0);
    assert!((last(Fault::Overheating { degrees: 20.0 }).temperature - sound.temperature - 20.0).abs() < 0.6);
    assert!(
        (last(Fault::Fragmentation { share: 0.5 }).largest_free_block - sound.largest_free_block / 2.0).abs() <= 8.0
    );
    assert!(last(Fault::WatchdogStalls { factor: 5.0 }).max_loop_wdt_cnt > 4.0 * sound.max_loop_wdt_cnt);
    assert!(last(Fault::BootLoop { readings_per_boot: 10 }).uptime < 120.0);
    assert!((last(Fault::Dropouts { periods: 30 }).time - sound.time - 1_500.0).abs() < 1.0);
}
