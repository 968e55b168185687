//! A clusterer of one's own, under the health model: `cargo run -p fieldtest-kmeans --example own_clusterer`.

use fieldtest_kmeans::health::{Clusterer, Partition};
use fieldtest_kmeans::ndarray::{Array2, ArrayView1, ArrayView2};
use fieldtest_kmeans::{HealthError, HealthModel, Label, Verdict};

/// Each row follows the first leader within a radius, in standard deviations, or else becomes a leader.
struct Leaders {
    radius: f64,
}

impl Clusterer for Leaders {
    fn sample_size(&self) -> Option<usize> {
        Some(10_000)
    }

    fn partition(&self, scaled: ArrayView2<'_, f64>, _seed: u64) -> Result<Partition, HealthError> {
        let mut leaders: Vec<ArrayView1<'_, f64>> = Vec::new();
        let mut clusters = Vec::new();
        for row in scaled.rows() {
            let near = leaders.iter().position(|leader| (leader - &row).pow2().sum().sqrt() < self.radius);
            clusters.push(near.or(Some(leaders.len())));
            leaders.extend(near.is_none().then_some(row));
        }
        Ok(clusters.into_iter().collect())
    }
}

fn main() -> Result<(), HealthError> {
    // A device that ran short of memory for the last quarter of its log.
    let heap = |row: usize| if row < 900 { 40_000.0 } else { 12_000.0 } - (row % 7) as f64 * 100.0;
    let log = Array2::from_shape_fn((1_200, 1), |(row, _)| heap(row));

    let mut model = HealthModel::params(["free_heap"]).clusterer(Leaders { radius: 1.0 }).fit(log.view())?;
    model.label(1, Label::Bad)?;
    println!("{}", model.cluster_table());

    let window = |start: usize| Array2::from_shape_fn((60, 1), |(row, _)| heap(start + row));
    model.judge(["free_heap"], window(0).view())?.assert_pass();
    assert_eq!(model.judge(["free_heap"], window(900).view())?.verdict(), Verdict::Fail);
    Ok(())
}
