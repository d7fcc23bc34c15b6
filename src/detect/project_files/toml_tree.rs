//! Another tool's TOML file, in which anything may be missing or of the wrong type.

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::util::error::{Result, error};
use crate::util::text;

pub struct Document<'a> {
    root: Spanned<DeValue<'a>>,
    line_breaks: Vec<usize>,
}

/// A value, or the lack of one.
#[derive(Clone, Copy)]
pub struct TomlValue<'a> {
    value: Option<&'a Spanned<DeValue<'a>>>,
    line_breaks: &'a [usize],
}

impl<'a> Document<'a> {
    pub fn parse(source: &'a str) -> Result<Self> {
        let table = DeTable::parse(source).map_err(|cause| {
            error!("line {}: {}", text::line_at(source, cause.span().map_or(0, |span| span.start)), cause.message())
        })?;
        let root = Spanned::new(table.span(), DeValue::Table(table.into_inner()));
        Ok(Self { root, line_breaks: memchr::memchr_iter(b'\n', source.as_bytes()).collect() })
    }

    pub fn root(&self) -> TomlValue<'_> {
        TomlValue { value: Some(&self.root), line_breaks: &self.line_breaks }
    }
}

impl<'a> TomlValue<'a> {
    pub fn exists(self) -> bool {
        self.value.is_some()
    }

    pub fn get(self, key: &str) -> Self {
        Self { value: self.value.and_then(|value| value.get_ref().get(key)), ..self }
    }

    /// Follows keys that are separated by dots.
    pub fn at(self, path: &str) -> Self {
        path.split('.').fold(self, Self::get)
    }

    /// Empty unless it is a string.
    pub fn text(self) -> &'a str {
        self.value.and_then(|value| value.get_ref().as_str()).unwrap_or_default()
    }

    pub fn flag(self) -> Option<bool> {
        self.value?.get_ref().as_bool()
    }

    /// The items of a list; a single value counts as a list of one.
    pub fn items(self) -> Vec<Self> {
        match self.value.map(Spanned::get_ref) {
            Some(DeValue::Array(items)) => items.iter().map(|item| Self { value: Some(item), ..self }).collect(),
            Some(_) => vec![self],
            None => Vec::new(),
        }
    }

    pub fn texts(self) -> Vec<&'a str> {
        self.items().into_iter().map(Self::text).collect()
    }

    pub fn entries(self) -> impl Iterator<Item = (&'a str, Self)> {
        let table = self.value.and_then(|value| value.get_ref().as_table());
        table.into_iter().flatten().map(move |(key, value)| (&**key.get_ref(), Self { value: Some(value), ..self }))
    }

    /// A dependency's versions, which are either the whole value or its key `version`.
    pub fn version(self) -> &'a str {
        if self.text().is_empty() { self.get("version").text() } else { self.text() }
    }

    pub fn line(self) -> usize {
        let offset = self.value.map_or(0, |value| value.span().start);
        self.line_breaks.partition_point(|line_break| *line_break < offset) + 1
    }
}
