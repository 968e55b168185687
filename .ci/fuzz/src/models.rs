//! The parsers of fieldtest-mbt.

use std::sync::LazyLock;

use fieldtest_mbt::expr::{Scope, Value};
use fieldtest_mbt::graphwalker::GraphWalker;
use fieldtest_mbt::inject::Inputs;
use fieldtest_mbt::online::SavedRun;
use fieldtest_mbt::timed::{Interface, Network, Specification};
use fieldtest_mbt::{Action, AnyModel, Event, Format, Loader, Reactive, line};

const LOOP: &str = r#"{"models": [{"name": "loop", "startElementId": "v", "vertices": [{"id": "v", "name": "v"}],
    "edges": [{"id": "e", "name": "e", "sourceVertexId": "v", "targetVertexId": "v", "requirements": ["r"]}]}]}"#;

static GMAC: LazyLock<Specification> = LazyLock::new(|| {
    let network = Network::from_uppaal("gmac", include_str!("../../../examples/gmac-node/models/gmac.xta")).unwrap();
    let interface = Interface::from_trn("gmac", include_str!("../../../examples/gmac-node/models/gmac.trn")).unwrap();
    Specification::new(&network, &interface).unwrap()
});
static LOCK: LazyLock<AnyModel> =
    LazyLock::new(|| open(include_str!("../../../examples/model-check/models/lock.dot"), Format::Dot).unwrap());
static GRAPH: LazyLock<GraphWalker> = LazyLock::new(|| GraphWalker::from_json(LOOP).unwrap());

fn open(text: &str, format: Format) -> Option<AnyModel> {
    Loader::new().parse(text, format).ok()
}

pub(crate) fn dot(text: &str) {
    let written = match open(text, Format::Dot) {
        Some(AnyModel::Mealy(machine)) => machine.to_dot(),
        Some(AnyModel::Lts(lts)) => lts.to_dot(),
        _ => return,
    };
    assert!(open(&written, Format::Dot).is_some(), "what was written does not open:\n{written}");
}

/// The formats that hold one item a line or a word.
pub(crate) fn lines(text: &str) {
    let _ = open(text, Format::Aut).map(|model| model.info());
    let _ = (Event::parse_trace(text), SavedRun::from_json(text), Action::new(text).data::<f64>());
    let _ = LOCK.monitor(text);
    let _ = (Interface::from_trn("input", text), GMAC.parse_trace(text));
    let _ = Inputs::new().channel("whole", 0..=1023).decimal("fraction", -1.0..=1.0, 2).parse(text);
    let mut echo = Reactive::new(|| (), |_, input: &Action| Some(input.clone()));
    let _ = line::serve(&mut echo, text.as_bytes(), std::io::sink());
}

/// Guards, updates and GraphWalker's generators.
pub(crate) fn expressions(text: &str) {
    let mut scope = Scope::open();
    let _ = (scope.declare("x", 3), scope.declare("y", 0.5), scope.declare("b", true));
    let (guard, update) = (scope.expression(text), scope.statements(text));
    let mut state: Vec<Value> = scope.initial();
    let _ = guard.map(|guard| guard.holds(&state));
    let _ = update.map(|update| update.run(&mut state));
    let _ = GRAPH.walk_with(text);
}

pub(crate) fn uppaal(text: &str) {
    let _ = open(text, Format::Uppaal).map(|model| model.figures());
}

pub(crate) fn nets(text: &str) {
    let _ = [Format::Pnml, Format::GraphWalker, Format::Requirements].map(|format| open(text, format));
}
