//! Training, classifying and judging on the 595,554 readings of the simulated smart home.

use std::hint::black_box;

use fieldtest_benches::{median_time, print_table};
use fieldtest_kmeans::{HealthModel, Window};
use fieldtest_sim::fleet::{Fleet, METRICS};
use fieldtest_status::Schema;
use fieldtest_status::ndarray::{Array2, Axis};

pub(crate) fn run() -> anyhow::Result<()> {
    let fleet = Fleet::smart_home(1);
    let (values, metrics) = (Array2::from(fleet.rows().to_vec()), METRICS.map(|name| Schema::default().metric(name)));
    let params = HealthModel::params(&metrics)
        .groups(fleet.sources().map(|profile| &profile.device))
        .firmwares(fleet.sources().map(|profile| &profile.firmware));
    let millions = |time: std::time::Duration| format!("{:.0}", values.nrows() as f64 / time.as_secs_f64() / 1e6);

    let mut table = Vec::new();
    for (name, params) in [("chosen", params.clone()), ("8", params.clone().k(8)), ("32", params.k(32))] {
        let (training, model) = median_time(1, || params.fit(values.view()));
        let model = model?;
        let (bulk, clusters) = median_time(21, || model.classify_all(&metrics, values.view()));
        clusters?;
        let one_by_one = || fleet.rows().iter().for_each(|row| _ = black_box(model.classify(row)));
        let allocations = allocation_counter::measure(one_by_one).count_total;
        let window = Window::new(&metrics, values.slice_axis(Axis(0), (..60).into()));
        let (judging, report) = median_time(101, || model.judge_window(&window));
        drop(report?);
        table.push(vec![
            format!("{name} ({})", model.clusters().len()),
            format!("{training:.2?}"),
            millions(bulk),
            millions(median_time(3, one_by_one).0),
            allocations.to_string(),
            format!("{judging:.0?}"),
        ]);
    }
    println!("Speed on 595,554 x 4\n");
    print_table(
        &["k", "Training", "In bulk, million/s", "One by one, million/s", "Their allocations", "Judging 60 readings"],
        &table,
    );
    Ok(())
}
