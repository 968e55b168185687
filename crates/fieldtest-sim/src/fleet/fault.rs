/// A fault in a [`Board`](super::Board)'s firmware, with its severity.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum Fault {
    /// Holds more memory from the start.
    ShortOfMemory {
        /// How much more.
        bytes: f64,
    },
    /// Loses memory steadily, and crashes when none is left.
    Leak {
        /// How fast.
        bytes_per_reading: f64,
    },
    /// Keeps its free memory, but in small pieces.
    Fragmentation {
        /// The share of the largest free block that is lost, from 0 to 1.
        share: f64,
    },
    /// Runs hot.
    Overheating {
        /// How much hotter, in °C.
        degrees: f64,
    },
    /// Crashes again and again.
    BootLoop {
        /// How many readings each boot lasts.
        readings_per_boot: u32,
    },
    /// Blocks its main loop now and then.
    WatchdogStalls {
        /// The length of a stall, as a multiple of the usual longest loop.
        factor: f64,
    },
    /// Writes to flash and never deletes.
    FillingFlash {
        /// How fast.
        bytes_per_reading: f64,
    },
    /// Falls silent after every 40 readings, without rebooting.
    Dropouts {
        /// How many periods each silence lasts.
        periods: u32,
    },
}
