//! Serde carries a store as a sequence of byte records, so neither side holds a second copy.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{Error as _, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_bytes::ByteBuf;

use super::Store;
use crate::element::Element;

impl<T: Element, const D: usize> Serialize for Store<T, D> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.records().map(ByteBuf::from))
    }
}

impl<'de, T: Element, const D: usize> Deserialize<'de> for Store<T, D> {
    fn deserialize<De: Deserializer<'de>>(deserializer: De) -> Result<Self, De::Error> {
        deserializer.deserialize_seq(Records(PhantomData))
    }
}

struct Records<T, const D: usize>(PhantomData<T>);

impl<'de, T: Element, const D: usize> Visitor<'de> for Records<T, D> {
    type Value = Store<T, D>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the records of a compressed array")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut records: A) -> Result<Self::Value, A::Error> {
        let ends_early = || A::Error::custom("the stored array ends before its last block");
        let header: ByteBuf = records.next_element()?.ok_or_else(ends_early)?;
        let mut store = Store::from_header(&header).map_err(A::Error::custom)?;
        while let Some(record) = records.next_element::<ByteBuf>()? {
            store.push_record(&record).map_err(A::Error::custom)?;
        }
        store.shrink_to_fit();
        store.is_complete().then_some(store).ok_or_else(ends_early)
    }
}
