//! Edits change what they name, and nothing else of the text.

use std::str::FromStr;

use fieldtest_interop::definition::Definition;
use fieldtest_interop::edit::{Edit, Outline, apply};
use proptest::prelude::*;
use serde_json::{Value, json};

const WRITTEN: &str = r#"# A header.
start = "idle"   # at rest
pass = "done"

[components]
# The caller.
app   = { calls = ["store"] }
store = { url = "http://127.0.0.1:1" }  # staging

# ---- the exchange ----

# It asks.
[[transitions]]
from = "idle"
to = "asked"
when = [  # all of these
    'receiver == "store"',  # not the cache
    # Any item.
    'path contains "store"'  # for now
]

# It is answered.
[[transitions]]
to = "done"
from = "asked"

[transitions.send]
to = "store"

[[never]]
when = 'sender in ["app", "store"]'
in = "asked"
"#;

fn edited(text: &str, edit: Value) -> String {
    apply(text, &[serde_json::from_value(edit).unwrap()]).unwrap()
}

fn with_rules(rules: Value) -> String {
    edited(WRITTEN, json!({ "do": "set", "path": ["transitions", "0", "when"], "value": rules }))
}

#[test]
fn renaming_follows_a_name_everywhere_and_touches_nothing_else() {
    let renamed = edited(WRITTEN, json!({ "do": "rename-state", "name": "asked", "to": "waiting" }));
    assert_eq!(renamed, WRITTEN.replace("\"asked\"", "\"waiting\""));
    let renamed = edited(WRITTEN, json!({ "do": "rename-component", "name": "store", "to": "cache" }));
    assert_eq!(renamed, WRITTEN.replace("store", "cache").replace("contains \"cache\"", "contains \"store\""));
    let taken = apply(WRITTEN, &[Edit::RenameState { name: "idle".into(), to: "done".into() }]);
    assert_eq!(taken.unwrap_err().to_string(), "there is a state called `done` already");
}

#[test]
fn a_comment_stays_with_its_rule() {
    let (first, second) = (r#"receiver == "store""#, r#"path contains "store""#);
    assert_eq!(with_rules(json!([first, second])), WRITTEN);
    let closed = WRITTEN.replace("'  # for now", "',  # for now");
    assert_eq!(with_rules(json!([first, second, "size > 0"])), closed.replace("now\n", "now\n    \"size > 0\",\n"));
    assert_eq!(with_rules(json!([second])), closed.replace(&format!("    '{first}',  # not the cache\n"), ""));
    assert_eq!(with_rules(json!(["size > 0", second])), closed.replace(&format!("'{first}'"), "\"size > 0\""));
}

#[test]
fn a_transition_takes_its_own_comments_with_it() {
    let removed = edited(WRITTEN, json!({ "do": "remove-transition", "index": 0 }));
    assert!(
        removed.contains("# ---- the exchange ----\n\n# It is answered.") && !removed.contains("It asks"),
        "{removed}"
    );
    let moved = edited(WRITTEN, json!({ "do": "move-transition", "index": 1, "to": 0 }));
    assert!(moved.find("# It is answered") < moved.find("[transitions.send]"), "{moved}");
    assert!(moved.find("[transitions.send]") < moved.find("# It asks"), "{moved}");
}

#[test]
fn removing_a_state_does_not_widen_a_ban() {
    let left = Definition::from_str(&edited(WRITTEN, json!({ "do": "remove-state", "name": "asked" }))).unwrap();
    assert!(left.transitions.is_empty() && left.never.is_empty());
}

#[test]
fn a_problem_is_traced_to_its_part() {
    let text = with_rules(json!(["size > 0", "statu == 1"]));
    let Err(fieldtest_interop::Error::Invalid(problems)) = text.parse::<fieldtest_interop::Model>() else { panic!() };
    assert_eq!(Outline::new(&text).unwrap().part_at(&problems[0].location), Some("transitions/0/when/1"));
}

/// An edit, and the same change made to the plain definition.
fn twin(kind: u8, number: usize, word: &str, plain: &mut Definition) -> Value {
    let (count, components) = (plain.transitions.len(), plain.components.len());
    let index = number % count.max(1);
    match kind {
        0 if count > 0 => {
            plain.transitions.remove(index);
            json!({ "do": "remove-transition", "index": index })
        }
        1 if count > 0 => {
            plain.transitions[..=index].rotate_right(1);
            json!({ "do": "move-transition", "index": index, "to": 0 })
        }
        2 if count > 0 => {
            let rules = &mut plain.transitions[index].when;
            rules.insert(number % (rules.len() + 1), word.to_owned());
            json!({ "do": "set", "path": ["transitions", index.to_string(), "when"], "value": rules })
        }
        3 => {
            plain.components.entry(word.to_owned()).or_default().url = Some(word.to_owned());
            json!({ "do": "set", "path": ["components", word, "url"], "value": word })
        }
        4 => {
            plain.components.move_index(number % components, 0);
            json!({ "do": "move-component", "name": plain.components.keys().next(), "to": 0 })
        }
        _ => {
            plain.transitions.push(fieldtest_interop::definition::Transition::new(word, "done"));
            json!({ "do": "add-transition", "from": word, "to": "done" })
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn the_text_says_what_a_plain_twin_does(
        style in 0..3_usize,
        steps in prop::collection::vec((0..6_u8, 0..20_usize, "[a-c#'\"\\\\ .\n\\]é]{1,5}"), 1..8),
    ) {
        let mut plain = Definition::from_str(WRITTEN).unwrap();
        let inline = "components.app = {}\ncomponents.store.url = 'x'\ntransitions = [\n  { from = 'a', to = 'b' }, # one\n]";
        let mut text = [WRITTEN.to_owned(), plain.to_toml().unwrap(), inline.to_owned()][style].clone();
        plain = Definition::from_str(&text).unwrap();
        for (kind, number, word) in steps {
            text = edited(&text, twin(kind, number, &word, &mut plain));
            let read = Definition::from_str(&text).unwrap_or_else(|error| panic!("{error}\n{text}"));
            prop_assert!(read == plain && read.components.keys().eq(plain.components.keys()), "{}", text);
        }
    }
}
