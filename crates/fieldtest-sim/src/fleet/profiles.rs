use super::{Profile, Spread};

/// Each device's firmware, its count of readings, and its mean of each metric.
const DEVICES: [(&str, usize, [f64; 4]); 22] = [
    ("plug", 22_716, [39_360.0, -70.0, 301_000.0, 380.0]),
    ("plug", 37_471, [39_320.0, -71.0, 280_000.0, 320.0]),
    ("plug", 32_771, [39_440.0, -58.0, 303_000.0, 440.0]),
    ("plug", 11_929, [39_320.0, -43.0, 295_000.0, 370.0]),
    ("plug-meter", 25_176, [38_020.0, -65.0, 330_000.0, 470.0]),
    ("plug-meter", 24_266, [37_820.0, -75.0, 330_000.0, 560.0]),
    ("plug-meter", 24_177, [38_020.0, -59.0, 310_000.0, 480.0]),
    ("relay-2", 27_193, [41_160.0, -36.0, 415_000.0, 390.0]),
    ("relay-2", 30_996, [41_080.0, -38.0, 398_000.0, 380.0]),
    ("relay-4", 31_941, [36_140.0, -61.0, 332_000.0, 400.0]),
    ("relay-4", 37_150, [36_060.0, -71.0, 353_000.0, 450.0]),
    ("dimmer", 26_608, [35_080.0, -58.0, 272_000.0, 350.0]),
    ("dimmer", 27_309, [35_320.0, -28.0, 270_000.0, 270.0]),
    ("blinds", 33_523, [38_600.0, -38.0, 442_000.0, 290.0]),
    ("blinds", 35_799, [38_520.0, -62.0, 442_000.0, 270.0]),
    ("ir-remote", 10_979, [33_980.0, -74.0, 571_000.0, 400.0]),
    ("thermostat", 25_404, [36_840.0, -42.0, 372_000.0, 420.0]),
    ("boiler", 29_199, [33_220.0, -33.0, 490_000.0, 420.0]),
    ("doorbell", 33_453, [37_220.0, -36.0, 242_000.0, 340.0]),
    ("leak-sensor", 25_152, [42_020.0, -54.0, 213_000.0, 300.0]),
    ("garage", 27_851, [35_980.0, -41.0, 346_000.0, 550.0]),
    ("hub", 14_491, [231_120.0, -73.0, 429_000.0, 1_120.0]),
];

/// An invented smart home of 22 devices, 13 firmwares and 595,554 readings: ESP8266 modules and one larger hub.
pub fn smart_home() -> Vec<Profile> {
    let spread = |mean: f64, below: f64, above: f64| Spread { min: mean - below, mean, max: mean + above };
    let profile = |(index, &(firmware, readings, [heap, rssi, flash, watchdog])): (usize, &(&str, usize, [f64; 4]))| {
        let metrics = [
            spread(heap, 3_000.0 + 0.04 * heap, 500.0 + 0.015 * heap),
            spread(rssi, 19.0, 15.0),
            spread(flash, 13_000.0, 12_000.0),
            spread(watchdog, 0.7 * watchdog, 0.5 * watchdog),
        ];
        Profile { device: format!("{:06X}", 0xA1_0001 + index), firmware: firmware.to_owned(), readings, metrics }
    };
    DEVICES.iter().enumerate().map(profile).collect()
}
