//! A context broker with the main operations of NGSI-10.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::web::Message;
use super::{Fault, System};

/// The `reference` of the event processor's subscription. No other is ever called, since it could be any host.
pub(super) const CEP_REFERENCE: &str = "urn:service:cep";

/// Lets the reply to an update go out before its notification.
const NOTIFICATION_DELAY: Duration = Duration::from_millis(10);

#[derive(Debug, Default)]
pub(super) struct Context {
    entities: HashMap<String, Value>,
    /// Each subscription's `reference`, by its id.
    subscriptions: HashMap<String, Value>,
    issued: u64,
}

fn status(code: u16) -> Value {
    json!({ "code": code.to_string(), "reasonPhrase": if code == 200 { "OK" } else { "No context element found" } })
}

fn responses(elements: impl IntoIterator<Item = Value>) -> Value {
    elements.into_iter().map(|element| json!({ "contextElement": element, "statusCode": status(200) })).collect()
}

pub(super) fn answer(system: &Arc<System>, request: &Message) -> Message {
    let Some((method, operation)) = request.line.split_once(" /NGSI10/") else { return Message::reply(404) };
    if method != "POST" {
        return Message::reply(405).header("allow", "POST");
    }
    if !request.headers.contains_key("x-auth-token") {
        return Message::reply(401);
    }
    if request.body.trim_ascii_start().starts_with(b"<") {
        return answer_xml(system, operation, request);
    }
    let asked = request.json();
    let list = |name: &str| asked[name].as_array().cloned().unwrap_or_default();
    let (id, context) = (asked["subscriptionId"].as_str().unwrap_or_default(), &mut system.state().context);
    let reply = match operation {
        _ if asked.is_null() => return Message::reply(400),
        "updateContext" if system.has(Fault::BrokerRejectsUpdate) => return Message::reply(500),
        "updateContext" => {
            let elements = list("contextElements");
            context.entities.extend(elements.iter().map(|element| (element["id"].to_string(), element.clone())));
            for (id, _) in context.subscriptions.iter().filter(|(_, reference)| *reference == CEP_REFERENCE) {
                tokio::spawn(notify(system.clone(), id.clone(), elements.clone()));
            }
            json!({ "contextResponses": responses(elements) })
        }
        "queryContext" => {
            let found =
                list("entities").into_iter().filter_map(|e| context.entities.get(&e["id"].to_string()).cloned());
            match found.collect::<Vec<_>>() {
                found if found.is_empty() => json!({ "errorCode": status(404) }),
                found => json!({ "contextResponses": responses(found) }),
            }
        }
        "subscribeContext" => {
            context.issued += 1;
            let id = format!("51c0ac9ed714fb3b{:08x}", context.issued);
            context.subscriptions.insert(id.clone(), asked["reference"].clone());
            json!({ "subscribeResponse": { "subscriptionId": id, "duration": asked["duration"] } })
        }
        "updateContextSubscription" if context.subscriptions.contains_key(id) => {
            json!({ "subscribeResponse": { "subscriptionId": id } })
        }
        "updateContextSubscription" => json!({ "subscribeError": { "errorCode": status(404) } }),
        "unsubscribeContext" => {
            json!({ "subscriptionId": id, "statusCode": status(context.subscriptions.remove(id).map_or(404, |_| 200)) })
        }
        _ => return Message::reply(404),
    };
    Message::reply(200).content("application/json", reply.to_string())
}

/// In XML it answers only queries, and only with whether it knows the entity.
fn answer_xml(system: &System, operation: &str, request: &Message) -> Message {
    let text = String::from_utf8_lossy(&request.body);
    let Some(document) = roxmltree::Document::parse(text.trim_start()).ok().filter(|_| operation == "queryContext")
    else {
        return Message::reply(400);
    };
    let id = document.descendants().find(|node| node.has_tag_name("id")).and_then(|node| node.text());
    let code = if system.state().context.entities.contains_key(&json!(id).to_string()) { 200 } else { 404 };
    let reply = format!("<queryContextResponse><statusCode><code>{code}</code></statusCode></queryContextResponse>");
    Message::reply(200).content("application/xml", reply)
}

async fn notify(system: Arc<System>, id: String, mut elements: Vec<Value>) {
    tokio::time::sleep(NOTIFICATION_DELAY).await;
    if system.has(Fault::BrokerQuotesNumber) {
        let values = elements.iter_mut().filter_map(|element| element.pointer_mut("/attributes/0/value"));
        values.for_each(|value| *value = value.to_string().into());
    }
    let notification = json!({
        system.unless(Fault::BrokerChangesCase, "subscriptionId", "subscriptionID"):
            system.unless(Fault::BrokerMixesUpIds, &*id, "51c0ac9ed714fb3bffffffff"),
        "originator": "broker",
        "contextResponses": responses(elements),
    });
    if !system.has(Fault::BrokerSilent) {
        let request = Message::request("POST /notify").content("application/json", notification.to_string());
        system.call("broker", "cep", request).await;
    }
}
