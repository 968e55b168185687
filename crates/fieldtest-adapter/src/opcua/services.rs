//! Read and Browse, within a server's limits and our deadline.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use fieldtest_core::duration;
use opcua::client::Session;
use opcua::types::{
    BrowseDescription, BrowseDirection, BrowseResult, BrowseResultMask, DataValue, NamespaceMap, NodeId, ReadValueId,
    ReferenceDescription, ReferenceTypeId, StatusCode, TimestampsToReturn, VariableId, Variant,
};

use super::clock::Skew;
use super::connect::Connection;
use super::map::Server;
use crate::Error;

/// For a server that states no limit.
const DEFAULT_MAX_NODES: usize = 1000;
/// Few enough for a small server's own limit.
pub(super) const NODES_PER_BROWSE: usize = 20;
const MAX_REFERENCES: usize = 1_000_000;
const TOO_LARGE: [StatusCode; 3] =
    [StatusCode::BadTooManyOperations, StatusCode::BadResponseTooLarge, StatusCode::BadRequestTooLarge];
/// Refusals of one request that leave the session sound.
const DECLINED: [StatusCode; 3] =
    [StatusCode::BadServiceUnsupported, StatusCode::BadTooManySubscriptions, StatusCode::BadUserAccessDenied];

type Answer<T> = Result<T, opcua::types::Error>;
type References = Result<Vec<ReferenceDescription>, Fault>;

/// Why an operation failed, before it is known which signal to blame.
#[derive(Debug, Clone)]
pub(super) enum Fault {
    /// A request got no answer, or the server refused it as a whole.
    Service(StatusCode, String),
    /// The map names something that the server does not have.
    Misfit(String),
}

impl Fault {
    pub(super) fn into_error(self, signal: &str) -> Error {
        match self {
            Self::Service(_, why) => Error::no_reply(signal, why),
            Self::Misfit(why) => Error::refused(signal, why),
        }
    }
}

impl From<String> for Fault {
    fn from(why: String) -> Self {
        Self::Misfit(why)
    }
}

pub(super) struct Services {
    pub(super) connection: Connection,
    pub(super) namespaces: NamespaceMap,
    pub(super) skew: Skew,
    pub(super) timeout: Duration,
    max_nodes: AtomicUsize,
    has_failed: AtomicBool,
}

impl Services {
    pub(super) async fn open(server: &Server) -> Result<Self, String> {
        let connection = Connection::open(server).await?;
        let mut services = Self {
            skew: Skew::of(&connection.session),
            connection,
            namespaces: NamespaceMap::new(),
            timeout: server.timeout,
            max_nodes: server.max_nodes.unwrap_or(DEFAULT_MAX_NODES).into(),
            has_failed: false.into(),
        };
        let wanted =
            [VariableId::Server_NamespaceArray, VariableId::Server_ServerCapabilities_OperationLimits_MaxNodesPerRead];
        let values = services.read(&wanted.map(|id| NodeId::from(id).into())).await;
        let values = values.map_err(|(Fault::Service(_, why) | Fault::Misfit(why))| why)?;
        let uris = values[0].value.as_ref().and_then(Variant::as_array).ok_or("it has no namespace array")?;
        let indexes = uris.iter().zip(0..=u16::MAX).rev().map(|(uri, index)| (uri.to_string(), index));
        services.namespaces = NamespaceMap::new_full(indexes.collect());
        if let Some(Variant::UInt32(limit @ 1..)) = values[1].value {
            services.max_nodes.fetch_min(limit as usize, Relaxed);
        }
        Ok(services)
    }

    pub(super) fn session(&self) -> &Session {
        &self.connection.session
    }

    pub(super) fn max_nodes(&self) -> usize {
        self.max_nodes.load(Relaxed)
    }

    /// Makes the next operation open a new session.
    pub(super) fn retire(&self) {
        self.has_failed.store(true, Relaxed);
    }

    pub(super) fn is_usable(&self) -> bool {
        self.connection.is_open() && !self.has_failed.load(Relaxed)
    }

    /// Awaits one request. If it is lost the session is not used again, so the next operation reconnects.
    pub(super) async fn ask<T>(&self, request: impl Future<Output = Answer<T>>) -> Result<T, Fault> {
        self.ask_within(self.timeout, request).await
    }

    pub(super) async fn ask_within<T>(
        &self,
        limit: Duration,
        request: impl Future<Output = Answer<T>>,
    ) -> Result<T, Fault> {
        let status = match tokio::time::timeout(limit, request).await {
            Ok(Ok(response)) => return Ok(response),
            Ok(Err(error)) => error.status(),
            Err(_) => StatusCode::BadTimeout,
        };
        self.has_failed.fetch_or(!TOO_LARGE.contains(&status) && !DECLINED.contains(&status), Relaxed);
        let why = match status {
            StatusCode::BadTimeout => format!("no reply within {}", duration::format(limit)),
            StatusCode::Good | StatusCode::BadConnectionClosed => "the connection closed with no reply".to_owned(),
            _ => format!("the request failed with {status}"),
        };
        Err(Fault::Service(status, why))
    }

