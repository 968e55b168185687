//! The edits that follow a state's or a component's name through a model.

use std::sync::LazyLock;

use fieldtest_core::Verdict;
use regex::{Captures, Regex};
use serde_json::{Value as Json, json};
use toml_edit::{DocumentMut, Item, Key};

use super::{lists, tree};

/// Where states are named, each place holding a name or a list of names.
const STATES: &[&str] = &[
    "start",
    "pass",
    "fail",
    "transitions/*/from",
    "transitions/*/to",
    "never/*/in",
    "include/*/as",
    "include/*/then",
];

/// Where components are named, alone or as `component.interface`.
const COMPONENTS: &[&str] = &["components/*/calls", "transitions/*/send/to", "transitions/*/send/from"];

const RULES: &[&str] = &["transitions/*/when", "transitions/*/any_order/*/when", "never/*/when"];

/// A rule that compares a party with whole names.
static ON_PARTY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^\s*(sender|receiver)\s*(not\s*)?(==|!=|in\b)").expect("the pattern is valid"));
static QUOTED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#""(?:[^"\\]|\\.)*"|'[^']*'"#).expect("the pattern is valid"));

/// Replaces each string at these places with what `change` gives for it, if anything.
fn replace(document: &mut DocumentMut, places: &[&str], mut change: impl FnMut(&str) -> Option<String>) {
    for pattern in places.iter().flat_map(|place| [(*place).to_owned(), format!("{place}/*")]) {
        tree::each(document.as_item_mut(), &pattern, &mut |item| {
            if let Some(changed) = item.as_str().and_then(&mut change) {
                // Any string can be written.
                _ = tree::merge(item, &changed.into());
            }
        });
    }
}

fn rename_keys(document: &mut DocumentMut, pattern: &str, change: impl Fn(&str) -> Option<String>) {
    tree::each(document.as_item_mut(), pattern, &mut |table| {
        tree::rearrange(table, |entries| {
            for (key, _) in entries {
                if let Some(name) = change(key.get()) {
                    *key = Key::new(name).with_leaf_decor(key.leaf_decor().clone());
                }
            }
        });
    });
}

/// The names in a list, or the one that stands for a list.
fn names_in(item: Option<&Item>) -> Vec<String> {
    let listed = item.and_then(Item::as_array).into_iter().flatten().filter_map(|name| name.as_str());
    item.and_then(Item::as_str).into_iter().chain(listed).map(str::to_owned).collect()
}

/// `name`, or a part of it such as `name.interface`, under the new name.
fn renamed(text: &str, name: &str, to: &str) -> Option<String> {
    text.strip_prefix(name).filter(|rest| rest.is_empty() || rest.starts_with('.')).map(|rest| format!("{to}{rest}"))
}

fn check_new(what: &str, to: &str, is_taken: bool) -> Result<(), String> {
    match () {
        () if to.trim().is_empty() => Err(format!("a {what} needs a name")),
        () if is_taken => Err(format!("there is a {what} called `{to}` already")),
        () => Ok(()),
    }
}

pub(super) fn rename_state(document: &mut DocumentMut, name: &str, to: &str) -> Result<(), String> {
    let (mut is_taken, mut is_included) = (false, false);
    replace(document, STATES, |state| {
        is_taken |= state == to && to != name;
        None
    });
    check_new("state", to, is_taken)?;
    tree::each(document.as_item_mut(), "include/*/as", &mut |own| is_included |= own.as_str() == Some(name));
    let change = |state: &str| renamed(state, name, to).filter(|_| is_included || state == name);
    replace(document, STATES, change);
    rename_keys(document, "reports", change);
    Ok(())
}

pub(super) fn remove_state(document: &mut DocumentMut, name: &str) -> Result<(), String> {
    let lists = [("transitions", &["from", "to"][..]), ("include", &["as", "then"]), ("never", &["in"])];
    for (list, keys) in lists {
        // A ban that named only this state goes too: naming none, it would hold in every state.
        let is_tied = |entry: &Item| keys.iter().any(|key| names_in(entry.get(key)) == [name]);
        let entries = (0..).map_while(|index| document.get(list)?.get(index).map(|entry| (index, is_tied(entry))));
        let tied: Vec<usize> = entries.filter(|(_, is_tied)| *is_tied).map(|(index, _)| index).collect();
        tied.into_iter().rev().try_for_each(|index| lists::remove_entry(document, list, index))?;
    }
    drop_from_lists(document, "never/*/in", |state| state == name);
    tree::each(document.as_item_mut(), "reports", &mut |reports| _ = tree::remove(reports, name));
    replace(document, &["start"], |start| (start == name).then(String::new));
    set_end(document, name, None)
}

