//! A node's data type, and converting between its variants and our values with checks of our own.

use std::collections::BTreeMap;
use std::sync::Arc;

use fieldtest_core::text::suggest;
use opcua::types::custom::{DynamicStructure, DynamicTypeLoader, StructTypeInfo};
use opcua::types::{
    Array, ByteString, DateTime, ExtensionObject, Guid, LocalizedText, NodeId, StatusCode, TypeLoader, Variant,
    VariantScalarTypeId as Scalar,
};

use super::node::Part;
use super::types::Types;
use crate::{Kind, NumberType, Value};

/// In one value, since each costs decoding it again.
const MAX_NULL_ARRAYS: usize = 1000;

#[derive(Clone)]
pub(super) enum Shape {
    Scalar(Scalar),
    Enum(BTreeMap<String, i128>),
    Struct(Arc<Structure>),
    /// With its number of dimensions.
    Array(Box<Shape>, usize),
}

pub(super) struct Structure {
    pub(super) info: Arc<StructTypeInfo>,
    pub(super) fields: Vec<Shape>,
    /// With those of the structures within it.
    pub(super) all_fields: usize,
    pub(super) types: Arc<Types>,
}

impl Structure {
    fn names(&self) -> impl Iterator<Item = &str> {
        self.info.fields.iter().map(|field| field.name.as_str())
    }

    fn position(&self, name: &str) -> Result<usize, String> {
        let found = self.names().position(|field| field == name);
        found.ok_or_else(|| format!("the structure has no field `{name}`{}", suggest(name, self.names())))
    }

    fn unpack(&self, variant: &Variant) -> Result<Vec<Variant>, String> {
        let not_ours = || format!("the value is not a structure of the type {}", self.info.node_id);
        let Variant::ExtensionObject(object @ ExtensionObject { body: Some(body) }) = variant else {
            return Err(not_ours());
        };
        if object.binary_type_id().node_id != self.info.encoding_ids.binary_id {
            return Err(not_ours());
        }
        let (context, mut bytes) = (self.types.context.context(), Vec::new());
        body.encode_binary(&mut bytes, &context).map_err(|error| error.to_string())?;
        let loader = DynamicTypeLoader::new(self.types.tree.clone());
        // The library takes a null array's length of -1 for a huge one, so each is made empty where it stops.
        let mut nulls = 0;
        let decoded = loop {
            let mut unread = bytes.as_slice();
            let decoded =
                loader.load_from_binary(&self.info.node_id, &mut unread, &context, None).ok_or_else(not_ours)?;
            let read = bytes.len() - unread.len();
            match (decoded, bytes[..read].last_chunk_mut::<4>()) {
                (Ok(decoded), _) => break ExtensionObject { body: Some(decoded) },
                (Err(error), Some(length @ [0xff, 0xff, 0xff, 0xff])) if error.to_string().contains("Array length") => {
                    if nulls == MAX_NULL_ARRAYS {
                        return Err(format!("the structure has more than {MAX_NULL_ARRAYS} null arrays"));
                    }
                    (*length, nulls) = ([0; 4], nulls + 1);
                }
                (Err(error), _) => return Err(error.to_string()),
            }
        };
        decoded.inner_as::<DynamicStructure>().map(|fields| fields.values().to_vec()).ok_or_else(not_ours)
    }

    fn pack(&self, fields: Vec<Variant>) -> Result<Variant, String> {
        let packed = DynamicStructure::new_struct(self.info.clone(), self.types.tree.clone(), fields);
        packed.map(|packed| Variant::ExtensionObject(ExtensionObject::new(packed))).map_err(|error| error.to_string())
    }
}

impl Shape {
    pub(super) fn kind(&self) -> Kind {
        match self {
            Self::Scalar(Scalar::Boolean) => Kind::Bool,
            Self::Scalar(Scalar::ByteString) => Kind::Array(Box::new(NumberType::U8.into())),
            Self::Scalar(Scalar::DateTime) => Kind::Time,
            Self::Scalar(Scalar::Guid) => Kind::Guid,
            Self::Scalar(Scalar::String | Scalar::LocalizedText | Scalar::NodeId) => Kind::Text { max_bytes: None },
            Self::Scalar(scalar) => number_type(*scalar).map_or(Kind::Any, Kind::from),
            Self::Enum(names) => {
                Kind::Named { stored: Box::new(NumberType::I32.into()), names: names.clone(), others: false }
            }
            Self::Struct(structure) => {
                let optional =
                    structure.info.fields.iter().filter(|field| field.is_optional).map(|field| field.name.clone());
                let fields = structure.names().map(str::to_owned).zip(structure.fields.iter().map(Self::kind));
                Kind::Struct { fields: fields.collect(), optional: optional.collect() }
            }
            Self::Array(item, rank) => (0..*rank).fold(item.kind(), |kind, _| Kind::Array(kind.into())),
        }
    }

    pub(super) fn all_fields(&self) -> usize {
        match self {
            Self::Scalar(_) | Self::Enum(_) => 0,
            Self::Struct(structure) => structure.all_fields,
            Self::Array(item, _) => item.all_fields(),
        }
    }

