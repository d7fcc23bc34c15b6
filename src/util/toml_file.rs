//! The TOML files that people edit: errors name the line, and edits keep the comments.

use std::path::{Path, PathBuf};

use toml_edit::{Document, DocumentMut, Item, TableLike, Value};

use crate::util::error::{Error, Result, error};
use crate::util::text;

const LIMIT: u64 = 100_000;
/// The most keys in a table, or items in a list. Each costs a look-up at every prompt.
pub const MAX_ITEMS: usize = 200;

pub struct TomlFile {
    pub path: PathBuf,
    document: Document<String>,
}

/// A key with its value.
pub struct TomlEntry<'a> {
    /// In lower case with hyphens, however it was typed.
    pub key: String,
    pub item: &'a Item,
    /// File and line, for messages.
    pub place: String,
    pub line: usize,
}

impl TomlFile {
    /// A missing file reads as an empty one.
    pub fn read(path: &Path) -> Result<Self> {
        let source = text::read(path, LIMIT)?.unwrap_or_default();
        let document = Document::parse(source.clone()).map_err(|cause| {
            let line = text::line_at(&source, cause.span().map_or(0, |span| span.start));
            error!("{}:{line}: {}", path.display(), cause.message().trim())
                .hint("correct that line; a setting is written as `key = \"value\"`")
        })?;
        Ok(Self { path: path.to_owned(), document })
    }

    pub fn entries(&self) -> Result<Vec<TomlEntry<'_>>> {
        self.entries_of(self.document.as_table())
    }

    pub fn entries_of<'a>(&self, table: &'a dyn TableLike) -> Result<Vec<TomlEntry<'a>>> {
        if table.len() > MAX_ITEMS {
            return Err(error!("{} has a table of more than {MAX_ITEMS} keys", self.path.display()).hint("shorten it"));
        }
        let entry = |(key, item)| {
            let span = table.key(key).and_then(|key| key.span());
            TomlEntry { key: normal_key(key), item, place: self.place(span.clone()), line: self.line(span) }
        };
        Ok(table.iter().map(entry).collect())
    }

    pub fn place(&self, span: Option<std::ops::Range<usize>>) -> String {
        format!("{}:{}", self.path.display(), self.line(span))
    }

    fn line(&self, span: Option<std::ops::Range<usize>>) -> usize {
        text::line_at(self.document.raw(), span.map_or(0, |span| span.start))
    }

    /// A scalar as it was written, so that the version `9.10` without quotes does not become 9.1.
    pub fn scalar(&self, value: &Value) -> Option<String> {
        match value {
            Value::String(text) => Some(text.value().trim().to_owned()),
            Value::Array(_) | Value::InlineTable(_) => None,
            _ => self.document.raw().get(value.span()?).map(str::to_owned),
        }
    }

    /// The entry's value, with the items of a list joined by `separator`.
    pub fn text(&self, entry: &TomlEntry, separator: &str) -> Result<String> {
        let text = match entry.item.as_value() {
            Some(Value::Array(items)) => items
                .iter()
                .map(|item| self.scalar(item))
                .collect::<Option<Vec<_>>>()
                .map(|items| items.join(separator)),
            value => value.and_then(|value| self.scalar(value)),
        };
        text.ok_or_else(|| {
            error!("{}: `{}` must be a plain value", entry.place, entry.key)
                .hint(format!("write `{} = \"…\"`", entry.key))
        })
    }

    pub fn into_editable(self) -> DocumentMut {
        self.document.into_mut()
    }
}

impl TomlEntry<'_> {
    pub fn unknown<'k>(&self, known: impl IntoIterator<Item = &'k str> + Clone) -> Error {
        error!("{}: unknown key `{}`", self.place, text::excerpt(&self.key)).hint(text::did_you_mean(&self.key, known))
    }
}

pub fn normal_key(key: &str) -> String {
    key.trim().to_lowercase().replace('_', "-")
}

/// How `key` is spelled in `table`.
pub fn spelling(table: &dyn TableLike, key: &str) -> String {
    table.iter().map(|(name, _)| name).find(|name| normal_key(name) == key).unwrap_or(key).to_owned()
}

/// Sets a value and keeps the comments around the old one.
pub fn set(table: &mut dyn TableLike, key: &str, value: impl Into<Value>) {
    let mut value = value.into();
    match table.get_mut(&spelling(table, key)).and_then(Item::as_value_mut) {
        Some(old) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        None => drop(table.insert(key, Item::Value(value))),
    }
}
