//! The gate as a firmware team writes it, with the libraries and no program.

use std::time::Duration;

use fieldtest_kmeans::HealthModel;
use fieldtest_mqtt::Broker;
use fieldtest_sim::fleet::{Board, Fault, Firmware, Wire};
use fieldtest_status::{Checks, Dialect, Feed, Report, Schema, Table, Verdict};

use crate::support::csv;

async fn gate(fleet: &Table, mut feed: Feed) -> anyhow::Result<Report> {
    let health = HealthModel::params(fleet.metrics()).groups(fleet.device_ids()).fit(fleet.values())?;
    let window = feed.window("16716748", 60, Duration::from_secs(180)).await?;

    let like_the_fleet = health.judge(window.metrics(), window.values())?;
    Ok(like_the_fleet.and(Checks::default().judge(&window)))
}

fn esp32(id: u64) -> Board {
    Board::new(id.to_string(), Firmware { name: "lab".into(), free_heap: 222_000.0, fs_used: 0.0, loop_count: 0.0 }, id)
}

#[tokio::test]
async fn new_firmware_behaves_like_the_fleet() -> anyhow::Result<()> {
    let rows = (0..6)
        .flat_map(|id| esp32(id).run(0).take(200).map(move |s| format!("{id},{},{}", s.free_heap, s.temperature)));
    let fleet = Table::parse("fleet.csv", csv("device,freeheap,temperature", rows), &Schema::default())?;

    for (fault, verdict) in [(None, Verdict::Pass), (Some(Fault::Overheating { degrees: 35.0 }), Verdict::Fail)] {
        let (broker, board) = (Broker::start()?, esp32(16_716_748).fault(fault));
        let feed = Feed::connect(&broker.url(), Dialect::esp()).await?;
        board.publish(&broker.options(), Wire::Esp32, board.run(0).take(60), Duration::ZERO).await?;

        let report = gate(&fleet, feed).await?;
        assert_eq!(report.verdict(), verdict, "{report}");
    }
    Ok(())
}
