use std::f64::consts::TAU;
use std::time::Duration;

use super::random::Random;
use super::{Fault, Profile};

/// Runs start on 1 January 2026, or within a day of it.
const EPOCH: f64 = 1_767_225_600.0;
const DAY: f64 = 86_400.0;

/// The uptime is a 32-bit count of milliseconds.
const UPTIME_WRAP: f64 = 4_294_967.296;

/// The ESP32's sensor counts whole degrees Fahrenheit.
const TEMPERATURE_STEP: f64 = 5.0 / 9.0;
const FLASH_PAGE: f64 = 251.0;
const READINGS_BETWEEN_DROPOUTS: u32 = 40;

/// What a firmware needs when it is sound.
#[derive(Debug, Clone, PartialEq)]
pub struct Firmware {
    /// The name that it announces.
    pub name: String,
    /// The free heap when it is idle, in bytes.
    pub free_heap: f64,
    /// The flash that its files take, in bytes.
    pub fs_used: f64,
    /// The watchdog count of its usual longest loop.
    pub loop_count: f64,
}

impl From<&Profile> for Firmware {
    fn from(profile: &Profile) -> Self {
        let [heap, _, flash, watchdog] = profile.metrics;
        Self { name: profile.firmware.clone(), free_heap: heap.max, fs_used: flash.mean, loop_count: watchdog.mean }
    }
}

/// One report of a [`Board`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Status {
    /// Seconds since 1970.
    pub time: f64,
    /// Seconds since the boot. It wraps after 49.7 days.
    pub uptime: f64,
    /// Bytes.
    pub free_heap: f64,
    /// The least free heap since the boot, in bytes.
    pub min_free_heap: f64,
    /// Bytes.
    pub largest_free_block: f64,
    /// The chip's, in °C.
    pub temperature: f64,
    /// dBm.
    pub rssi: f64,
    /// Bytes.
    pub fs_used: f64,
    /// The watchdog count of the longest loop since the boot.
    pub max_loop_wdt_cnt: f64,
}

impl Status {
    /// The names of the [`values`](Self::values).
    pub const METRICS: [&str; 8] = [
        "uptime",
        "free_heap",
        "min_free_heap",
        "largest_free_block",
        "temperature",
        "rssi",
        "fs_used",
        "max_loop_wdt_cnt",
    ];

    /// Everything but the time.
    pub fn values(&self) -> [f64; 8] {
        let Self { uptime, free_heap, min_free_heap, largest_free_block, temperature, rssi, fs_used, .. } = *self;
        [uptime, free_heap, min_free_heap, largest_free_block, temperature, rssi, fs_used, self.max_loop_wdt_cnt]
    }
}

/// A board in its place, with offsets that it keeps through every reflash.
#[derive(Debug, Clone)]
pub struct Board {
    id: String,
    firmware: Firmware,
    seed: u64,
    period: Duration,
    fault: Option<Fault>,
    heap_offset: f64,
    /// The share of readings taken while network buffers are held: from 2% to a half on real boards.
    busy_share: f64,
    temperature: f64,
    daily_swing: f64,
    rssi: f64,
    flash_scale: f64,
}

impl Board {
    /// A sound board that reports every 10 s. The seed decides its offsets.
    pub fn new(id: impl Into<String>, firmware: Firmware, seed: u64) -> Self {
        let mut random = Random(seed);
        Self {
            id: id.into(),
            firmware,
            period: Duration::from_secs(10),
            fault: None,
            heap_offset: random.normal(250.0),
            busy_share: 0.02 + 0.48 * random.unit().powi(2),
            temperature: 45.0 + random.normal(4.0),
            daily_swing: random.between(1.0, 4.0),
            rssi: random.between(-80.0, -35.0),
            flash_scale: 1.0 + random.normal(0.03),
            seed: random.bits(),
        }
    }

    /// Sets the time between readings.
    #[must_use]
    pub fn period(self, period: Duration) -> Self {
        Self { period, ..self }
    }

    /// Gives its firmware a fault.
    #[must_use]
    pub fn fault(self, fault: impl Into<Option<Fault>>) -> Self {
        Self { fault: fault.into(), ..self }
    }

    /// Its id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Its firmware.
    pub fn firmware(&self) -> &Firmware {
        &self.firmware
    }

    /// Its readings without end, from some time into a boot. Each seed is another boot, on another day.
    pub fn run(&self, seed: u64) -> Run {
        let mut random = Random(self.seed ^ Random(seed).bits());
        let time = EPOCH + random.between(0.0, DAY);
        // Ages from minutes to two months, evenly by their logarithm, so that some runs meet the wrap.
        let boot = Boot::new(time - 300.0 * 17_000_f64.powf(random.unit()), &mut random);
        Run { board: self.clone(), time, boot, sent: 0, busy: false, fading: 0.0, log: 0.0, random }
    }
}

/// What a reboot resets.
#[derive(Debug, Clone)]
struct Boot {
    time: f64,
    readings: u32,
    heap_offset: f64,
    least_heap: f64,
    longest_loop: f64,
}

