//! A server's own data types.

use std::sync::Arc;

use opcua::client::browser::BrowserConfig;
use opcua::client::custom_types::DataTypeTreeBuilder;
use opcua::types::custom::{DataTypeTree, DynamicTypeLoader, EncodingIds, TypeInfo};
use opcua::types::{
    ContextOwned, DataTypeDefinition, DataTypeId, NodeId, ObjectId, StructureDefinition, StructureField,
};

use super::services::{Fault, NODES_PER_BROWSE, Services};

/// Reading them all takes many requests.
const TIMEOUTS: u32 = 30;
const DEFINITIONS_PER_READ: usize = 100;

/// The session itself never decodes these, so one that is faulty spoils only its own signal.
pub(super) struct Types {
    pub(super) tree: Arc<DataTypeTree>,
    pub(super) context: ContextOwned,
}

impl Types {
    pub(super) async fn read(services: &Services) -> Result<Arc<Self>, Fault> {
        let (session, max_nodes) = (services.session(), services.max_nodes());
        let config = BrowserConfig::new().max_nodes_per_request(max_nodes.min(NODES_PER_BROWSE));
        let builder = DataTypeTreeBuilder::new(|_: &NodeId| true)
            .config(config)
            .values_per_read(max_nodes.min(DEFINITIONS_PER_READ));
        let mut tree = services.ask_within(services.timeout * TIMEOUTS, builder.build(session)).await?;
        add_standard_structures(&mut tree)?;
        let tree = Arc::new(tree);
        let mut context = ContextOwned::new_default(services.namespaces.clone(), session.decoding_options().clone());
        context.loaders_mut().add_type_loader(DynamicTypeLoader::new(tree.clone()));
        Ok(Self { tree, context }.into())
    }
}

/// Servers need not define the standard's structures. These two describe every analog value.
fn add_standard_structures(tree: &mut DataTypeTree) -> Result<(), String> {
    use DataTypeId::{Double, Int32, LocalizedText, String};
    let units =
        [("NamespaceUri", String), ("UnitId", Int32), ("DisplayName", LocalizedText), ("Description", LocalizedText)];
    let structures = [
        (DataTypeId::Range, ObjectId::Range_Encoding_DefaultBinary, &[("Low", Double), ("High", Double)][..]),
        (DataTypeId::EUInformation, ObjectId::EUInformation_Encoding_DefaultBinary, &units[..]),
    ];
    for (id, encoding, fields) in structures {
        let field = |&(name, data_type): &(&str, DataTypeId)| StructureField {
            name: name.into(),
            data_type: data_type.into(),
            value_rank: -1,
            ..Default::default()
        };
        let definition = StructureDefinition { fields: Some(fields.iter().map(field).collect()), ..Default::default() };
        let (definition, name) = (DataTypeDefinition::Structure(definition), format!("{id:?}"));
        let encodings = Some(EncodingIds { binary_id: encoding.into(), ..Default::default() });
        let info = TypeInfo::from_type_definition(definition, name, encodings, false, &id.into(), tree.parent_ids())?;
        tree.add_type(id.into(), info);
    }
    Ok(())
}
