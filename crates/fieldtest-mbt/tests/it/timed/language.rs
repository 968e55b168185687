//! UPPAAL's language, and what is refused of it.

use fieldtest_mbt::timed::{Automaton, Edge, Network};

/// A model that takes one edge with this guard and update.
fn one_edge(declarations: &str, guard: &str, update: &str) -> fieldtest_mbt::Result<Network> {
    let process =
        format!("process P() {{ state a, b; init a;\ntrans a -> b {{ guard {guard};\nassign {update}; }}; }}");
    Network::from_uppaal("m.xta", &format!("{declarations}\n{process} system P;"))
}

fn holds(network: &Network, query: &str) -> bool {
    network.check(query).unwrap().holds
}

#[test]
fn functions_arrays_and_references_compute_as_in_c() {
    let declarations = "
        typedef int[1,3] id_t;
        typedef int row_t[id_t];
        const row_t squares = { 1, 4, 9 };
        int grid[2][2] = { { 1, 2 }, { 3, 4 } };
        row_t copy;
        int total, other = squares[2] - 7 / 2;
        bool flag;
        void swap(int &a, int &b) { int kept = a; a = b; b = kept; }
        int sum_of(const row_t &row) { int s; for (i : id_t) s += row[i]; return s; }
        int first_over(int limit) { int i; for (i = 1; i <= 3; i++) { if (squares[i] > limit) return i; } return -1; }
        int halved(int n) { do { n >>= 1; } while (n > 5); return n; }";
    let update =
        "swap(grid[0][1], grid[1][0]), copy = squares, copy[1]++, total = sum_of(copy) + sum_of(squares), flag = 7";
    let network = one_edge(declarations, "copy != squares && exists (i : id_t) squares[i] == 4", update).unwrap();
    let outcome = "grid[0][1] == 3 && grid[1][0] == 2 && total == 29 && other == 1 && flag == 1";
    assert!(holds(&network, &format!("E<> P.b && {outcome}")));
    assert!(holds(
        &network,
        "A[] first_over(3) == 2 and first_over(9) == -1 and halved(40) == 5 and (3 <? 2 >? 1) == 2"
    ));
}

#[test]
fn clocks_may_be_arrays_set_in_functions_and_bounded_by_variables() {
    let model = "clock c[2]; int[0,9] limit = 3; bool armed = true;
        void set(clock &x, int to) { x = to; }
        process P() {
            state a { armed imply c[0] <= limit }, b { forall (i : int[0,1]) c[i] < 8 }; init a;
            trans a -> b { guard 2 <= c[0]; assign set(c[1], 5), limit++; };
        } system P;";
    let network = Network::from_uppaal("m", model).unwrap();
    for (query, expected) in [
        ("E<> P.a && c[0] > 3", false),
        ("E<> P.b && c[0] == 2 && c[1] == 5", true),
        ("E<> P.b && (c[0] >= 6 || c[1] < 5)", false),
        ("A[] P.a imply not deadlock", true),
        ("A[] not deadlock", false),
    ] {
        assert_eq!(holds(&network, query), expected, "{query}");
    }
    assert_eq!(network.check("E<> deadlock").unwrap().witness.unwrap(), ["P.a -> b"]);
    network.check("E<> deadlock").unwrap().assert_pass();
    let refuted = network.check("A[] not deadlock").unwrap().report();
    assert!(refuted.verdict() == fieldtest_mbt::Verdict::Fail && refuted.to_string().contains("P.a -> b"), "{refuted}");
}

#[test]
fn a_deadlock_may_be_only_part_of_a_zone() {
    let model = "process P() { clock x; state a; init a; trans a -> a { guard x <= 4; assign x = 0; }; } system P;";
    let network = Network::from_uppaal("m", model).unwrap();
    assert!(holds(&network, "E<> deadlock && P.x < 5"));
    assert!(!holds(&network, "E<> deadlock && P.x <= 4"));
}

#[test]
fn files_from_before_version_4_and_partial_instances_are_read() {
    let old = "const k 2; int n := 0; chan go;
        process T(chan c; const id, step) { clock x; state s { x <= k }, t, u; commit t; init s;
            trans s -> t { guard x >= 1, n < id; assign n := n + step; }, -> u { sync c?; }, t -> s { assign x := 0; }; }
        A := T(go, 3, 2); system A;";
    let found = Network::from_uppaal("old.ta", old).unwrap().explore().unwrap();
    assert_eq!((found.states, found.unreachable, found.dead_edges), (5, vec!["A.u".into()], vec!["A.s -> u".into()]));

    let partial =
        "int sum_; process T(const int a, int b) { state s, t; init s; trans s -> t { assign sum_ += a * b++; }; }
        U(const int[1,2] i) = T(10, i); system U;";
    let network = Network::from_uppaal("m", partial).unwrap();
    assert_eq!(network.processes().collect::<Vec<_>>(), ["U(1)", "U(2)"]);
    assert!(holds(&network, "E<> sum_ == 30 && U(2).b == 3"));
}

/// Whether `guard` holds at the start.
fn is_true(declarations: &str, guard: &str) -> bool {
    holds(&one_edge(declarations, guard, "0").unwrap(), "E<> P.b")
}

