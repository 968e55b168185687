//! Finding a map's nodes and their types. What is found lasts for one session, since namespaces move between them.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, OnceLock};

use fieldtest_core::text::suggest;
use opcua::types::custom::{DataTypeVariant, TypeInfoRef};
use opcua::types::{
    Argument, AttributeId, BrowseDirection, DataTypeId, DataValue, EnumValueType, Identifier, NodeId, ObjectId,
    ReadValueId, ReferenceTypeId, StatusCode, StructureType, Variant, VariantScalarTypeId as Scalar,
};
use tokio::sync::{Mutex, OnceCell};

use super::map::{Map, Place};
use super::node::{Address, Part};
use super::services::{Fault, Services, miscounted};
use super::shape::{Shape, Structure};
use super::types::Types;
use crate::value::join;
use crate::{Kind, Signal};

pub(super) const MAX_NESTING: usize = 16;
/// Counting those of nested structures, whose number may grow with a power of the depth.
const MAX_FIELDS: usize = 1_000_000;
const ATTRIBUTES: [AttributeId; 3] = [AttributeId::DataType, AttributeId::ValueRank, AttributeId::Value];

/// A signal or method as one session finds it.
#[derive(Clone)]
pub(super) struct Node {
    pub(super) signal: Signal,
    pub(super) id: NodeId,
    /// The whole node's, even if the signal is one part of it.
    pub(super) shape: Shape,
    pub(super) parts: Vec<Part>,
    pub(super) method: Option<Method>,
}

#[derive(Clone)]
pub(super) struct Method {
    pub(super) object: NodeId,
    pub(super) inputs: Vec<Shape>,
    pub(super) outputs: Vec<Shape>,
}

/// A node's children by browse name, each with its name's namespace index.
type Folder = HashMap<String, Vec<(u16, NodeId)>>;

pub(super) struct Resolver {
    pub(super) services: Services,
    map: Arc<Map>,
    nodes: Vec<OnceLock<Node>>,
    folders: Mutex<HashMap<NodeId, Folder>>,
    types: OnceCell<Arc<Types>>,
}

impl Resolver {
    pub(super) fn new(services: Services, map: Arc<Map>) -> Self {
        let nodes = map.catalog.entries.iter().map(|_| OnceLock::new()).collect();
        Self { services, map, nodes, folders: Mutex::default(), types: OnceCell::new() }
    }

    /// The node of one entry of the map.
    pub(super) async fn node(&self, entry: usize) -> Result<&Node, Fault> {
        match self.nodes[entry].get() {
            Some(node) => Ok(node),
            None => Box::pin(self.nodes(&[entry])).await.swap_remove(0),
        }
    }

    /// The nodes of several entries, with one read for the types of all that are new.
    pub(super) async fn nodes(&self, entries: &[usize]) -> Vec<Result<&Node, Fault>> {
        let mut faults = HashMap::new();
        let lost = self.find(entries, &mut faults).await.err();
        let fault = |entry| faults.get(entry).or(lost.as_ref()).cloned().unwrap_or_else(miscounted);
        entries.iter().map(|entry| self.nodes[*entry].get().ok_or_else(|| fault(entry))).collect()
    }

    /// Stops at the first request that fails. A node that does not fit the map stops nothing.
    async fn find(&self, entries: &[usize], faults: &mut HashMap<usize, Fault>) -> Result<(), Fault> {
        let mut note = |entry, fault| match fault {
            Fault::Misfit(_) => Ok(faults.insert(entry, fault)),
            lost => Err(lost),
        };
        let (mut located, mut wanted) = (Vec::new(), Vec::new());
        for &entry in entries {
            if self.nodes[entry].get().is_some() {
                continue;
            }
            match self.locate(&self.map.catalog.entries[entry].1.address).await {
                Ok(id) => {
                    wanted.extend(ATTRIBUTES.map(|attribute| ReadValueId::new(id.clone(), attribute)));
                    located.push((entry, id));
                }
                Err(fault) => drop(note(entry, fault)?),
            }
        }
        let attributes = self.services.read(&wanted).await?;
        for ((entry, id), attributes) in located.into_iter().zip(attributes.chunks(ATTRIBUTES.len())) {
            let (signal, place) = &self.map.catalog.entries[entry];
            let node = match signal.kind {
                Kind::Method(_) => self.method(signal, place, id).await,
                _ => self.variable(signal, place, id, attributes).await,
            };
            match node {
                Ok(node) => drop(self.nodes[entry].set(node)),
                Err(fault) => drop(note(entry, fault)?),
            }
        }
        Ok(())
    }

