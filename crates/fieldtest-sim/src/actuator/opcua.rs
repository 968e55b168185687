//! The standard address space takes minutes to compile, so this server has only the few nodes of it that clients need.

use std::io;
use std::sync::Arc;

use opcua::types::{
    DataValue, DateTime, NodeClass, NodeId, ObjectId, QualifiedName, ReferenceTypeId, StatusCode, TimestampsToReturn,
    VariableId, Variant,
};
use opcua_server::address_space::{MethodBuilder, ObjectBuilder, VariableBuilder};
use opcua_server::diagnostics::NamespaceMetadata;
use opcua_server::node_manager::memory::{SimpleNodeManager, simple_node_manager};
use opcua_server::{ServerBuilder, ServerHandle};
use tokio::net::TcpListener;

use super::{Actuator, Drive, SETTINGS};

const NAMESPACES: [&str; 3] = ["http://opcfoundation.org/UA/", "urn:fieldtest:sim", "urn:example:actuator"];
const OWN_NAMESPACE: u16 = 2;
const MAX_NODES_PER_READ: u32 = 120;

pub(super) fn serve(actuator: Actuator, listener: TcpListener) -> io::Result<impl Future> {
    let pki = tempfile::tempdir()?;
    let mut builder = ServerBuilder::new_anonymous("actuator")
        .without_node_managers()
        .application_uri(NAMESPACES[1])
        .product_uri(NAMESPACES[1])
        .host("127.0.0.1")
        .pki_dir(pki.path())
        .max_sessions(1000);
    builder.limits_mut().operational.max_nodes_per_read = MAX_NODES_PER_READ as usize;
    for uri in NAMESPACES {
        builder = builder.with_node_manager(simple_node_manager(
            NamespaceMetadata { namespace_uri: uri.into(), ..Default::default() },
            uri,
        ));
    }
    let (server, handle) = builder.build().map_err(io::Error::other)?;
    let manager = |uri| handle.node_managers().get_by_name::<SimpleNodeManager>(uri).ok_or(io::ErrorKind::NotFound);
    add_standard_nodes(&handle, &*manager(NAMESPACES[0])?);
    Nodes { manager: manager(NAMESPACES[2])?, actuator }.add_all();
    Ok(server.run_with(listener))
}

fn add_standard_nodes(handle: &ServerHandle, manager: &SimpleNodeManager) {
    use ReferenceTypeId::{HasComponent, HasProperty, HierarchicalReferences, Organizes, References};
    let below_hierarchical =
        [Organizes, HasComponent, HasProperty].map(|reference| (reference, HierarchicalReferences));
    for (reference, parent) in below_hierarchical.into_iter().chain([(HierarchicalReferences, References)]) {
        handle.type_tree().write().add_type_node(&reference.into(), &parent.into(), NodeClass::ReferenceType);
    }
    let space = &mut *manager.address_space().write();
    ObjectBuilder::new(&ObjectId::RootFolder.into(), "Root", "Root").insert(space);
    ObjectBuilder::new(&ObjectId::ObjectsFolder.into(), "Objects", "Objects")
        .organized_by(ObjectId::RootFolder)
        .insert(space);
    ObjectBuilder::new(&ObjectId::Server.into(), "Server", "Server")
        .organized_by(ObjectId::ObjectsFolder)
        .insert(space);
    space.insert_reference(&ObjectId::ObjectsFolder.into(), &own_id("Actuator"), Organizes);
    let variables = [
        (VariableId::Server_NamespaceArray, "NamespaceArray", Variant::from(NAMESPACES.map(String::from).to_vec())),
        (VariableId::Server_ServerStatus_State, "State", Variant::Int32(0)),
        (
            VariableId::Server_ServerCapabilities_OperationLimits_MaxNodesPerRead,
            "MaxNodesPerRead",
            MAX_NODES_PER_READ.into(),
        ),
    ];
    for (id, name, value) in variables {
        variable(&id.into(), name, value).property_of(ObjectId::Server).insert(space);
    }
}

fn own_id(name: &str) -> NodeId {
    NodeId::new(OWN_NAMESPACE, name.to_owned())
}