impl Boot {
    fn new(time: f64, random: &mut Random) -> Self {
        Self { time, readings: 0, heap_offset: random.normal(120.0), least_heap: f64::INFINITY, longest_loop: 0.0 }
    }
}

/// The readings of one [`Board::run`].
#[derive(Debug, Clone)]
pub struct Run {
    board: Board,
    random: Random,
    time: f64,
    boot: Boot,
    sent: u32,
    busy: bool,
    fading: f64,
    log: f64,
}

impl Run {
    fn advance(&mut self) {
        let period = self.board.period.as_secs_f64();
        self.time += period * (1.0 + self.random.normal(0.03));
        let crashed = match self.board.fault {
            Some(Fault::BootLoop { readings_per_boot }) => self.boot.readings >= readings_per_boot,
            Some(Fault::Leak { .. }) => self.boot.least_heap <= 0.0,
            Some(Fault::Dropouts { periods })
                if self.sent % READINGS_BETWEEN_DROPOUTS == READINGS_BETWEEN_DROPOUTS - 1 =>
            {
                self.time += period * f64::from(periods);
                false
            }
            _ => false,
        };
        if crashed {
            self.boot = Boot::new(self.time - period * self.random.between(0.2, 0.8), &mut self.random);
        }
        // Even a sound board loses a message now and then.
        if self.random.chance(0.002) {
            self.time += period;
        }
        self.sent = self.sent.wrapping_add(1);
        self.boot.readings = self.boot.readings.saturating_add(1);
    }

    /// The heap rests at a ceiling, and dips by a few network buffers in short spells.
    fn free_heap(&mut self) -> f64 {
        let lost = match self.board.fault {
            Some(Fault::ShortOfMemory { bytes }) => bytes,
            Some(Fault::Leak { bytes_per_reading }) => bytes_per_reading * f64::from(self.boot.readings),
            _ => 0.0,
        };
        if self.random.chance(0.7) {
            self.busy = self.random.chance(self.board.busy_share);
        }
        let buffers = if self.busy { (1.0 - 0.8 * (1.0 - self.random.unit()).ln()).floor() } else { 0.0 };
        let dip = buffers * self.random.between(1_500.0, 1_700.0);
        let free = self.board.firmware.free_heap + self.board.heap_offset + self.boot.heap_offset - lost - dip;
        in_steps(free.max(0.0), 8.0)
    }

    fn temperature(&mut self) -> f64 {
        let extra = if let Some(Fault::Overheating { degrees }) = self.board.fault { degrees } else { 0.0 };
        let swing = self.board.daily_swing * (TAU * self.time / DAY).sin();
        let cold_start = 5.0 * (-(self.time - self.boot.time) / 400.0).exp();
        let exact = self.board.temperature + swing - cold_start + extra + self.random.normal(0.3);
        (in_steps(exact, TEMPERATURE_STEP) * 100.0).round() / 100.0
    }

    /// A log grows by a page now and then, and is cleared at 12 kB.
    fn fs_used(&mut self) -> f64 {
        if self.random.chance(0.02) {
            self.log = (self.log + FLASH_PAGE) % 12_000.0;
        }
        let rate = if let Some(Fault::FillingFlash { bytes_per_reading }) = self.board.fault {
            bytes_per_reading
        } else {
            0.0
        };
        let files = self.board.firmware.fs_used * self.board.flash_scale;
        in_steps(files + self.log + rate * f64::from(self.sent), FLASH_PAGE)
    }

    fn longest_loop(&mut self) -> f64 {
        let factor = match self.board.fault {
            Some(Fault::WatchdogStalls { factor }) if self.random.chance(0.2) => factor,
            _ => 0.7,
        };
        (self.board.firmware.loop_count * factor * self.random.normal(0.15).exp()).round()
    }
}

impl Iterator for Run {
    type Item = Status;

    fn next(&mut self) -> Option<Status> {
        self.advance();
        let free_heap = self.free_heap();
        let whole = if let Some(Fault::Fragmentation { share }) = self.board.fault { 1.0 - share } else { 1.0 };
        self.boot.least_heap = self.boot.least_heap.min(free_heap);
        self.boot.longest_loop = self.longest_loop().max(self.boot.longest_loop);
        self.fading = 0.98 * self.fading + self.random.normal(0.5);
        Some(Status {
            time: (self.time * 1e3).round() / 1e3,
            uptime: ((self.time - self.boot.time) % UPTIME_WRAP * 1e3).floor() / 1e3,
            free_heap,
            min_free_heap: self.boot.least_heap,
            largest_free_block: in_steps(free_heap * whole * self.random.between(0.82, 0.9), 8.0),
            temperature: self.temperature(),
            rssi: (self.board.rssi + self.fading + self.random.normal(1.2)).round(),
            fs_used: self.fs_used(),
            max_loop_wdt_cnt: self.boot.longest_loop,
        })
    }
}

fn in_steps(value: f64, step: f64) -> f64 {
    (value / step).round() * step
}