    pub(super) async fn locate(&self, address: &Address) -> Result<NodeId, Fault> {
        match address {
            Address::Id { namespace_uri: None, id } => Ok(id.clone()),
            Address::Id { namespace_uri: Some(uri), id } => {
                let known = self.services.namespaces.known_namespaces();
                // A server that is starting up may add the namespace later, and only a new session would learn of it.
                let missing = || {
                    self.services.retire();
                    format!("the server has no namespace `{uri}`{}", suggest(uri, known.keys()))
                };
                Ok(NodeId { namespace: *known.get(uri).ok_or_else(missing)?, ..id.clone() })
            }
            Address::Path(names) => {
                let mut node = ObjectId::ObjectsFolder.into();
                for (index, name) in names {
                    node = self.child(&node, *index, name).await?;
                }
                Ok(node)
            }
        }
    }

    async fn child(&self, parent: &NodeId, index: Option<u16>, name: &str) -> Result<NodeId, Fault> {
        let mut folders = self.folders.lock().await;
        if !folders.get(parent).is_some_and(|folder| folder.contains_key(name)) {
            let mut folder = Folder::new();
            for child in self.services.children(parent).await? {
                let entry = (child.browse_name.namespace_index, self.services.local_id(&child));
                folder.entry(child.browse_name.name.as_ref().to_owned()).or_default().push(entry);
            }
            folders.insert(parent.clone(), folder);
        }
        let namesakes = folders[parent].get(name).into_iter().flatten();
        let found: Vec<_> =
            namesakes.filter(|(own, _)| index.is_none_or(|index| index == *own)).map(|(_, id)| id).collect();
        match found.first() {
            Some(&id) if found.iter().all(|other| *other == id) => Ok(id.clone()),
            Some(_) => Err(format!("`{name}` in its path could be any of {}; use a node id", join(found, ", ")).into()),
            None if folders[parent].contains_key(name) => {
                Err(format!("`{name}` in its path is in another namespace").into())
            }
            None => {
                Err(format!("`{name}` in its path is not on the server{}", suggest(name, folders[parent].keys()))
                    .into())
            }
        }
    }

    async fn variable(
        &self,
        mapped: &Signal,
        place: &Place,
        id: NodeId,
        attributes: &[DataValue],
    ) -> Result<Node, Fault> {
        let data_type = match (&attributes[0].value, attributes[0].status()) {
            (Some(Variant::NodeId(data_type)), _) => data_type,
            (_, StatusCode::BadAttributeIdInvalid) => return Err(format!("{id} is not a variable").into()),
            (_, status) => return Err(format!("the server answers {status} for {id}").into()),
        };
        let current = attributes[2].value.as_ref().unwrap_or(&Variant::Empty);
        // A node that may hold any structure is taken to hold the one that it has now.
        let data_type = match current {
            Variant::ExtensionObject(held)
                if **data_type == DataTypeId::Structure || **data_type == DataTypeId::BaseDataType =>
            {
                self.types()
                    .await?
                    .tree
                    .encoding_to_data_type()
                    .get(&held.binary_type_id().node_id)
                    .unwrap_or(data_type)
            }
            _ => data_type,
        };
        // Many servers leave the rank open, or say scalar of an array.
        let rank = match (current, &attributes[1].value) {
            (Variant::Array(array), _) => array.dimensions.as_ref().map_or(1, Vec::len).max(1) as i32,
            (_, Some(Variant::Int32(rank))) => *rank,
            _ => -1,
        };
        let shape = self.shape(data_type, rank, current.scalar_type_id(), 0).await?;
        let signal = place.rules.signal(&mapped.name, shape.at(&place.parts)?.kind())?;
        // Used without its type, the node would be read and written unscaled.
        if (place.rules.scale.is_some() || place.rules.offset.is_some()) && is_untyped(&signal.kind) {
            return Err(format!("{id} shows no number type, so its `scale` and `offset` cannot be applied").into());
        }
        Ok(Node { signal, id, shape, parts: place.parts.clone(), method: None })
    }

    async fn method(&self, mapped: &Signal, place: &Place, id: NodeId) -> Result<Node, Fault> {
        let object = match (&place.object, &place.address) {
            (Some(object), _) => self.locate(object).await?,
            (None, Address::Path(names)) => self.locate(&Address::Path(names[..names.len() - 1].to_vec())).await?,
            (None, _) => match self
                .services
                .browse(&id, BrowseDirection::Inverse, ReferenceTypeId::HasComponent)
                .await?
                .as_slice()
            {
                [owner] => self.services.local_id(owner),
                owners => {
                    return Err(format!("{id} is a method of {} objects; name one with `object`", owners.len()).into());
                }
            },
        };
        let (arguments, inputs) = self.arguments(&id, "InputArguments").await?;
        let (_, outputs) = self.arguments(&id, "OutputArguments").await?;
        // A server need not declare its outputs.
        let kinds = Some(Vec::from_iter(outputs.iter().map(Shape::kind))).filter(|kinds| !kinds.is_empty());
        let signal = Signal { outputs: kinds, ..Signal::new(&mapped.name, Kind::Method(Some(arguments))) };
        let method = Some(Method { object, inputs, outputs });
        Ok(Node { signal, id, shape: Shape::Scalar(Scalar::Variant), parts: Vec::new(), method })
    }

