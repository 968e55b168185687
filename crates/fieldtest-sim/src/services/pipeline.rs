//! The event processor, the binary adaptor and the big-data service. Each accepts its input, then acts on it.

use std::sync::Arc;

use serde_json::json;

use super::broker::CEP_REFERENCE;
use super::web::Message;
use super::{Fault, System};

const TOO_HOT: f64 = 40.0;

/// A frame is these bytes, a 16-bit version, the temperature as a double and the room's name; numbers are big-endian.
const MAGIC: &[u8] = b"FLUM";
const FRAME_VERSION: u16 = 1;

pub(super) async fn subscribe(system: &System) {
    let subscription = json!({
        "entities": [{ "type": "Room", "isPattern": "true", "id": ".*" }],
        "attributes": ["temperature"],
        "reference": CEP_REFERENCE,
        "duration": "P1M",
    });
    let request =
        Message::request("POST /NGSI10/subscribeContext").content("application/json", subscription.to_string());
    let request =
        if system.has(Fault::CepOmitsToken) { request } else { request.header("x-auth-token", "cep-token-5f2b") };
    system.call("cep", "broker", request).await;
}

pub(super) fn answer(system: Arc<System>, server: &str, request: Message) -> Message {
    let accepted = match (server, request.line.as_str()) {
        ("cep", "POST /notify") => notified(&request).map(|reading| _ = tokio::spawn(raise(system, reading))),
        ("adaptor", "POST /events") => raised(&request).map(|reading| _ = tokio::spawn(frame(system, reading))),
        ("bigdata", "POST /append") => framed(&request.body).map(|reading| system.state().uncommitted = Some(reading)),
        ("bigdata", "POST /commit") => {
            let reading = system.state().uncommitted.take();
            reading.map(|reading| _ = tokio::spawn(file(system, reading)))
        }
        _ => return Message::reply(404),
    };
    match accepted {
        Some(()) => Message::reply(202).content("application/xml", "<status>accepted</status>"),
        None => Message::reply(400).content("application/xml", "<status>refused</status>"),
    }
}

fn plain_room(name: &str) -> Option<String> {
    name.chars().all(|c| c.is_ascii_alphanumeric()).then(|| name.to_owned())
}

fn notified(request: &Message) -> Option<(String, f64)> {
    let element = &request.json()["contextResponses"][0]["contextElement"];
    plain_room(element["id"].as_str()?).zip(element["attributes"][0]["value"].as_f64())
}

async fn raise(system: Arc<System>, (room, celsius): (String, f64)) {
    if celsius <= TOO_HOT {
        return;
    }
    system.dawdle_if(Fault::CepSlow).await;
    let degrees = system.unless(Fault::CepFahrenheit, celsius, celsius * 1.8 + 32.0);
    let namespace = system.unless(Fault::CepOldNamespace, "urn:example:cep:2", "urn:example:cep:1");
    let request = Message::request(system.unless(Fault::CepUsesPut, "POST /events", "PUT /events"));
    let request = if system.has(Fault::CepSendsJson) {
        request.content("application/json", json!({ "name": "Overheat", "room": room, "celsius": degrees }).to_string())
    } else {
        let event = format!(
            "<event xmlns='{namespace}' name='Overheat'><room>{room}</room><celsius>{degrees}</celsius></event>"
        );
        request.content("application/xml", event)
    };
    system.call("cep", "adaptor", request).await;
}

fn raised(request: &Message) -> Option<(String, f64)> {
    let document = roxmltree::Document::parse(str::from_utf8(&request.body).ok()?).ok()?;
    let text = |name| document.descendants().find(|node| node.has_tag_name(("urn:example:cep:2", name)))?.text();
    plain_room(text("room")?).zip(text("celsius")?.parse().ok())
}

async fn frame(system: Arc<System>, (room, celsius): (String, f64)) {
    let version = system.unless(Fault::AdaptorLittleEndian, FRAME_VERSION.to_be_bytes(), FRAME_VERSION.to_le_bytes());
    let frame = [MAGIC, &version, &celsius.to_be_bytes(), room.as_bytes()].concat();
    let mut requests =
        [Message::request("POST /append").content("application/octet-stream", frame), Message::request("POST /commit")];
    if system.has(Fault::AdaptorCommitsFirst) {
        requests.reverse();
    }
    for request in requests.into_iter().filter(|_| !system.has(Fault::AdaptorSilent)) {
        system.call("adaptor", "bigdata", request).await;
    }
}

fn framed(frame: &[u8]) -> Option<(String, f64)> {
    let (celsius, room) = frame.strip_prefix(MAGIC)?.strip_prefix(&FRAME_VERSION.to_be_bytes())?.split_first_chunk()?;
    plain_room(str::from_utf8(room).ok()?).zip(Some(f64::from_be_bytes(*celsius)))
}

async fn file(system: Arc<System>, (room, celsius): (String, f64)) {
    let cdmi = |line: String| Message::request(line).header("x-cdmi-specification-version", "1.1");
    let object = |value: String| json!({ system.unless(Fault::BigdataRenamesField, "mimetype", "mediatype"): "text/plain", "value": value });
    let path = format!("{}/{room}", system.unless(Fault::BigdataWrongPath, "/alarms", "/alarm"));
    let mut requests = vec![
        cdmi("PUT /alarms/".into()).content("application/cdmi-container", "{}"),
        cdmi(format!("PUT {path}")).content("application/cdmi-object", object(celsius.to_string()).to_string()),
    ];
    if system.has(Fault::BigdataObjectFirst) {
        requests.reverse();
    }
    requests.extend(system.has(Fault::BigdataDeletes).then(|| cdmi(format!("DELETE {path}"))));
    for request in requests {
        // The monitor's writes, which the store refuses, are mixed in with the real ones.
        let probe =
            cdmi("PUT /probes/latest".into()).content("application/cdmi-object", object("0".into()).to_string());
        let monitor = system.clone();
        tokio::spawn(async move { monitor.call("monitor", "store", probe).await });
        system.call("bigdata", "store", request).await;
    }
}
