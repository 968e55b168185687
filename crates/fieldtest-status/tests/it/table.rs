use fieldtest_status::ndarray::Array2;
use fieldtest_status::{Better, Schema, Spread, Table};

fn fleet(schema: &Schema) -> Table {
    let text = "device,fw,freeheap,x,same\na,1,10,1,0.1\nb,2,20,,0.1\na,3,30,5,0.1\nb,,40,2,0.1\n";
    Table::parse("fleet", text, schema).unwrap()
}

#[test]
fn a_summary_and_a_correlation_skip_missing_values() {
    let table = fleet(&Schema::default());
    let [a, b] = &table.summary()[..] else { panic!("two devices") };
    assert_eq!((a.firmware.as_str(), b.firmware.as_str(), b.readings), ("3", "2", 2));
    assert_eq!(a.metrics[0], Spread { count: 2, min: 10.0, mean: 20.0, max: 30.0 });
    assert_eq!(b.metrics[1], Spread { count: 1, min: 2.0, mean: 2.0, max: 2.0 });
    let r = table.correlation();
    assert!((r[[0, 1]] - 0.419_313_934_688_767_3).abs() < 1e-12 && r[[1, 1]] == 1.0 && r[[0, 2]].is_nan(), "{r}");
}

#[test]
fn a_long_tables_correlation_agrees_with_the_definition() {
    let cell = |(row, column): (usize, usize)| match column {
        1 if (700..710).contains(&row) => f64::NAN,
        _ => 1e9 + ((row * 7) % 101 + (row * (column + 3)) % 53) as f64,
    };
    let values = Array2::from_shape_fn((9_000, 2), cell);
    let both: Vec<_> = values.rows().into_iter().filter(|row| !row[1].is_nan()).collect();
    let mean = [0, 1].map(|column| both.iter().map(|row| row[column]).sum::<f64>() / both.len() as f64);
    let moment = |a: usize, b: usize| both.iter().map(|row| (row[a] - mean[a]) * (row[b] - mean[b])).sum::<f64>();
    let r = Table::new(vec!["a".into(), "b".into()], values.clone()).unwrap().correlation();
    assert!((r[[0, 1]] - moment(0, 1) / (moment(0, 0) * moment(1, 1)).sqrt()).abs() < 1e-9, "{r}");
}

#[test]
fn metrics_are_selected_by_any_spelling() {
    let table = fleet(&Schema::default());
    let chosen = table.select_metrics(&["X", "Heap Free"]).unwrap();
    assert_eq!(chosen.by_device()[0].1.values().as_slice().unwrap(), [1.0, 10.0, 5.0, 30.0]);
    assert!(table.select_metrics(&["free_haep"]).unwrap_err().to_string().contains("the closest is `free_heap`"));
}

#[test]
fn a_users_schema_adds_to_the_default() {
    let toml = "columns.text = ['same']\n[metrics.freeheap]\nmin = 9\n[metrics.lag]\nunit = 'ms'\nmissing = [5000]\naliases = ['x (s)']";
    let schema = Schema::from_toml(toml).unwrap();
    assert_eq!((schema.limits("free_heap").min, schema.metric("free_heap").better), (Some(9.0), Some(Better::Higher)));
    let table = fleet(&schema);
    assert_eq!((table.metrics().len(), table.column("lag").unwrap()[0], table.incomplete_rows()), (2, 1000.0, 2));
    assert!(Schema::from_toml("[metrics.lag]\n\nbeter = 'lower'").unwrap_err().to_string().starts_with("line 3"));
}

#[test]
#[ignore = "needs the corpus"]
fn the_papers_summary_and_correlations_are_reproduced() {
    let table = Table::read_csv(crate::corpus("esp32-paper.csv")).unwrap();
    let board = &table.summary()[0];
    let heap = board.metrics[0];
    assert_eq!((board.device.as_str(), board.readings, heap.min, heap.max), ("5861220", 1069, 215_592.0, 222_332.0));
    assert!((heap.mean - 220_818.57).abs() < 0.005);
    let r = table.correlation();
    assert!((r[[0, 2]] + 0.218).abs() < 5e-4 && (r[[1, 2]] + 0.907).abs() < 5e-4);
}
