//! Prints each device's range and mean of each metric: `cargo run -p fieldtest-status --example summary [FILE]`.

use fieldtest_status::{Error, Schema, Table};

const SAMPLE: &str = "device,freeheap,wifi_level\nplug,25600,-68\nplug,24576,0\nlamp,163220,-64\n";

fn main() -> Result<(), Error> {
    let table = match std::env::args_os().nth(1) {
        Some(path) => Table::read_csv(path)?,
        None => Table::parse("sample", SAMPLE, &Schema::default())?,
    };
    for device in table.summary() {
        println!("{}: {} readings", device.device, device.readings);
        for (metric, spread) in table.metrics().iter().zip(&device.metrics) {
            let [min, mean, max] = [spread.min, spread.mean, spread.max].map(|value| metric.show(value));
            println!("  {}: {min} to {max}, mean {mean}", metric.name);
        }
    }
    table.notes().iter().for_each(|note| println!("note: {note}"));
    Ok(())
}