    fn scalar(&self) -> Scalar {
        match self {
            Self::Scalar(scalar) => *scalar,
            Self::Enum(_) => Scalar::Int32,
            Self::Struct(_) => Scalar::ExtensionObject,
            Self::Array(item, _) => item.scalar(),
        }
    }

    /// The shape that `parts` leads to.
    pub(super) fn at(&self, parts: &[Part]) -> Result<&Self, String> {
        parts.iter().try_fold(self, |shape, part| shape.part(part).map(|(shape, _)| shape))
    }

    /// The shape of a part, and its place among the items or fields.
    fn part(&self, part: &Part) -> Result<(&Self, usize), String> {
        match (self, part) {
            (Self::Array(item, 1), Part::Item(at)) => Ok((item, *at)),
            (Self::Struct(structure), Part::Field(name)) => {
                structure.position(name).map(|at| (&structure.fields[at], at))
            }
            (_, Part::Item(_)) => Err("only an array of one dimension has an index".to_owned()),
            (_, Part::Field(name)) => Err(format!("there is no field `{name}`: the server defines no structure here")),
        }
    }

    fn unpack(&self, variant: Variant) -> Result<Vec<Variant>, String> {
        match (self, variant) {
            (Self::Struct(structure), variant) => structure.unpack(&variant),
            (_, Variant::Array(array)) => Ok(array.values),
            _ => Err("the value is not an array".to_owned()),
        }
    }

    /// The stored value of the part of `variant` that `parts` leads to.
    pub(super) fn decode(&self, variant: Variant, parts: &[Part]) -> Result<Value, String> {
        if let Some((part, deeper)) = parts.split_first() {
            let ((shape, at), mut members) = (self.part(part)?, self.unpack(variant)?);
            return shape.decode(std::mem::take(member(&mut members, at)?), deeper);
        }
        match (self, variant) {
            (Self::Struct(structure), variant) => {
                let fields = structure.names().zip(&structure.fields).zip(structure.unpack(&variant)?);
                let present = fields.filter(|(_, field)| !field.is_empty());
                let decoded = present.map(|((name, shape), field)| Ok((name.to_owned(), shape.decode(field, &[])?)));
                decoded.collect::<Result<_, _>>().map(Value::Struct)
            }
            (_, Variant::Array(array)) => {
                let item = if let Self::Array(item, _) = self { item } else { self };
                let items = array.values.into_iter().map(|value| item.decode(value, &[])).collect::<Result<_, _>>()?;
                let rows = |items: Vec<Value>, length: &u32| {
                    items.chunks((*length as usize).max(1)).map(|row| Value::Array(row.to_vec())).collect()
                };
                let inner_lengths = array.dimensions.as_deref().and_then(|all| all.get(1..)).unwrap_or_default();
                if inner_lengths.len() >= super::resolve::MAX_NESTING {
                    return Err(format!("an array of {} dimensions cannot be used", inner_lengths.len() + 1));
                }
                Ok(Value::Array(inner_lengths.iter().rev().fold(items, rows)))
            }
            (_, Variant::Variant(inner)) => self.decode(*inner, &[]),
            (_, scalar) => decode_scalar(scalar),
        }
    }

    /// A variant of exactly this type, for a value that has passed its signal's checks.
    pub(super) fn encode(&self, stored: &Value) -> Result<Variant, String> {
        match (self, stored) {
            (Self::Struct(structure), Value::Struct(given)) => {
                let field = |(name, shape): (&str, &Self)| {
                    given.get(name).map_or(Ok(Variant::Empty), |value| shape.encode(value))
                };
                structure.pack(structure.names().zip(&structure.fields).map(field).collect::<Result<_, _>>()?)
            }
            (Self::Array(item, rank), _) => {
                let (mut level, mut dimensions) = (vec![stored], Vec::new());
                for _ in 0..*rank {
                    let rows: Option<Vec<_>> =
                        level.iter().map(|row| if let Value::Array(row) = row { Some(row) } else { None }).collect();
                    let rows = rows.filter(|rows| rows.iter().all(|row| row.len() == rows[0].len()));
                    let rows = rows.ok_or("the array's rows are not all of one length")?;
                    dimensions.push(rows.first().map_or(0, |row| row.len() as u32));
                    level = rows.into_iter().flatten().collect();
                }
                let values = level.into_iter().map(|value| item.encode(value)).collect::<Result<_, _>>()?;
                Ok(self.array(values, (*rank > 1).then_some(dimensions)))
            }
            _ => encode_scalar(self.scalar(), stored)
                .ok_or_else(|| format!("{stored} does not fit its type, {}", self.scalar())),
        }
    }

    /// `whole` with one part replaced. The rest stays as the server sent it.
    pub(super) fn replace(&self, whole: Variant, parts: &[Part], new: Variant) -> Result<Variant, String> {
        let Some((part, deeper)) = parts.split_first() else { return Ok(new) };
        let ((shape, at), mut members) = (self.part(part)?, self.unpack(whole)?);
        let old = member(&mut members, at)?;
        *old = shape.replace(std::mem::take(old), deeper, new)?;
        if let Self::Struct(structure) = self { structure.pack(members) } else { Ok(self.array(members, None)) }
    }

