//! Reads what Rust's `Debug` prints, such as `Atomic(Update(Add), Global)`, and gives it to `serde`.
//!
//! So a new operation has a text form as soon as it is declared.

use serde::de::value::{Error, SeqDeserializer};
use serde::de::{self, DeserializeSeed, Deserializer, EnumAccess, IntoDeserializer, VariantAccess, Visitor};

/// A word or a quoted string, with what follows it in brackets. A list has no word. The names of fields are dropped.
#[derive(Clone, Debug)]
pub(super) struct Term<'t> {
    pub word: &'t str,
    pub parts: Vec<Term<'t>>,
}

/// Skips white space, and then this prefix if it is there.
pub(super) fn eat(text: &mut &str, prefix: &str) -> bool {
    text.trim_start().strip_prefix(prefix).map(|rest| *text = rest).is_some()
}

/// The next name, number or quoted string, which may be empty.
pub(super) fn word<'t>(text: &mut &'t str) -> &'t str {
    let start = text.trim_start();
    let end = match start.strip_prefix('"') {
        Some(quoted) => quoted.find('"').map(|length| length + 2),
        None => start.find(|letter: char| !letter.is_alphanumeric() && !"_.-#".contains(letter)),
    };
    let (word, rest) = start.split_at(end.unwrap_or(start.len()));
    *text = rest;
    word
}

impl<'t> Term<'t> {
    pub fn read(text: &mut &'t str) -> Option<Self> {
        let mut term = Self { word: word(text), parts: Vec::new() };
        let Some((_, close)) = [("(", ")"), ("{", "}"), ("[", "]")].into_iter().find(|(open, _)| eat(text, open))
        else {
            return (!term.word.is_empty()).then_some(term);
        };
        while !eat(text, close) {
            let part = Self::read(text)?;
            if !eat(text, ":") {
                term.parts.push(part);
                eat(text, ",");
            }
        }
        Some(term)
    }

    fn only_part(&self) -> Result<&Self, Error> {
        match &self.parts[..] {
            [only] => Ok(only),
            parts => Err(de::Error::invalid_length(parts.len(), &"one part in brackets")),
        }
    }
}

impl<'de> IntoDeserializer<'de> for &Term<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserializer<'de> for &Term<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.word {
            word if let Ok(truth) = word.parse() => visitor.visit_bool(truth),
            word if let Ok(number) = word.parse() => visitor.visit_u64(number),
            word if let Ok(number) = word.parse() => visitor.visit_i64(number),
            word if word.starts_with('"') => visitor.visit_str(word.trim_matches('"')),
            "None" => visitor.visit_none(),
            "Some" => visitor.visit_some(self.only_part()?),
            _ => SeqDeserializer::new(self.parts.iter()).deserialize_any(visitor),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Error> {
        visitor.visit_enum(self)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct newtype_struct
        seq tuple tuple_struct map struct identifier ignored_any
    }
}

impl<'de> EnumAccess<'de> for &Term<'_> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self), Error> {
        Ok((seed.deserialize(self.word.into_deserializer())?, self))
    }
}

impl<'de> VariantAccess<'de> for &Term<'_> {
    type Error = Error;

    fn unit_variant(self) -> Result<(), Error> {
        SeqDeserializer::new(self.parts.iter()).end()
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(self.only_part()?)
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_any(visitor)
    }

    fn struct_variant<V: Visitor<'de>>(self, _: &[&str], visitor: V) -> Result<V::Value, Error> {
        self.deserialize_any(visitor)
    }
}
