//! Serde carries the compressed blocks, with pending writes encoded as a flush would.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Array;
use crate::element::Element;
use crate::store::Store;

impl<T: Element, const D: usize> Serialize for Array<T, D> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.settled().serialize(serializer)
    }
}

impl<'de, T: Element, const D: usize> Deserialize<'de> for Array<T, D> {
    fn deserialize<S: Deserializer<'de>>(deserializer: S) -> Result<Self, S::Error> {
        Store::deserialize(deserializer).map(Self::from_store)
    }
}
