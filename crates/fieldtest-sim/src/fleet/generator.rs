use super::random::Random;

/// The columns of a [`Fleet`].
pub const METRICS: [&str; 4] = ["free_heap", "rssi", "fs_used", "max_loop_wdt_cnt"];

/// Heap and Wi-Fi keep close to their means; flash use and the watchdog count spread evenly.
const CROWDING: [i32; 4] = [4, 4, 1, 1];
const FS_USED: usize = 2;

/// A smallest flash use this far under the mean is a digit lost in a damaged message, not a reading.
const DAMAGED_MINIMUM: f64 = 100_000.0;

/// The range and mean of one metric on one device.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Spread {
    /// The smallest reading.
    pub min: f64,
    /// The mean reading.
    pub mean: f64,
    /// The largest reading.
    pub max: f64,
}

impl Spread {
    /// Picks a side of the mean with the odds that keep the mean, then a distance from it.
    fn draw(self, crowding: i32, random: &mut Random) -> f64 {
        let Self { min, mean, max } = self;
        let (side, reach) = (random.unit(), random.unit().powi(crowding));
        let end = if side * (max - min) < max - mean { min } else { max };
        (mean + (end - mean) * reach + 0.5).floor()
    }
}

/// What one device of a [`Fleet`] reports.
#[derive(Debug, Clone, PartialEq)]
pub struct Profile {
    /// The device's id.
    pub device: String,
    /// The firmware that it runs.
    pub firmware: String,
    /// How many readings it sends.
    pub readings: usize,
    /// The spread of each of the [`METRICS`].
    pub metrics: [Spread; 4],
}

/// Independent readings, drawn device after device from their profiles.
#[derive(Debug, Clone, PartialEq)]
pub struct Fleet {
    profiles: Vec<Profile>,
    rows: Vec<[f64; 4]>,
}

impl Fleet {
    /// Draws every profile's readings. The same seed gives the same fleet.
    pub fn generate(profiles: &[Profile], seed: u64) -> Self {
        let mut random = Random(seed);
        let mut rows = Vec::with_capacity(profiles.iter().map(|profile| profile.readings).sum());
        for profile in profiles {
            let mut spreads = profile.metrics;
            let flash = &mut spreads[FS_USED];
            if flash.mean - flash.min > DAMAGED_MINIMUM {
                flash.min = flash.mean - (flash.max - flash.mean);
            }
            let row = |_| std::array::from_fn(|metric| spreads[metric].draw(CROWDING[metric], &mut random));
            rows.extend((0..profile.readings).map(row));
        }
        Self { profiles: profiles.to_vec(), rows }
    }

    /// The 595,554 readings of the built-in [`smart_home`](super::smart_home).
    pub fn smart_home(seed: u64) -> Self {
        Self::generate(&super::smart_home(), seed)
    }

    /// The readings, with a value for each of the [`METRICS`].
    pub fn rows(&self) -> &[[f64; 4]] {
        &self.rows
    }

    /// The profile behind each row.
    pub fn sources(&self) -> impl Iterator<Item = &Profile> {
        self.profiles.iter().flat_map(|profile| std::iter::repeat_n(profile, profile.readings))
    }
}
