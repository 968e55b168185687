use fieldtest_mbt::expr::{Scope, Value};
use proptest::prelude::*;

fn value(text: &str) -> Result<Value, String> {
    let mut scope = Scope::open();
    let code = scope.expression(text).map_err(|error| error.to_string())?;
    code.value(&scope.initial()).map_err(|error| error.to_string())
}

fn after(script: &str, variable: &str) -> Value {
    let mut scope = Scope::open();
    let code = scope.statements(script).unwrap();
    let mut state = scope.initial();
    code.run(&mut state).unwrap();
    state[scope.slot(variable).unwrap()].clone()
}

#[test]
fn expressions_mean_what_they_do_in_javascript() {
    let cases: [(&str, Value); 16] = [
        ("1 + 2 * 3 - 4 % 3", 6.into()),
        ("7 / 2", 3.5.into()),
        ("1.5e1 * 2 === 30", true.into()),
        ("2 ** 3 ** 2", 512.into()),
        ("-7 % 3", (-1).into()),
        ("1 << 2 + 1 | 0x10", 24.into()),
        ("!true || 1 < 2 && 2 <= 2;", true.into()),
        ("0 || 'spare'", "spare".into()),
        ("false && 1 / 0", false.into()),
        ("true == 1 && true !== 1", true.into()),
        ("'n' + 1 + 1", "n11".into()),
        ("\"a\\\"b\".length", 3.into()),
        ("'5' == 5 && 'a' != 5 && 'a' < 'b' && null != 0", true.into()),
        ("0 ? 1 : 0 ? 2 : 3", 3.into()),
        ("Math.max(Math.floor(2.7), Math.abs(-1))", 2.into()),
        ("1 /* one */ + .5 // and a half", 1.5.into()),
    ];
    for (text, expected) in cases {
        assert_eq!(value(text), Ok(expected), "{text}");
    }
}

#[test]
fn statements_run_in_order() {
    assert_eq!(after("a = 1; b = a++ + ++a; b *= 2", "b"), 8.into());
    assert_eq!(after("var n = 0\nfor (let i = 0; i < 5; i++) { if (i % 2) n += i; else n-- }", "n"), 1.into());
    assert_eq!(after("x = 3\nwhile (x < 100) x *= 2\n++x", "x"), 193.into());
    assert_eq!(after("name = 'abc'; n = name.length", "n"), 3.into());
}

#[test]
fn each_namespace_has_its_own_variables_and_shares_the_global_ones() {
    let mut scope = Scope::open();
    let scripts = [("a", "x = 1; global.sum = x"), ("b", "x = 2; global.sum += x")].map(|(name, script)| {
        scope.enter(name);
        scope.statements(script).unwrap()
    });
    let mut state = scope.initial();
    scripts.iter().for_each(|script| script.run(&mut state).unwrap());
    assert_eq!(scope.names().collect::<Vec<_>>(), ["a.x", "global.sum", "b.x"]);
    assert_eq!(state, [1.into(), 3.into(), 2.into()]);
    assert_eq!(scripts[1].writes().collect::<Vec<_>>(), [1, 2]);
}

#[test]
fn mistakes_name_their_cause() {
    for (text, cause) in [
        ("1 / 0", "division by zero"),
        ("x > 1", "`x` is read before it has a value"),
        ("x = 1", "this changes `x`"),
        ("1 +", "expected an expression, found the end"),
        ("'a' * 2", "arithmetic needs numbers"),
        ("9223372036854775807 + 1", "too large"),
        ("Math.random()", "no function `Math.random`"),
        ("[1]", "array literal"),
        (&"(".repeat(100_000), "levels deep"),
        (&"1+".repeat(100_000), "levels deep"),
    ] {
        let error = value(text).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
    let error = Scope::new().statements("\n\nlevel = 1").unwrap_err();
    assert_eq!((error.line(), error.to_string().as_str()), (3, "`level` is not declared"));
    let endless = Scope::new().statements("while (true) {}").unwrap();
    assert!(endless.run(&mut []).unwrap_err().to_string().contains("does not end"));
}

#[test]
fn the_deepest_code_that_is_accepted_fits_the_stack() {
    assert_eq!(value(&format!("{}1{}", "(".repeat(140), ")".repeat(140))), Ok(1.into()));
    assert_eq!(after(&format!("x = 1; y = {}x", "- ".repeat(140)), "y"), 1.into());
    assert_eq!(value(&["1"; 5000].join(" && ")), Ok(1.into()));
}

/// A fully bracketed expression over `x`, and its value as Rust computes it when `x` is 3.
fn arithmetic() -> impl Strategy<Value = (String, i64)> {
    let leaf = prop_oneof![(0..9_i64).prop_map(|n| (n.to_string(), n)), Just(("x".to_owned(), 3))];
    leaf.prop_recursive(4, 16, 2, |inner| {
        (inner.clone(), inner, 0..5).prop_map(|((left, a), (right, b), operator)| match operator {
            0 => (format!("({left} + {right})"), a + b),
            1 => (format!("({left} - {right})"), a - b),
            2 => (format!("({left} * {right})"), a * b),
            3 => (format!("({left} ^ {right})"), a ^ b),
            _ => (format!("({left} < {right} ? {left} : -{right})"), if a < b { a } else { -b }),
        })
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn arithmetic_agrees_with_rust((text, expected) in arithmetic()) {
        prop_assert_eq!(after(&format!("x = 3; y = {text}"), "y"), Value::Integer(expected));
    }
}
