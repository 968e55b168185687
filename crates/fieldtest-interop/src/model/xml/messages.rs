//! Messages as triggers.

use fieldtest_core::Located;

use super::Importer;
use super::element::Element;
use super::references::Reference;
use crate::definition::Trigger;
use crate::model::architecture::parse_url;

impl Importer {
    pub(super) fn message(&mut self, message: Element<'_>) -> Result<Trigger, Located> {
        let message = message.holding(&["url", "path", "method", "type", "headers", "body"])?;
        let mut field = |element: Element<'_>, text: Option<String>| {
            let reference =
                self.whole_value(&text.unwrap_or_default(), element).map_err(|cause| element.problem(cause))?;
            Ok::<_, Located>((self.as_text(&reference), reference))
        };
        let (_, url) = field(message, Some(message.text_of("url")?))?;
        let (path, _) = field(message, message.optional_text("path"))?;
        let (body, _) = field(message, message.optional_text("body"))?;
        let mut headers = Vec::new();
        for header in message.list("headers", "header")? {
            let header = header.holding(&["name", "value"])?;
            headers.push((header.text_of("name")?, field(header, Some(header.text_of("value")?))?.0));
        }
        let method = message.text_of("method")?.to_uppercase();
        let media_type = match message.optional_text("type").unwrap_or_default().to_lowercase().as_str() {
            "" | "other" => None,
            format @ ("xml" | "json") => Some(format!("application/{format}")).filter(|_| !body.is_empty()),
            other => return Err(message.problem(format!("the type `{other}` is not xml, json or other"))),
        };

        let mut trigger = self.addressed(&url).map_err(|cause| message.problem(cause))?;
        let scheme = self.constant(&url).to_lowercase();
        if ["PUBLISH", "SUBSCRIBE", "UNSUBSCRIBE"].contains(&method.as_str()) {
            trigger.url = trigger.url.map(|url| url.replacen("http", "mqtt", usize::from(url.starts_with("http"))));
            trigger.body = Some(body).filter(|_| method == "PUBLISH");
            return mqtt(trigger, &method.to_lowercase(), &path, &headers).map_err(|cause| message.problem(cause));
        }
        let is_coap = scheme.starts_with("coap");
        let typed: &[&str] = if is_coap { &["Content-Format"] } else { &["Content-Type", "Accept"] };
        for (name, media_type) in typed.iter().zip(media_type.iter().cycle()) {
            headers.retain(|(own, _)| !own.eq_ignore_ascii_case(name));
            headers.push(((*name).to_owned(), media_type.clone()));
        }
        let has_body = !body.is_empty() && (is_coap || !["GET", "DELETE"].contains(&method.as_str()));
        Ok(Trigger { headers, body: has_body.then_some(body), ..trigger }.field("method", method).field("path", path))
    }

    /// A URL that is written out belongs to the component at that host, if there is one.
    fn addressed(&self, url: &Reference) -> Result<Trigger, String> {
        if let Ok((component, interface)) = self.interface(url) {
            return Ok(Trigger::to(&format!("{component}.{interface}")));
        }
        let written = self.constant(url);
        let url = parse_url(&written)?;
        let host = url.host_str().unwrap_or_default();
        let is_there = |own: &String| parse_url(own).is_ok_and(|own| own.authority() == url.authority());
        let serving = self.definition.components.iter().find(|(_, own)| own.interfaces.values().any(is_there));
        let at_host = || self.addresses.iter().find(|(_, own)| own.eq_ignore_ascii_case(host)).map(|(name, _)| name);
        let receiver = serving.map(|(name, _)| name).or_else(at_host).map_or(host, String::as_str);
        Ok(Trigger { url: Some(written), ..Trigger::to(receiver) })
    }
}

fn mqtt(trigger: Trigger, packet: &str, topic: &str, headers: &[(String, String)]) -> Result<Trigger, String> {
    let trigger = trigger.field("packet", packet).field(if packet == "publish" { "topic" } else { "filter" }, topic);
    headers.iter().try_fold(trigger, |trigger, (name, value)| {
        let field = match name.to_lowercase().as_str() {
            "qos" => "qos",
            "retain-flag" if packet == "publish" => "retain",
            "retain-flag" | "content-type" => return Ok(trigger),
            _ => return Err(format!("an MQTT message's headers are `qos` and `retain-flag`, not `{name}`")),
        };
        let value: serde_json::Value =
            value.to_lowercase().parse().map_err(|_| format!("`{name}` cannot be `{value}`"))?;
        Ok(trigger.field(field, value))
    })
}
