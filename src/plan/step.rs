//! The kinds of change that a plan is made of.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::rc::Rc;

use crate::model::component::Parts;
use crate::model::origin::{Archive, SourceName};
use crate::model::version::Version;
use crate::project::file::FileEdit;
use crate::resolve::Resolved;
use crate::selection::{Toolkit, ToolkitRequest};
use crate::store::Installed;

#[derive(Debug, Clone)]
pub enum Step {
    Package(Box<PackageStep>),
    /// Looks for a package that lets an old driver run the toolkit. Only a trial tells which one serves.
    ForwardCompat(Rc<Target>),
    /// The shims, the views, and the other links that depend on what the toolkits hold.
    Shims,
    /// Notes that a project uses this store, so that a removal can name it.
    RegisterProject(PathBuf),
    /// Makes a first toolkit the default.
    Default(Version),
    /// Only a trial compile tells which compiler serves, and whether one has to be fetched.
    HostCompiler(Rc<Target>, Recheck),
    /// The links through which builds find the wheels of the Python environment.
    WheelLinks(Rc<Target>),
    File(FileEdit),
}

/// How much of what looks settled is done again.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Recheck {
    /// Even the host compiler's trial.
    Always,
    /// The links and the driver, and the compiler if it no longer looks right.
    IfUnsettled,
    /// Nothing, so that the plan is empty unless something is missing.
    Never,
}

/// The request that a step is for, and the toolkit that it came to.
#[derive(Debug)]
pub struct Target {
    pub asked: ToolkitRequest,
    /// As it was when the plan was made.
    pub outcome: Outcome,
    /// Set if the toolkit is a package, whose prefix an earlier step may create.
    pub package: Option<Resolved>,
}

/// The release that a request came to.
#[derive(Debug, Clone)]
pub struct Outcome {
    pub version: Version,
    /// `None` for a linked toolkit.
    pub source: Option<SourceName>,
    /// `None` as long as it does not exist.
    pub toolkit: Option<Toolkit>,
}

#[derive(Debug, Clone)]
pub struct PackageStep {
    pub resolved: Resolved,
    pub action: Action,
    pub root: PathBuf,
    /// The components that go in. One that is there already is replaced.
    pub arriving: BTreeSet<String>,
    pub reused: Vec<ReusedComponent>,
    /// What has to be fetched.
    pub archives: Vec<Archive>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Create,
    Extend,
    Repair,
}

/// A component that is copied from an installed toolkit instead of being fetched.
#[derive(Debug, Clone)]
pub struct ReusedComponent {
    pub component: String,
    pub from: Installed,
    /// What the copy writes.
    pub bytes: u64,
}

impl PackageStep {
    /// What to take out of an archive that holds everything.
    pub fn parts(&self) -> Parts {
        let mut parts = self.resolved.parts_in_release();
        self.arriving.iter().for_each(|name| parts.imply(name));
        parts
    }
}