#[test]
fn an_else_may_follow_a_do_loop() {
    let function = "int f(int n) { if (n < 3) do { n++; } while (n < 3); else n = 9; return n; }";
    assert!(is_true(function, "f(0) == 3 && f(5) == 9"));
}

#[test]
fn xor_compares_truths() {
    assert!(is_true("int n = 2;", "n == 2 xor n == 3"));
    assert!(!is_true("int n = 2;", "n xor 1"));
    assert!(!is_true("int n;", "n xor false"));
}

#[test]
fn the_limits_of_the_integer_types_are_declared_unless_the_model_has_its_own() {
    assert!(is_true("int[INT8_MIN,UINT16_MAX] n = UINT16_MAX;", "n == 65535 && INT32_MAX == 2147483647"));
    assert!(is_true("const int INT8_MAX = 5;", "INT8_MAX == 5"));
}

#[test]
fn an_old_constant_may_be_any_expression() {
    let old = "const N 2, M N + 1; const K (N * M); const L K; const D -1; const T[2] { 4, 5 };";
    assert!(is_true(old, "M == 3 && L == 6 && D == -1 && T[1] == 5"));
    let typed = "typedef int[0,3] t; typedef const t c; const t a = 1, b[2] = { 2, 3 }; const t f() { return a; }";
    assert!(is_true(typed, "f() + b[1] == 4"));
}

#[test]
fn a_backslash_continues_a_line() {
    assert!(is_true("int n = 1 + \\\r\n 2;", "n > 2 \\\n && n < 4"));
}

#[test]
fn what_is_not_supported_is_refused_by_name_and_line() {
    for (declarations, guard, expected) in [
        ("struct { int a; } s;", "true", "m.xta:1: `struct` is not supported"),
        ("typedef scalar[3] s;", "true", "m.xta:1: `scalar` is not supported"),
        ("meta int m;", "true", "`meta` is not supported"),
        ("const double d = 1.5;", "true", "`double` is not supported"),
        ("chan a, b; chan priority a < b;", "true", "`chan priority` is not supported"),
        ("clock x, y;", "x - y < 3", "m.xta:3: a clock difference"),
        ("clock x, y;", "x < y", "a clock difference"),
        ("clock x;", "x' == 0", "a clock rate"),
        ("clock x;", "x < 1 || x > 2", "a choice (`||`, `!=`) between bounds on clocks"),
        ("clock x;", "x < 1.5", "a decimal number"),
        ("int n;", "n = 1", "this changes `n`"),
        ("int n;", "m == 1", "m.xta:3: `m` is not declared"),
        ("int f(int n) { return f(n); }", "true", "none may call itself"),
        ("int[1,3] n;", "true", "0 is out of range for `n`"),
        ("int big[1000][1000];", "true", "more than 65536 elements"),
    ] {
        let error = one_edge(declarations, guard, "0").unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn xml_errors_name_their_line() {
    let model = |inside: &str| {
        let template =
            format!("<template><name>P</name>\n<location id='a'>{inside}</location><init ref='a'/></template>");
        Network::from_uppaal(
            "m.xml",
            &format!("<nta><declaration>clock x;</declaration>\n{template}<system>system P;</system></nta>"),
        )
    };
    assert_eq!(
        model("<label kind='comments'>fine</label><label kind='invariant'/>").unwrap().explore().unwrap().states,
        1
    );
    for (inside, expected) in [
        ("<label kind='exponentialrate'>2</label>", "m.xml:3: `exponentialrate` is not supported"),
        ("<label kind='invariant'>x &lt; 1 &amp;&amp;\ny</label>", "m.xml:4: `y` is not declared"),
        ("<label kind='invariant'>x &gt; 1</label>", "m.xml:3: a lower bound"),
        ("<urgent>", "m.xml:3: the file is not well-formed XML"),
    ] {
        let error = model(inside).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn code_that_goes_wrong_is_an_error_with_its_line_and_edge() {
    for (declarations, update, expected) in [
        (
            "int a[3], i = 3;",
            "a[i] = 1",
            "m.xta:4: index 3 is out of range for `a`, which has 0 to 2, on the edge P.a -> b",
        ),
        ("int[0,1] n = 1;", "n++", "2 is out of range for `n`"),
        ("int n;", "n = 1 / n", "division by zero"),
        ("void spin() { while (true) { } }", "spin()", "m.xta:1: this loop or function does not end"),
        ("int f() { }", "f()", "`f` ended without `return`"),
        ("clock x;", "x = -1", "cannot be set to -1"),
    ] {
        let error = one_edge(declarations, "true", update).unwrap().explore().unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_mistake_in_the_builder_names_the_rust_line() {
    let lamp =
        |edge| Network::builder().automaton(Automaton::new("Lamp").location("off").urgent("on").edge(edge)).build();
    assert_eq!(
        lamp(Edge::new("off", "on").select("i : int[0,1]").guard("i > 0")).unwrap().explore().unwrap().states,
        2
    );
    let (error, line) = (lamp(Edge::new("of", "on")).unwrap_err().to_string(), line!());
    assert!(
        error.ends_with(&format!("language.rs:{line}: `Lamp` has no location `of`; the closest is `off`")),
        "{error}"
    );
}