    fn array(&self, values: Vec<Variant>, dimensions: Option<Vec<u32>>) -> Variant {
        let value_type = self.scalar();
        let wrap = |item| match item {
            Variant::Variant(_) => item,
            bare if value_type == Scalar::Variant => Variant::Variant(Box::new(bare)),
            bare => bare,
        };
        Variant::Array(Box::new(Array { value_type, values: values.into_iter().map(wrap).collect(), dimensions }))
    }
}

fn member(members: &mut [Variant], at: usize) -> Result<&mut Variant, String> {
    let count = members.len();
    members.get_mut(at).ok_or_else(|| format!("there is no item {at}: the array has {count}"))
}

fn number_type(scalar: Scalar) -> Option<NumberType> {
    Some(match scalar {
        Scalar::SByte => NumberType::I8,
        Scalar::Byte => NumberType::U8,
        Scalar::Int16 => NumberType::I16,
        Scalar::UInt16 => NumberType::U16,
        Scalar::Int32 => NumberType::I32,
        Scalar::UInt32 | Scalar::StatusCode => NumberType::U32,
        Scalar::Int64 => NumberType::I64,
        Scalar::UInt64 => NumberType::U64,
        Scalar::Float => NumberType::F32,
        Scalar::Double => NumberType::F64,
        _ => return None,
    })
}

fn decode_scalar(variant: Variant) -> Result<Value, String> {
    Ok(match variant {
        Variant::Boolean(truth) => truth.into(),
        Variant::SByte(number) => number.into(),
        Variant::Byte(number) => number.into(),
        Variant::Int16(number) => number.into(),
        Variant::UInt16(number) => number.into(),
        Variant::Int32(number) => number.into(),
        Variant::UInt32(number) => number.into(),
        Variant::Int64(number) => number.into(),
        Variant::UInt64(number) => number.into(),
        Variant::Float(number) => number.into(),
        Variant::Double(number) => number.into(),
        Variant::StatusCode(status) => status.bits().into(),
        Variant::String(text) => text.as_ref().into(),
        Variant::LocalizedText(text) => text.text.as_ref().into(),
        Variant::QualifiedName(name) => name.name.as_ref().into(),
        // The library's own text drops what is below a millisecond.
        Variant::DateTime(time) => time.as_chrono().to_rfc3339().into(),
        Variant::ByteString(bytes) => bytes.as_ref().to_vec().into(),
        Variant::Guid(_) | Variant::NodeId(_) | Variant::ExpandedNodeId(_) => variant.to_string().into(),
        Variant::Empty => return Err("the node has no value".to_owned()),
        Variant::ExtensionObject(_) => {
            return Err("it is a union, or a structure with no DataTypeDefinition".to_owned());
        }
        other => return Err(format!("a value of the type {:?} cannot be used", other.scalar_type_id())),
    })
}

fn encode_scalar(scalar: Scalar, value: &Value) -> Option<Variant> {
    fn int<T: TryFrom<i128>>(value: &Value) -> Option<T> {
        value.as_i128()?.try_into().ok()
    }
    Some(match (scalar, value) {
        (Scalar::Boolean | Scalar::Variant, Value::Bool(truth)) => (*truth).into(),
        (Scalar::SByte, _) => int::<i8>(value)?.into(),
        (Scalar::Byte, _) => int::<u8>(value)?.into(),
        (Scalar::Int16, _) => int::<i16>(value)?.into(),
        (Scalar::UInt16, _) => int::<u16>(value)?.into(),
        (Scalar::Int32, _) => int::<i32>(value)?.into(),
        (Scalar::UInt32, _) => int::<u32>(value)?.into(),
        (Scalar::Int64, _) | (Scalar::Variant, Value::Int(_)) => int::<i64>(value)?.into(),
        (Scalar::UInt64, _) => int::<u64>(value)?.into(),
        (Scalar::StatusCode, _) => StatusCode::from(int::<u32>(value)?).into(),
        (Scalar::Float, _) => (value.as_f64()? as f32).into(),
        (Scalar::Double, _) | (Scalar::Variant, Value::Float(_)) => value.as_f64()?.into(),
        (Scalar::String | Scalar::Variant, Value::Text(text)) => text.as_str().into(),
        (Scalar::LocalizedText, Value::Text(text)) => LocalizedText::from(text.as_str()).into(),
        (Scalar::DateTime, Value::Text(text)) => DateTime::parse_from_rfc3339(text).ok()?.into(),
        (Scalar::Guid, Value::Text(text)) => text.parse::<Guid>().ok()?.into(),
        (Scalar::NodeId, Value::Text(text)) => text.parse::<NodeId>().ok()?.into(),
        (Scalar::ByteString, Value::Array(bytes)) => {
            ByteString::from(bytes.iter().map(int).collect::<Option<Vec<u8>>>()?).into()
        }
        _ => return None,
    })
}
