use fieldtest_benches::survey::Case;

pub(crate) fn cases() -> Vec<Case> {
    Vec::new()
}
