//! The automatic layout of a model, which need not be complete or right.

use fieldtest_interop::edit::Outline;
use fieldtest_report::layered::{self, Body, Link, text_width};
use indexmap::IndexSet;
use serde::Serialize;
use serde_json::{Value, json};

use crate::labels::{self, Line};

const STATE_HEIGHT: f64 = 32.0;
const WIDEST_NAME: usize = 32;
/// These three agree with how the page draws labels and loops.
const LINE_HEIGHT: f64 = 15.0;
const LOOP_REACH: f64 = 34.0;
const LOOP_SPACING: f64 = 6.0;
/// The room for the mark on the start state.
const ENTRY: f64 = 26.0;
/// In a model with more transitions than this, long arrows into one state share a line.
const FEW: usize = 60;

#[derive(Serialize)]
pub(crate) struct Arrow {
    from: usize,
    to: usize,
    /// None for an included model.
    transition: Option<usize>,
    lines: Vec<Line>,
    size: (f64, f64),
    /// None for a loop, which the page draws.
    route: Option<Value>,
}

pub(crate) fn lay_out(outline: &Outline, loose: &[String]) -> (Vec<Value>, Vec<Arrow>) {
    let (definition, names) = (&outline.definition, IndexSet::<&String>::from_iter(outline.states.iter().chain(loose)));
    let arrow = |from: &String, to: &String, transition, lines: Vec<Line>| {
        let width = lines.iter().map(|line| text_width(&line.text)).fold(0.0, f64::max).ceil() + 10.0;
        let size = (width, lines.len() as f64 * LINE_HEIGHT + 7.0);
        Some(Arrow {
            from: names.get_index_of(from)?,
            to: names.get_index_of(to)?,
            transition,
            lines,
            size,
            route: None,
        })
    };
    let own = definition.transitions.iter().enumerate().map(|(i, t)| arrow(&t.from, &t.to, Some(i), labels::of(t)));
    let included = definition.include.iter().map(|include| {
        arrow(&include.name, &include.then, None, vec![Line::new("note", &format!("as in {}", include.file), [])])
    });
    let mut arrows: Vec<Arrow> = own.chain(included).flatten().collect();

    let texts: Vec<String> = names.iter().map(|name| labels::elide(name, WIDEST_NAME)).collect();
    let body = |(name, text): (&&String, &String)| {
        let (root, width) = (**name == definition.start, (text_width(text) / 2.0).ceil().max(14.0) * 2.0 + 32.0);
        Body { width, height: STATE_HEIGHT, aside: (0.0, 0.0), lead: if root { ENTRY } else { 0.0 }, root }
    };
    let mut bodies: Vec<Body> = names.iter().zip(&texts).map(body).collect();
    for Arrow { from, size: (width, height), .. } in arrows.iter().filter(|arrow| arrow.from == arrow.to) {
        // The first loop's label is level with its state and the rest hang below, so as much is kept free above.
        let (across, down) = bodies[*from].aside;
        let down = if down == 0.0 { *height } else { down + 2.0 * (height + LOOP_SPACING) };
        bodies[*from].aside = (across.max(LOOP_REACH + width), down);
    }
    let is_small = arrows.len() <= FEW;
    let link = |(index, arrow): (usize, &Arrow)| {
        let kind = if is_small { index as u8 } else { 0 };
        (arrow.from != arrow.to).then_some(Link { from: arrow.from, to: arrow.to, label: arrow.size, kind })
    };
    let layout = layered::lay_out(&bodies, &arrows.iter().enumerate().filter_map(link).collect::<Vec<_>>());
    for (arrow, route) in arrows.iter_mut().filter(|arrow| arrow.from != arrow.to).zip(&layout.routes) {
        let tip = route.tip.map(|(x, y, down)| (x, y, 90.0 * down));
        arrow.route = Some(json!({ "path": route.path, "tip": tip, "label": route.label }));
    }
    let state = |(index, (x, y)): (usize, &(f64, f64))| {
        let Body { width, height, .. } = bodies[index];
        json!({ "name": names[index], "text": texts[index], "x": x.round(), "y": y.round(), "width": width, "height": height })
    };
    (layout.centres.iter().enumerate().map(state).collect(), arrows)
}
