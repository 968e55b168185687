//! How a map names a node.

use opcua::types::{NamespaceMap, NodeId};

/// A node, named in a way that may outlast the server's namespace indexes.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Address {
    Id {
        namespace_uri: Option<String>,
        id: NodeId,
    },
    /// Browse names from the Objects folder down, each with its namespace index if the user gave one.
    Path(Vec<(Option<u16>, String)>),
}

impl Address {
    /// Reads `ns=3;s="DB"."Speed"`, `nsu=urn:plant;i=7` or `i=2258`.
    pub(super) fn node(text: &str) -> Result<Self, String> {
        let invalid = || format!("`{text}` is not a node id such as `ns=2;s=Speed` or `nsu=urn:plant;i=7`");
        let (namespace_uri, rest) = match text.strip_prefix("nsu=") {
            Some(rest) => {
                rest.split_once(';').map(|(uri, rest)| (Some(unescape_uri(uri)), rest)).ok_or_else(invalid)?
            }
            None => (None, text),
        };
        let id: NodeId = rest.parse().map_err(|_| invalid())?;
        if namespace_uri.is_some() && rest.starts_with("ns=") {
            Err(invalid())
        } else {
            Ok(Self::Id { namespace_uri, id })
        }
    }

    /// Reads `Plant/2:Pump/Speed`. `&` makes the next character plain, as in an OPC UA relative path.
    pub(super) fn path(text: &str) -> Result<Self, String> {
        let mut names = vec![(None, String::new())];
        let mut characters = text.strip_prefix('/').unwrap_or(text).chars();
        while let (Some(character), Some((index, name))) = (characters.next(), names.last_mut()) {
            match (character, name.parse()) {
                ('&', _) => name.extend(characters.next()),
                ('/', _) => names.push((None, String::new())),
                (':', Ok(number)) if index.is_none() => (*index, *name) = (Some(number), String::new()),
                _ => name.push(character),
            }
        }
        for top in ["Root", "Objects"] {
            if names.len() > 1 && matches!(&names[0], (None | Some(0), name) if name == top) {
                names.remove(0);
            }
        }
        match names.iter().any(|(_, name)| name.is_empty()) {
            true => Err(format!("`{text}` is not a browse path such as `Plant/Pump/Speed`")),
            false => Ok(Self::Path(names)),
        }
    }
}

/// A node id as [`Address::node`] reads it, by its namespace's URI.
pub(super) fn portable_id(id: &NodeId, namespaces: &NamespaceMap) -> String {
    match namespaces.known_namespaces().iter().find(|(_, index)| **index == id.namespace && id.namespace != 0) {
        Some((uri, _)) => format!("nsu={};{}", uri.replace('%', "%25").replace(';', "%3B"), id.identifier),
        None => id.to_string(),
    }
}

/// Only these two characters are escaped in a node id's URI.
fn unescape_uri(uri: &str) -> String {
    uri.replace("%3B", ";").replace("%3b", ";").replace("%25", "%")
}

/// One step into an array or structure.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Part {
    Field(String),
    Item(usize),
}

impl Part {
    /// Reads `limits.max`, `[2]` or `axes[0].speed`.
    pub(super) fn parse(text: &str) -> Result<Vec<Self>, String> {
        let invalid = || format!("`{text}` is not a field such as `limits.max` or `axes[0].speed`");
        let mut parts = Vec::new();
        for segment in text.split('.') {
            if segment.is_empty() {
                return Err(invalid());
            }
            let mut pieces = segment.split('[');
            parts.extend(pieces.next().filter(|name| !name.is_empty()).map(|name| Self::Field(name.to_owned())));
            for index in pieces {
                parts.push(Self::Item(index.strip_suffix(']').and_then(|n| n.parse().ok()).ok_or_else(invalid)?));
            }
        }
        Ok(parts)
    }
}