fn variable(id: &NodeId, name: &str, value: Variant) -> VariableBuilder {
    let data_type = value.data_type().unwrap_or_default().node_id;
    let builder = VariableBuilder::new(id, QualifiedName::new(id.namespace, name), name);
    builder.data_type(data_type).value_rank(if value.is_array() { 1 } else { -1 }).value(value)
}

/// A reading with only the timestamps that were asked for. The library leaves that to a read callback.
fn stamped(value: Variant, wanted: TimestampsToReturn) -> DataValue {
    use TimestampsToReturn::{Both, Server, Source};
    let now = matches!(wanted, Source | Server | Both).then(DateTime::now);
    DataValue {
        source_timestamp: now.filter(|_| wanted != Server),
        server_timestamp: now.filter(|_| wanted != Source),
        ..DataValue::value_only(value)
    }
}

struct Nodes {
    manager: Arc<SimpleNodeManager>,
    actuator: Actuator,
}

impl Nodes {
    fn add_all(&self) {
        let object = ObjectBuilder::new(&own_id("Actuator"), QualifiedName::new(OWN_NAMESPACE, "Actuator"), "Actuator");
        object.organized_by(ObjectId::ObjectsFolder).insert(&mut *self.manager.address_space().write());
        self.add("Position", false, |drive| drive.reported_position().into());
        self.add("Torque", false, |drive| drive.torque().into());
        self.add("Moving", false, |drive| drive.is_moving().into());
        self.add("Target", true, |drive| drive.target.into());
        self.on_write("Target", |drive, value| match value {
            Variant::Double(target) => {
                Some(if drive.aim(target) { StatusCode::Good } else { StatusCode::BadOutOfRange })
            }
            _ => None,
        });
        self.add("Enabled", true, |drive| drive.is_enabled.into());
        self.on_write("Enabled", |drive, value| {
            let Variant::Boolean(on) = value else { return None };
            drive.is_enabled = on;
            Some(StatusCode::Good)
        });
        for setting in 0..SETTINGS {
            let name = format!("Setting{setting}");
            self.add(&name, true, move |drive| drive.settings[setting].into());
            self.on_write(&name, move |drive, value| {
                let Variant::UInt16(word) = value else { return None };
                drive.settings[setting] = word;
                Some(StatusCode::Good)
            });
        }
        self.add_stop();
    }

    fn add(&self, name: &str, is_writable: bool, get: impl Fn(&Drive) -> Variant + Send + Sync + 'static) {
        let node = variable(&own_id(name), name, get(&self.actuator.drive())).component_of(own_id("Actuator"));
        if is_writable { node.writable() } else { node }.insert(&mut *self.manager.address_space().write());
        let actuator = self.actuator.clone();
        self.manager
            .inner()
            .add_read_callback(own_id(name), move |_, wanted, _| Ok(stamped(get(&actuator.drive()), wanted)));
    }

    /// `set` gives `None` for a value of another type. Like many PLCs, the server refuses timestamps.
    fn on_write(&self, name: &str, set: impl Fn(&mut Drive, Variant) -> Option<StatusCode> + Send + Sync + 'static) {
        let actuator = self.actuator.clone();
        self.manager.inner().add_write_callback(own_id(name), move |written, _| {
            actuator.change(|drive| match written.source_timestamp.or(written.server_timestamp) {
                Some(_) => StatusCode::BadWriteNotSupported,
                None => set(drive, written.value.unwrap_or_default()).unwrap_or(StatusCode::BadTypeMismatch),
            })
        });
    }

    fn add_stop(&self) {
        let method = MethodBuilder::new(&own_id("Stop"), QualifiedName::new(OWN_NAMESPACE, "Stop"), "Stop");
        let method = method.component_of(own_id("Actuator")).executable(true).user_executable(true);
        method.insert(&mut *self.manager.address_space().write());
        let actuator = self.actuator.clone();
        self.manager.inner().add_method_callback(own_id("Stop"), move |_| {
            actuator.change(Drive::stop);
            Ok(Vec::new())
        });
    }
}