    /// The names and shapes in a method's `InputArguments` or `OutputArguments`.
    async fn arguments(&self, method: &NodeId, property: &str) -> Result<(Vec<Signal>, Vec<Shape>), Fault> {
        let (mut signals, mut shapes) = (Vec::new(), Vec::new());
        for argument in self.services.property(method, property).await?.unwrap_or_default() {
            let Argument { name, data_type, value_rank, .. } =
                body(&argument).ok_or(format!("its {property} are malformed"))?;
            let shape = self.shape(data_type, *value_rank, None, 0).await?;
            signals.push(Signal::new(name.as_ref(), shape.kind()));
            shapes.push(shape);
        }
        Ok((signals, shapes))
    }

    /// An abstract type (BaseDataType, Number, Integer, UInteger) takes the type of the value that the node has now.
    async fn shape(
        &self,
        data_type: &NodeId,
        rank: i32,
        current: Option<Scalar>,
        depth: usize,
    ) -> Result<Shape, Fault> {
        let item = match (data_type.namespace, &data_type.identifier) {
            (0, Identifier::Numeric(0 | 24 | 26..=28)) => Shape::Scalar(current.unwrap_or(Scalar::Variant)),
            (0, Identifier::Numeric(id @ 1..=25)) => Shape::Scalar(Scalar::try_from(*id).unwrap_or(Scalar::Variant)),
            _ if depth > MAX_NESTING => return Err(format!("its type nests more than {MAX_NESTING} deep").into()),
            _ => self.defined_shape(data_type, current, depth).await?,
        };
        match usize::try_from(rank) {
            Err(_) | Ok(0) => Ok(item),
            Ok(rank @ 1..=MAX_NESTING) => Ok(Shape::Array(item.into(), rank)),
            Ok(_) => Err(format!("its type has more than {MAX_NESTING} dimensions").into()),
        }
    }

    fn defined_shape<'a>(
        &'a self,
        data_type: &'a NodeId,
        current: Option<Scalar>,
        depth: usize,
    ) -> futures_util::future::BoxFuture<'a, Result<Shape, Fault>> {
        Box::pin(async move {
            let types = self.types().await?;
            let parents = types.tree.parent_ids();
            let has_fields =
                |form| matches!(form, StructureType::Structure | StructureType::StructureWithOptionalFields);
            let names: BTreeMap<_, _> = match (types.tree.get_type(data_type), parents.get_data_type_variant(data_type))
            {
                (Some(TypeInfoRef::Struct(info)), _) if !info.is_abstract && has_fields(info.structure_type) => {
                    let (mut fields, mut all_fields) = (Vec::new(), 0);
                    for field in &info.fields {
                        let shape = self.shape(&field.type_id, field.value_rank, None, depth + 1).await?;
                        all_fields += 1 + shape.all_fields();
                        if all_fields > MAX_FIELDS {
                            return Err(format!("its type has more than {MAX_FIELDS} fields").into());
                        }
                        fields.push(shape);
                    }
                    let (info, types) = (info.clone(), types.clone());
                    return Ok(Shape::Struct(Structure { info, fields, all_fields, types }.into()));
                }
                (Some(TypeInfoRef::Enum(info)), _) => {
                    info.variants.values().map(|named| (named.name.to_string(), named.value.into())).collect()
                }
                (_, Some(DataTypeVariant::Enumeration)) => self.enum_property(data_type).await?,
                _ => BTreeMap::new(),
            };
            let scalar = parents.get_builtin_type(data_type).filter(|scalar| *scalar != Scalar::Variant).or(current);
            Ok(if names.is_empty() { Shape::Scalar(scalar.unwrap_or(Scalar::Variant)) } else { Shape::Enum(names) })
        })
    }

    /// Servers from before OPC UA 1.04 name an enum's values in a property.
    async fn enum_property(&self, data_type: &NodeId) -> Result<BTreeMap<String, i128>, Fault> {
        let listed = match self.services.property(data_type, "EnumStrings").await? {
            Some(strings) => strings,
            None => self.services.property(data_type, "EnumValues").await?.unwrap_or_default(),
        };
        let named = |(item, position): (&Variant, i128)| match item {
            Variant::LocalizedText(name) => Some((name.text.to_string(), position)),
            _ => body(item).map(|named: &EnumValueType| (named.display_name.text.to_string(), named.value.into())),
        };
        Ok(listed.iter().zip(0..).filter_map(named).collect())
    }

    async fn types(&self) -> Result<&Arc<Types>, Fault> {
        self.types.get_or_try_init(|| Types::read(&self.services)).await
    }
}

fn is_untyped(kind: &Kind) -> bool {
    if let Kind::Array(items) = kind { is_untyped(items) } else { *kind == Kind::Any }
}

fn body<T: Send + Sync + 'static>(variant: &Variant) -> Option<&T> {
    if let Variant::ExtensionObject(object) = variant { object.inner_as() } else { None }
}
