//! An object store with the core of CDMI 1.1: capabilities, containers and data objects.

use serde_json::{Value, json};

use super::web::Message;
use super::{Fault, System};

pub(super) async fn answer(system: &System, request: &Message) -> Message {
    let (method, path) = request.line.split_once(' ').unwrap_or_default();
    let is_container = path.ends_with('/');
    let media_type = if is_container { "application/cdmi-container" } else { "application/cdmi-object" };
    let reply = match method {
        _ if !request.headers.contains_key("x-cdmi-specification-version") => Message::reply(400),
        "GET" if path == "/cdmi_capabilities/" => {
            let label = system.unless(Fault::StoreWrongType, "application/cdmi-capability", "application/json");
            Message::reply(200).content(label, capabilities().to_string())
        }
        "GET" => match system.state().objects.get(path) {
            Some(object) => Message::reply(200).content(media_type, object.to_string()),
            None => Message::reply(404),
        },
        "PUT" => {
            if !is_container {
                system.dawdle_if(Fault::StoreSlow).await;
            }
            put(system, path, media_type, &request.json())
        }
        "DELETE" if system.has(Fault::StoreKeepsDeleted) => Message::reply(204),
        "DELETE" => Message::reply(system.state().objects.remove(path).map_or(404, |_| 204)),
        _ => Message::reply(405),
    };
    if system.has(Fault::StoreOmitsVersion) { reply } else { reply.header("x-cdmi-specification-version", "1.1") }
}

fn capabilities() -> Value {
    json!({
        "objectType": "application/cdmi-capability",
        "objectID": "00007ED90010A49F",
        "objectName": "cdmi_capabilities/",
        "parentURI": "/",
        "capabilities": { "cdmi_dataobjects": "true", "cdmi_domains": "false" },
        "children": ["container/", "dataobject/"],
    })
}

fn put(system: &System, path: &str, media_type: &'static str, given: &Value) -> Message {
    let (parent, name) = path.split_at(path.trim_end_matches('/').rfind('/').map_or(0, |slash| slash + 1));
    let objects = &mut system.state().objects;
    if parent != "/" && !objects.contains_key(parent) {
        return Message::reply(404);
    }
    let mut object = json!({
        "objectType": media_type,
        "objectID": format!("00007ED9{:08X}", objects.len()),
        "objectName": name,
        "parentURI": parent,
        "completionStatus": "Complete",
    });
    let created = object.to_string();
    if let Some(value) = given["value"].as_str() {
        object["value"] =
            value.chars().take(system.unless(Fault::StoreTruncates, usize::MAX, 4)).collect::<String>().into();
    }
    match objects.insert(path.to_owned(), object) {
        Some(_) => Message::reply(204),
        None => Message::reply(system.unless(Fault::StoreWrongStatus, 201, 200)).content(media_type, created),
    }
}