fn drop_from_lists(document: &mut DocumentMut, pattern: &str, is_gone: impl Fn(&str) -> bool) {
    tree::each(document.as_item_mut(), pattern, &mut |list| {
        while let Some(index) = names_in(Some(list)).iter().position(|name| is_gone(name)) {
            let mut kept = names_in(Some(list));
            kept.remove(index);
            _ = tree::merge(list, &kept.into());
        }
    });
}

pub(super) fn set_end(document: &mut DocumentMut, name: &str, end: Option<Verdict>) -> Result<(), String> {
    if end == Some(Verdict::Inconclusive) {
        return Err("a state can only pass or fail".to_owned());
    }
    for (key, verdict) in [("pass", Verdict::Pass), ("fail", Verdict::Fail)] {
        let mut names = names_in(document.get(key));
        if end != Some(verdict) {
            drop_from_lists(document, key, |state| state == name);
        } else if !names.iter().any(|state| state == name) {
            names.push(name.to_owned());
            tree::set(document.as_item_mut(), &[key.to_owned()], &json!(names))?;
        }
    }
    Ok(())
}

fn place_of_component(document: &DocumentMut, name: &str) -> Result<usize, String> {
    let components = document.get("components").and_then(Item::as_table_like);
    let place = components.and_then(|components| components.iter().position(|(own, _)| own == name));
    place.ok_or_else(|| format!("no component is called `{name}`"))
}

pub(super) fn rename_component(document: &mut DocumentMut, name: &str, to: &str) -> Result<(), String> {
    place_of_component(document, name)?;
    check_new("component", to, to != name && place_of_component(document, to).is_ok())?;
    rename_keys(document, "components", |own| (own == name).then(|| to.to_owned()));
    rename_keys(document, "components/*/listen", |callee| renamed(callee, name, to));
    replace(document, COMPONENTS, |party| renamed(party, name, to));
    let spellings = [Json::from(name).to_string(), format!("'{name}'")];
    let respell = |found: &Captures<'_>| match spellings.iter().any(|spelling| *spelling == found[0]) {
        true => Json::from(to).to_string(),
        false => found[0].to_owned(),
    };
    replace(document, RULES, |rule| ON_PARTY.is_match(rule).then(|| QUOTED.replace_all(rule, respell).into_owned()));
    Ok(())
}

pub(super) fn remove_component(document: &mut DocumentMut, name: &str) -> Result<(), String> {
    place_of_component(document, name)?;
    let is_part = |callee: &str| renamed(callee, name, "").is_some();
    drop_from_lists(document, "components/*/calls", is_part);
    tree::each(document.as_item_mut(), "components/*/listen", &mut |listen| {
        tree::rearrange(listen, |entries| entries.retain(|(callee, _)| !is_part(callee.get())));
    });
    tree::each(document.as_item_mut(), "components", &mut |components| _ = tree::remove(components, name));
    Ok(())
}

pub(super) fn move_component(document: &mut DocumentMut, name: &str, to: usize) -> Result<(), String> {
    let index = place_of_component(document, name)?;
    tree::each(document.as_item_mut(), "components", &mut |components| {
        // A component on one line is always printed before those with a header, so a mixed list is made uniform.
        let has_headers = components.as_table().is_some_and(|all| all.iter().any(|(_, one)| tree::has_header(one)));
        tree::rearrange(components, |entries| {
            lists::shift(entries, index, to);
            entries.iter_mut().filter(|(_, one)| has_headers && !tree::has_header(one)).for_each(give_header);
        });
        tree::respace(components);
        lists::print_in_order(components);
    });
    Ok(())
}

fn give_header((key, item): &mut (Key, Item)) {
    let above = key.leaf_decor().prefix().and_then(|raw| raw.as_str()).unwrap_or_default().trim_start().to_owned();
    let beside = item.as_value().and_then(|value| value.decor().suffix()).cloned().unwrap_or_default();
    let mut table = std::mem::take(item).into_table().unwrap_or_default();
    *table.decor_mut() = toml_edit::Decor::new(format!("\n{above}"), beside);
    table.set_dotted(false);
    key.leaf_decor_mut().clear();
    *item = table.into();
}
