//! `cudaup.toml`: what a project needs besides a version.

use std::path::Path;

use crate::config::{HostCompiler, LibraryPath};
use crate::model::component::{self, Profile};
use crate::model::library::{Library, LibraryRequest};
use crate::util::error::{Result, error};
use crate::util::toml_file::{self, TomlEntry, TomlFile};

pub const FILE: &str = "cudaup.toml";
const KEYS: [&str; 5] = ["profile", "components", "host-compiler", "library-path", "libraries"];

#[derive(Debug, Clone, Default)]
pub struct Manifest {
    pub profile: Option<Profile>,
    pub components: Vec<String>,
    pub host_compiler: Option<HostCompiler>,
    pub library_path: Option<LibraryPath>,
    pub libraries: Vec<LibraryRequest>,
}

impl Manifest {
    pub fn read(path: &Path) -> Result<Self> {
        let file = TomlFile::read(path)?;
        let mut manifest = Self::default();
        for entry in file.entries()? {
            let text = || file.text(&entry, ",");
            let here = |cause: crate::util::error::Error| cause.within(&entry.place);
            match &*entry.key {
                "profile" => manifest.profile = Some(text()?.parse().map_err(here)?),
                "components" => manifest.components = components(&file, &entry)?,
                "host-compiler" => manifest.host_compiler = Some(host_compiler(&text()?).map_err(here)?),
                "library-path" => manifest.library_path = Some(text()?.parse().map_err(here)?),
                "libraries" => manifest.libraries = libraries(&file, &entry)?,
                "version" | "cuda" | "cuda-version" => {
                    return Err(here(
                        error!("the toolkit's version does not go here")
                            .hint("delete that line, then run `cudaup use VERSION`"),
                    ));
                }
                name if Library::named(name).is_some() => {
                    return Err(here(
                        error!("`{}` is a library", entry.key).hint("move it below a `[libraries]` line"),
                    ));
                }
                _ => return Err(entry.unknown(KEYS)),
            }
        }
        Ok(manifest)
    }
}

fn components(file: &TomlFile, entry: &TomlEntry) -> Result<Vec<String>> {
    if file.text(entry, ",")?.split(',').count() > toml_file::MAX_ITEMS {
        return Err(
            error!("{}: it lists more than {} components", entry.place, toml_file::MAX_ITEMS).hint("name each once")
        );
    }
    let items = match entry.item.as_array() {
        Some(items) => {
            items.iter().map(|item| (file.scalar(item).unwrap_or_default(), file.place(item.span()))).collect()
        }
        None => {
            file.text(entry, ",")?.split(',').map(|word| (word.to_owned(), entry.place.clone())).collect::<Vec<_>>()
        }
    };
    let known = |typed: &str| match (component::parse(typed), Library::parse(typed)) {
        (Ok(name), _) if component::known().contains(&&*name) => Ok(name),
        (Err(cause), Ok(library)) => {
            Err(cause.hint(format!("take it out of that list, then run `cudaup library add {}`", library.name())))
        }
        (parsed, _) => parsed.and_then(|_| Err(component::unknown(typed))),
    };
    items.iter().map(|(typed, place)| known(typed).map_err(|cause| cause.within(place))).collect()
}

fn host_compiler(text: &str) -> Result<HostCompiler> {
    match text.parse()? {
        HostCompiler::Path(_) => Err(error!("a project cannot name a compiler by its path")
            .hint("write gcc@N here, or set the path in CUDAUP_HOST_COMPILER")),
        other => Ok(other),
    }
}

fn libraries(file: &TomlFile, entry: &TomlEntry) -> Result<Vec<LibraryRequest>> {
    let table = entry.item.as_table_like().ok_or_else(|| {
        error!("{}: `libraries` must be a table", entry.place)
            .hint("write `[libraries]`, then a line such as `cudnn = \"9\"`")
    })?;
    let request = |entry: &TomlEntry| match KEYS.contains(&&*entry.key) {
        true => Err(error!("`{}` is not a library", entry.key).hint("move it above the `[libraries]` line")),
        false => LibraryRequest::new(&entry.key, &file.text(entry, ",")?),
    };
    let mut requests: Vec<LibraryRequest> = Vec::new();
    for entry in file.entries_of(table)? {
        let request = request(&entry).map_err(|cause| cause.within(&entry.place))?;
        if requests.iter().any(|earlier| earlier.library == request.library) {
            return Err(error!("{}: {} is listed twice", entry.place, request.library).hint("keep one of those lines"));
        }
        requests.push(request);
    }
    Ok(requests)
}
