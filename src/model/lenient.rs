//! Reads another program's JSON into serde types without ever failing.
//!
//! Servers and harnesses leave fields out, send `null` or the wrong type, and add new events. One
//! odd field must not lose an answer that was paid for, so [`read`] follows these rules:
//!
//! | type | reads as |
//! |---|---|
//! | `String`, `u64`, `bool`, `Vec` | empty, 0 or `false` if missing or of another type |
//! | a struct | each field by these rules, even if the value is no object |
//! | an enum | the variant that a string names, or that an object's `type` names |
//! | `Option` | `None` if missing or null; see also [`if_string`], [`if_count`], [`if_object`] |
//! | `Value` | itself, or null if missing |
//!
//! So the types need no `#[serde(default)]` or `#[serde(tag)]`, and each enum needs a variant
//! marked `#[serde(other)]`.

use serde::de::value::{MapDeserializer, SeqDeserializer, StrDeserializer};
use serde::de::{
    DeserializeOwned, DeserializeSeed, EnumAccess, IntoDeserializer, VariantAccess, Visitor,
};
use serde::{Deserialize, Deserializer, forward_to_deserialize_any};
use serde_json::{Error, Value};

/// No real count is this large, and sums of larger ones would overflow.
const MAX_COUNT: u64 = u32::MAX as u64;

pub fn read<T: DeserializeOwned + Default>(value: &Value) -> T {
    T::deserialize(Lenient(value)).unwrap_or_default()
}

/// For `deserialize_with`: `None` unless the value is a string.
pub fn if_string<'de, D: Deserializer<'de>>(input: D) -> Result<Option<String>, D::Error> {
    read_if(input, Value::is_string)
}

/// For `deserialize_with`: `None` unless the value is a whole number, and not negative.
pub fn if_count<'de, D: Deserializer<'de>>(input: D) -> Result<Option<u64>, D::Error> {
    read_if(input, Value::is_u64)
}

/// For `deserialize_with`: `None` unless the value is an object.
pub fn if_object<'de, D: Deserializer<'de>, T: DeserializeOwned + Default>(
    input: D,
) -> Result<Option<T>, D::Error> {
    read_if(input, Value::is_object)
}

fn read_if<'de, D: Deserializer<'de>, T: DeserializeOwned + Default>(
    input: D,
    has_right_type: fn(&Value) -> bool,
) -> Result<Option<T>, D::Error> {
    let value = Value::deserialize(input)?;
    if has_right_type(&value) {
        Ok(Some(read(&value)))
    } else {
        Ok(None)
    }
}

#[derive(Clone, Copy)]
struct Lenient<'de>(&'de Value);

impl<'de> Deserializer<'de> for Lenient<'de> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.0.deserialize_any(visitor)
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_bool(self.0.as_bool().unwrap_or(false))
    }

    fn deserialize_u64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_u64(self.0.as_u64().unwrap_or(0).min(MAX_COUNT))
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_str(self.0.as_str().unwrap_or_default())
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.0.is_null() {
            visitor.visit_none()
        } else {
            visitor.visit_some(self)
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let items = self.0.as_array().map_or(&[][..], Vec::as_slice);
        visitor.visit_seq(SeqDeserializer::new(items.iter().map(Lenient)))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        // Indexing gives null for a missing key, and for a value that is no object.
        let entries = fields.iter().map(|&name| (name, Lenient(&self.0[name])));
        visitor.visit_map(MapDeserializer::new(entries))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _name: &'static str,
        _variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_enum(self)
    }

    forward_to_deserialize_any! {
        i8 i16 i32 i64 i128 u8 u16 u32 u128 f32 f64 char str bytes byte_buf
        unit unit_struct newtype_struct tuple tuple_struct map identifier ignored_any
    }
}

impl<'de> IntoDeserializer<'de, Error> for Lenient<'de> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> EnumAccess<'de> for Lenient<'de> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self), Error> {
        let tag = self.0.get("type").unwrap_or(self.0);
        let name = StrDeserializer::<Error>::new(tag.as_str().unwrap_or_default());
        Ok((seed.deserialize(name)?, self))
    }
}

/// A variant's fields stand beside its `type`, in the same object.
impl<'de> VariantAccess<'de> for Lenient<'de> {
    type Error = Error;

    fn unit_variant(self) -> Result<(), Error> {
        Ok(())
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(self)
    }

    fn tuple_variant<V: Visitor<'de>>(self, _length: usize, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_seq(visitor)
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.deserialize_struct("", fields, visitor)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[derive(Debug, Default, PartialEq, Deserialize)]
    #[serde(rename_all = "snake_case")]
    enum Event {
        Delta {
            text: String,
            counts: Vec<u64>,
            #[serde(deserialize_with = "if_string")]
            reason: Option<String>,
        },
        Stop,
        #[default]
        #[serde(other)]
        Unknown,
    }

    #[test]
    fn an_odd_field_leaves_the_others_readable() {
        let event = json!({"type": "delta", "counts": [3, "x", -1, u64::MAX], "reason": 7});
        let want = Event::Delta {
            text: String::new(),
            counts: vec![3, 0, 0, MAX_COUNT],
            reason: None,
        };
        assert_eq!(read::<Event>(&event), want);
    }

    #[test]
    fn an_odd_event_leaves_the_others_readable() {
        let events = json!([{"type": "new"}, {"type": 1}, null, [], {"type": "stop"}, "stop"]);
        let events: Vec<Event> = read(&events);
        assert!(events[..4].iter().all(|event| *event == Event::Unknown));
        assert_eq!(events[4..], [Event::Stop, Event::Stop]);
    }
}