    /// Exactly one value for each attribute asked for.
    pub(super) async fn read(&self, wanted: &[ReadValueId]) -> Result<Vec<DataValue>, Fault> {
        let mut values: Vec<DataValue> = Vec::new();
        while let Some(chunk) = wanted[values.len()..].chunks(self.max_nodes()).next() {
            match self.ask(self.session().read(chunk, TimestampsToReturn::Neither, 0.0)).await {
                Ok(read) if read.len() != chunk.len() => return Err(miscounted()),
                Ok(read) if values.is_empty() => values = read,
                Ok(read) => values.extend(read),
                // Some servers have a limit that they do not state.
                Err(Fault::Service(status, _)) if TOO_LARGE.contains(&status) && chunk.len() > 1 => {
                    self.max_nodes.store(chunk.len() / 2, Relaxed);
                }
                Err(fault) => return Err(fault),
            }
        }
        values.iter_mut().filter_map(|read| read.value.as_mut()).for_each(|value| self.skew.restore(value));
        Ok(values)
    }

    /// The nodes of this server that `node` refers to, or that refer to it.
    pub(super) async fn browse(
        &self,
        node: &NodeId,
        browse_direction: BrowseDirection,
        reference: ReferenceTypeId,
    ) -> References {
        let description = [description(node, browse_direction, reference)];
        self.follow(node, self.ask(self.session().browse(&description, 0, None)).await?).await
    }

    /// The children of several nodes, in one request where the server allows it.
    pub(super) async fn children_of_each(&self, nodes: &[&NodeId]) -> Result<Vec<References>, Fault> {
        let downward =
            |node: &&NodeId| description(node, BrowseDirection::Forward, ReferenceTypeId::HierarchicalReferences);
        let descriptions: Vec<_> = nodes.iter().map(downward).collect();
        let mut results = match self.ask(self.session().browse(&descriptions, 0, None)).await {
            Ok(results) if results.len() != nodes.len() => return Err(miscounted()),
            Err(Fault::Service(status, _)) if TOO_LARGE.contains(&status) => Vec::new(),
            results => results?,
        }
        .into_iter();
        let mut all = Vec::new();
        for node in nodes {
            all.push(self.follow(node, results.next().into_iter().collect()).await);
        }
        // A server has few continuation points, so a node that failed among others may succeed alone.
        for (node, children) in nodes.iter().zip(&mut all) {
            if children.is_err() && self.is_usable() {
                *children = self.children(node).await;
            }
        }
        Ok(all)
    }

    /// All of a node's references, from the result that holds the first of them.
    async fn follow(&self, node: &NodeId, mut results: Vec<BrowseResult>) -> References {
        let mut references = Vec::new();
        for _ in 0..MAX_REFERENCES {
            let result = results.pop().ok_or_else(miscounted)?;
            if result.status_code.is_bad() {
                return Err(format!("{node} cannot be browsed: {}", result.status_code).into());
            }
            references.extend(result.references.into_iter().flatten().filter(|found| found.node_id.server_index == 0));
            if result.continuation_point.is_null_or_empty() {
                return Ok(references);
            } else if references.len() > MAX_REFERENCES {
                break;
            }
            results = self.ask(self.session().browse_next(false, &[result.continuation_point])).await?;
        }
        Err(format!("{node} has more than {MAX_REFERENCES} references").into())
    }

    pub(super) async fn children(&self, node: &NodeId) -> References {
        self.browse(node, BrowseDirection::Forward, ReferenceTypeId::HierarchicalReferences).await
    }

    /// The items of an array that is a property of `node`, if it has that property.
    pub(super) async fn property(&self, node: &NodeId, name: &str) -> Result<Option<Vec<Variant>>, Fault> {
        let children = self.children(node).await?;
        let Some(found) = children.iter().find(|child| child.browse_name.name.as_ref() == name) else {
            return Ok(None);
        };
        let value = self.read(&[self.local_id(found).into()]).await?.pop().and_then(|read| read.value);
        Ok(value.as_ref().and_then(Variant::as_array).cloned())
    }

    pub(super) fn local_id(&self, reference: &ReferenceDescription) -> NodeId {
        self.namespaces.resolve_node_id(&reference.node_id).map_or_else(NodeId::null, |id| id.into_owned())
    }
}

fn description(node: &NodeId, browse_direction: BrowseDirection, reference: ReferenceTypeId) -> BrowseDescription {
    BrowseDescription {
        node_id: node.clone(),
        browse_direction,
        reference_type_id: reference.into(),
        include_subtypes: true,
        node_class_mask: 0,
        result_mask: BrowseResultMask::All as u32,
    }
}

pub(super) fn miscounted() -> Fault {
    Fault::Service(StatusCode::BadUnknownResponse, "the reply has the wrong number of results".to_owned())
}
