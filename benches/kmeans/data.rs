//! The data sets, each scaled to unit variance.

use std::f64::consts::TAU;
use std::path::Path;

use anyhow::Result;
use fieldtest_kmeans::ndarray::{Array2, Axis};
use fieldtest_sim::fleet::Fleet;
use linfa_rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256Plus;

pub(crate) const FLEET_ROWS: usize = 595_554;
const SKAB_SENSORS: usize = 8;

/// So many homes of 22 simulated devices, one after another. Their whole-number values repeat.
pub(crate) fn fleet(homes: u64) -> Array2<f64> {
    z_scored(Array2::from(Vec::from_iter((1..=homes).flat_map(|seed| Fleet::smart_home(seed).rows().to_vec()))))
}

/// Twelve overlapping bells in random order, with no repeated row.
pub(crate) fn gaussians(rows: usize, columns: usize) -> Array2<f64> {
    let mut rng = Xoshiro256Plus::seed_from_u64(1);
    let normal =
        |rng: &mut Xoshiro256Plus| (-2.0 * (1.0 - rng.r#gen::<f64>()).ln()).sqrt() * (TAU * rng.r#gen::<f64>()).cos();
    // Nearer centres in more columns keep the overlap about the same.
    let centres = Array2::from_shape_simple_fn((12, columns), || 3.0 / (columns as f64).sqrt() * normal(&mut rng));
    let mut values = Array2::zeros((rows, columns));
    for mut row in values.outer_iter_mut() {
        let centre = centres.row(rng.gen_range(0..12));
        row.zip_mut_with(&centre, |value, centre| *value = centre + normal(&mut rng));
    }
    z_scored(values)
}

/// The eight sensors of every SKAB file, end to end.
pub(crate) fn skab(corpus: &Path) -> Result<Array2<f64>> {
    let mut files = Vec::new();
    for folder in corpus.join("status/skab").read_dir()? {
        files.extend(
            folder?.path().read_dir()?.map(|file| file.map(|file| file.path())).collect::<Result<Vec<_>, _>>()?,
        );
    }
    files.sort();
    let mut values = Vec::new();
    for file in files {
        for record in csv::ReaderBuilder::new().delimiter(b';').from_path(file)?.records() {
            for field in record?.iter().skip(1).take(SKAB_SENSORS) {
                values.push(field.parse()?);
            }
        }
    }
    Ok(z_scored(Array2::from_shape_vec((values.len() / SKAB_SENSORS, SKAB_SENSORS), values)?))
}

fn z_scored(mut rows: Array2<f64>) -> Array2<f64> {
    for mut column in rows.axis_iter_mut(Axis(1)) {
        let (mean, deviation) = (column.sum() / column.len() as f64, column.std(0.0));
        column.mapv_inplace(|value| (value - mean) / deviation);
    }
    rows
}
