//! Whether the libraries that the loader picks have the symbols that their users need.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::diagnose::Finding;
use crate::diagnose::Id;
use crate::diagnose::Severity::Error;
use crate::diagnose::facts::Facts;
use crate::diagnose::fix::Fix;
use crate::diagnose::inventory::is_torch;
use crate::diagnose::remedies;
use crate::host::elf::Symbols;
use crate::host::loader::{Found, Loaded, Rule};
use crate::model::library::is_cuda_soname;
use crate::model::library::{is_driver, stem};
use crate::python::packages::Distribution;
use crate::util::files;

const CUDA_SYMBOLS: [&str; 12] = [
    "cuda",
    "__cuda",
    "cublas",
    "cudnn",
    "cufft",
    "curand",
    "cusolver",
    "cusparse",
    "nccl",
    "nvrtc",
    "nvJitLink",
    "__nvJitLink",
];
const TORCH_SYMBOLS: [&str; 6] = ["_ZN3c10", "_ZNK3c10", "_ZN2at", "_ZNK2at", "_ZN5torch", "_ZNK5torch"];

pub struct SymbolCheck<'a> {
    facts: &'a Facts<'a>,
    symbols: HashMap<PathBuf, Option<Rc<Symbols>>>,
}

impl<'a> SymbolCheck<'a> {
    pub fn new(facts: &'a Facts<'a>) -> Self {
        Self { facts, symbols: HashMap::new() }
    }

    fn symbols_of(&mut self, path: &Path) -> Option<Rc<Symbols>> {
        let keep =
            |name: &[u8]| CUDA_SYMBOLS.iter().chain(&TORCH_SYMBOLS).any(|start| name.starts_with(start.as_bytes()));
        self.symbols.entry(path.to_owned()).or_insert_with(|| Symbols::read(path, keep).map(Rc::new)).clone()
    }

    /// The first symbol of these families that `user` needs and no provider has. `None` if any cannot be read.
    fn unresolved(
        &mut self,
        user: &Path,
        families: &[&str],
        providers: &[PathBuf],
    ) -> Option<(String, Option<String>)> {
        let user = self.symbols_of(user)?;
        let mut needed: Vec<_> =
            user.needed.iter().filter(|(name, _)| families.iter().any(|start| name.starts_with(start))).collect();
        for provider in providers {
            if !needed.is_empty() {
                let provider = self.symbols_of(provider)?;
                needed.retain(|(name, _)| !provider.defined.contains(name));
            }
        }
        needed.first().map(|symbol| (*symbol).clone())
    }

    pub fn cuda(&mut self, user: &Loaded, process: &[Loaded]) -> Option<Finding> {
        let facts = self.facts;
        let direct: Vec<&Loaded> = user
            .needs
            .iter()
            .map(|&position| &process[position])
            .filter(|need| is_cuda_soname(&need.name) && !is_driver(&need.name))
            .collect();
        let location = |loaded: &Loaded| loaded.path().map(Path::to_owned).or_else(|| facts.python_copy(&loaded.name));
        let mut providers: Vec<PathBuf> = direct.iter().map(|need| location(need)).collect::<Option<_>>()?;
        providers.first()?;
        providers.extend(process.iter().filter_map(location));
        let (symbol, linked_with) = self.unresolved(user.path()?, &CUDA_SYMBOLS, &providers)?;
        let by_name = |need: &&&Loaded| {
            symbol
                .trim_start_matches('_')
                .to_lowercase()
                .starts_with(&stem(&need.name)[3..].trim_end_matches("rt").to_lowercase())
        };
        let culprit = direct
            .iter()
            .find(|need| Some(&need.name) == linked_with.as_ref())
            .or_else(|| direct.iter().find(by_name))?;
        let found = culprit.found.clone().or_else(|| Some(Found { path: location(culprit)?, rule: Rule::Path }))?;
        let finding = Error
            .finding(
                Id::MissingSymbol,
                format!(
                    "{} gets a {} that is too old for it, from {}",
                    user.name,
                    culprit.name,
                    found.path.parent()?.display()
                ),
            )
            .evidence(format!("{} lacks {symbol}; chosen by {}", found.path.display(), found.rule))
            .fix(facts.get_rid_of(&found));
        Some(Finding { faulty_file: Some(found.path), ..finding })
    }

    /// Extensions find PyTorch's libraries loaded already, so they are checked against `torch/lib`.
    pub fn torch(&mut self, package: &Distribution, process: &[Loaded]) -> Option<Finding> {
        let (torch, extension) = (self.facts.package("torch")?, process.first()?);
        let is_module = |loaded: &&Loaded| {
            loaded.name.contains(".cpython-") || loaded.name.contains(".abi3.") || loaded.name.starts_with('_')
        };
        Some(extension).filter(is_module)?.elf.as_ref()?.needed.iter().find(|name| is_torch(name))?;
        let mut providers: Vec<PathBuf> = files::children(&torch.site.join("torch/lib"))
            .into_iter()
            .filter(|file| is_torch(files::name(file)))
            .collect();
        providers.first()?;
        providers.extend(process.iter().skip(1).filter_map(|loaded| Some(loaded.path()?.to_owned())));
        let (symbol, _) = self.unresolved(extension.path()?, &TORCH_SYMBOLS, &providers)?;
        let finding = Error
            .finding(
                Id::TorchExtensionAbi,
                format!(
                    "{} was built for another PyTorch than {}; the toolkit is not at fault",
                    package.name, torch.version
                ),
            )
            .evidence(format!("{} needs {symbol}", extension.path()?.display()))
            .fix(
                Fix::from(remedies::rebuild(package))
                    .remark("if it comes only as a wheel, install the torch that its makers name"),
            );
        Some(Finding { faulty_file: extension.path().map(Path::to_owned), ..finding })
    }
}
