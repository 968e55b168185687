//! Writing a first map from what a server shows.

use std::collections::{HashSet, VecDeque};

use opcua::types::{NodeClass, NodeId, ReferenceTypeId};

use super::node::portable_id;
use super::services::{Fault, NODES_PER_BROWSE, Services};
use crate::map::catalog::{fresh_name, toml_key, toml_string};

const MAX_NODES: usize = 200_000;
/// A name is made from the end of its path, so that a very deep tree does not make ever longer ones.
const MAX_PATH_BYTES: usize = 500;

/// A table for each variable under `root`, nearest first. Methods are commented out, since a call may move something.
pub(super) async fn tables(services: &Services, root: NodeId) -> Result<String, Fault> {
    let mut seen = HashSet::from([root.clone()]);
    let mut queue = VecDeque::from([(root, String::new())]);
    let (mut toml, mut names) = (String::new(), HashSet::new());
    while !queue.is_empty() {
        let parents: Vec<_> = queue.drain(..queue.len().min(NODES_PER_BROWSE)).collect();
        let ids: Vec<_> = parents.iter().map(|(parent, _)| parent).collect();
        for ((_, path), children) in parents.iter().zip(services.children_of_each(&ids).await?) {
            let children = match children {
                Err(Fault::Misfit(why)) => {
                    toml += &format!("\n# {}\n", why.escape_debug());
                    continue;
                }
                children => children?,
            };
            for child in children {
                let id = services.local_id(&child);
                // A standard property, such as EURange, describes a signal and is not one.
                let is_metadata =
                    child.reference_type_id == ReferenceTypeId::HasProperty && child.browse_name.namespace_index == 0;
                if is_metadata || id.namespace == 0 || !seen.insert(id.clone()) {
                    continue;
                }
                let path = format!("{path} {}", child.browse_name.name);
                let path = path[path.ceil_char_boundary(path.len().saturating_sub(MAX_PATH_BYTES))..].to_owned();
                let node = toml_string(&portable_id(&id, &services.namespaces));
                let mut key = || toml_key(&fresh_name(&path, &mut names));
                match child.node_class {
                    NodeClass::Variable => toml += &format!("\n[signals.{}]\nnode = {node}\n", key()),
                    NodeClass::Method => toml += &format!("\n# [methods.{}]\n# node = {node}\n", key()),
                    _ => {}
                }
                if matches!(child.node_class, NodeClass::Variable | NodeClass::Object) {
                    queue.push_back((id, path));
                }
            }
        }
        if seen.len() > MAX_NODES {
            return Err(format!("there are more than {MAX_NODES} nodes; browse a part of them").into());
        }
    }
    Ok(toml)
}
