//! Times as the server holds them.
//!
//! So that a PLC whose clock is unset can keep a secure channel, the library is told to ignore clock skew. It then
//! takes the skew off every time that it decodes, values included, and a wrong clock would read as right.

use std::sync::Arc;

use opcua::client::Session;
use opcua::sync::RwLock;
use opcua::types::{BinaryDecodable, BinaryEncodable, ContextOwned, ExtensionObject, Variant};

#[derive(Clone)]
pub(super) struct Skew(Arc<RwLock<ContextOwned>>);

impl Skew {
    pub(super) fn of(session: &Session) -> Self {
        Self(session.context())
    }

    /// Puts the skew back into each time of a value that the session has just decoded.
    pub(super) fn restore(&self, value: &mut Variant) {
        match value {
            Variant::DateTime(time) => **time = **time + self.0.read().options().client_offset,
            Variant::Array(array) => array.values.iter_mut().for_each(|item| self.restore(item)),
            Variant::Variant(inner) => self.restore(inner),
            // The session decodes only the standard's structures.
            Variant::ExtensionObject(object) if !object.is_null() && object.binary_type_id().node_id.namespace == 0 => {
                *object = self.decode_again(object).unwrap_or_default();
            }
            _ => {}
        }
    }

    fn decode_again(&self, object: &ExtensionObject) -> Result<ExtensionObject, opcua::types::Error> {
        let mut options = self.0.read().options().clone();
        options.client_offset = -options.client_offset;
        let (context, mut bytes) = (ContextOwned::new_default(Default::default(), options), Vec::new());
        object.encode(&mut bytes, &context.context())?;
        ExtensionObject::decode(&mut bytes.as_slice(), &context.context())
    }
}
