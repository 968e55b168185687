//! Stepping through models by hand, and along recorded runs.

use std::time::Duration;

use fieldtest_mbt::stepping::Stop;
use fieldtest_mbt::timed::Interface;
use fieldtest_mbt::{AnyModel, Format, Loader, TestOptions, Verdict};

const DRINKS: &str = r#"des (0, 4, 3)
(0, "?coin", 1)
(1, "!tea", 0)
(0, "?kick", 2)
(2, "!alarm", 0)"#;

const NET: &str = r#"<pnml><net id="n" type="http://www.pnml.org/version-2009/grammar/ptnet"><page id="g">
  <place id="free"><initialMarking><text>2</text></initialMarking></place><place id="busy"/>
  <transition id="take"/><arc id="a" source="free" target="take"/><arc id="b" source="take" target="busy"/>
</page></net></pnml>"#;

const KETTLE: &str = "chan press, ding; process Kettle() { clock x; state off, on { x <= 10 }; init off;
    trans off -> on { sync press?; assign x = 0; }, on -> off { guard x >= 5; sync ding!; }; } system Kettle;";

fn kettle() -> AnyModel {
    let interface = Interface::new(Duration::from_secs(1)).input("press").output("ding");
    Loader::new().interface(interface).parse(KETTLE, Format::Uppaal).unwrap()
}

fn lit(model: &AnyModel, stop: &Stop) -> Vec<String> {
    let label = |&(figure, node): &(usize, usize)| model.figures()[figure].nodes[node].label.clone();
    stop.nodes.iter().map(label).collect()
}

#[test]
fn each_choice_moves_the_lit_node_along_the_marked_edge() {
    let model = Loader::new().parse(DRINKS, Format::Aut).unwrap();
    let kick = model.step_through(&[]).unwrap()[0].moves.iter().position(|one| one.label == "?kick").unwrap();
    let stops = model.step_through(&[kick, 0]).unwrap();
    assert_eq!(stops.iter().map(|stop| lit(&model, stop)).collect::<Vec<_>>(), [["0"], ["2"], ["0"]]);
    let (_, edge) = stops[2].taken.edges.first().unwrap();
    assert_eq!(model.figures()[0].edges[*edge].label, "!alarm");
    assert!(model.step_through(&[2]).unwrap_err().to_string().contains("no move 2"));
}

#[test]
fn a_net_lights_the_places_that_hold_tokens() {
    let model = Loader::new().parse(NET, Format::Pnml).unwrap();
    let stops = model.step_through(&[0, 0, 0]).unwrap();
    assert_eq!(lit(&model, &stops[0]), ["free"]);
    assert_eq!(lit(&model, &stops[1]), ["free", "busy"]);
    assert_eq!(lit(&model, &stops[3]), ["busy"]);
    assert_eq!((stops[1].taken.nodes.len(), stops[1].taken.edges.len()), (1, 2));
}

#[test]
fn a_timed_step_says_when_it_may_be_taken() {
    let stops = kettle().step_through(&[0, 0]).unwrap();
    assert!(stops[1].state.contains(&"0 <= Kettle.x <= 10".to_owned()), "{:?}", stops[1].state);
    assert_eq!(stops[1].moves[0].note, "Kettle.on -> off; time >= 5");
    assert_eq!(stops[2].state[0], "Kettle in off");
}

#[test]
fn a_late_output_leaves_the_timed_model_where_it_waited() {
    let retraced = kettle().retrace("1:press 12:ding").unwrap();
    let last = retraced.stops.last().unwrap();
    assert_eq!((retraced.run.verdict(), last.label.as_str()), (Verdict::Fail, "!ding at 12"));
    assert_eq!((last.state[0].as_str(), last.moves[0].note.as_str()), ("Kettle in on", "from 6 to 11"));
    assert_eq!(Vec::from_iter(retraced.covered.edges), [(0, 0)]);
}

#[test]
fn a_saved_run_keeps_the_coverage_that_shrinking_left_out() {
    let model = Loader::new().parse(DRINKS, Format::Aut).unwrap();
    let mute = Loader::new().parse(&DRINKS.replace("!alarm", "!tea"), Format::Aut).unwrap();
    let runs = (0..20).map(|seed| model.test_model(&mute, &TestOptions { seed, ..TestOptions::default() }).unwrap());
    let longest = runs.max_by_key(|run| run.steps).unwrap();

    let retraced = model.retrace(&longest.saved().to_json()).unwrap();
    assert_eq!(retraced.stops.iter().map(|stop| &*stop.label).collect::<Vec<_>>(), ["", "?kick", "!tea"]);
    assert_eq!(lit(&model, &retraced.stops[2]), ["2"]);
    assert_eq!(Vec::from_iter(retraced.covered.edges), [(0, 0), (0, 1), (0, 2)]);
}
