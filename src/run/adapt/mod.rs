//! Gives a build the machine that it was written for, for one command, and only where it needs that.

pub mod flags;
mod gpu_flags;
pub mod notices;
pub mod nvidia_smi;
pub mod rules;
mod torch_flags;
mod usual_folder;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::architectures::GpuTargets;
use super::command_line;
use super::job::Job;
use super::prepared::Adapted;
use crate::detect::build_facts::{self, BuildFact, BuildFacts};
use crate::detect::constraint::FileLine;
use crate::environment::compiler_cache::RULES_VARIABLE;
use crate::environment::host_compiler::Compiler;
use crate::environment::{Change, Environment};
use crate::event::{Adaptation, RunEvent};
use crate::host::driver::Driver;
use crate::model::version::Version;
use crate::python::torch::Torch;
use crate::selection::Toolkit;
use crate::store::shims::{HOST_COMPILERS, NVIDIA_SMI};
use crate::util::error::Result;
use rules::Rules;

/// A command with all that is known of its build.
pub struct Build<'a> {
    pub job: &'a Job<'a>,
    pub facts: &'a BuildFacts,
    pub cuda: &'a Version,
    /// `None` in a dry run that would install it.
    pub toolkit: Option<&'a Toolkit>,
    pub compiler: Option<Compiler>,
    /// `CC` and `CXX` will name that compiler.
    pub with_cc: bool,
    pub gpus: &'a GpuTargets,
}

impl Build<'_> {
    pub fn adapt(&self, adapted: &mut Adapted) -> Result<()> {
        let (job, cwd) = (self.job, self.job.context.cwd()?);
        let is_build = command_line::is_build(job.command, cwd);
        let mut facts = if is_build { self.facts.clone() } else { BuildFacts::new() };
        let typed = build_facts::in_line(&command_line::words(job.command).join(" "));
        facts.extend(typed.into_iter().map(|fact| (fact, FileLine { file: "the command".into(), line: 0 })));
        for (file, code) in command_line::scripts(job.command, cwd).into_iter().filter(|_| is_build) {
            facts.extend(
                build_facts::in_build_file(&code)
                    .into_iter()
                    .map(|(fact, line)| (fact, FileLine { file: file.clone(), line })),
            );
        }
        self.warn(&facts);
        usual_folder::adapt(job, self.toolkit, &facts, adapted)?;
        if !is_build && adapted.private_folders().is_empty() {
            adapted
                .adaptations
                .extend(self.toolkit.and_then(|toolkit| usual_folder::left_as_it_is(job, toolkit, self.facts)));
        }
        if job.as_written {
            return Ok(());
        }
        let rules = self.rules(is_build);
        adapted.adaptations.extend(flags::foreseen(&rules, &facts, &self.users_vars()));
        self.show_toolkit_to_host_compiler(&facts, adapted);
        self.stand_in_for_gpu(&facts, is_build, adapted);
        self.pass_host_compiler_through_shim(&rules, adapted);
        self.keep_torch_for_develop(adapted);
        self.lead_find_cuda_to_shim(adapted);
        adapted.changes.push(Change::Set(RULES_VARIABLE, serde_json::to_string(&rules).unwrap_or_default().into()));
        Ok(())
    }

    fn users_vars(&self) -> crate::util::vars::Vars {
        Environment::of(self.job.context).users_vars
    }

    fn has_gpu(&self) -> bool {
        !Driver::at_a_glance(&self.users_vars()).gpus.is_empty()
    }

    fn warn(&self, facts: &BuildFacts) {
        let lacking = facts.iter().find_map(|(fact, place)| match fact {
            BuildFact::Uses(api) if !api.is_in(self.cuda) => Some((api, place)),
            _ => None,
        });
        if let Some((api, place)) = lacking {
            RunEvent::LacksApi { name: api.name(), place, cuda: &self.cuda.series() }.report();
        }
        if let Some(place) = facts.get(&BuildFact::AsksTorchForGpu)
            && !facts.contains_key(&BuildFact::ReadsForceCuda)
            && !self.has_gpu()
        {
            RunEvent::AsksTorchForGpu { place }.report();
        }
    }

    fn rules(&self, is_build: bool) -> Rules {
        let (vars, has) = (self.users_vars(), |fact| self.facts.contains_key(&fact));
        let uses_torch = has(BuildFact::CompilesAgainst("torch")) || !is_build;
        let torch = if uses_torch { self.job.python().as_ref().and_then(Torch::of) } else { None };
        let program = |variable: &str, own: Option<PathBuf>, usual: &str| match own {
            Some(own) if self.with_cc => vec![own.to_string_lossy().into_owned()],
            _ => vars.text(variable).and_then(|words| shlex::split(&words)).unwrap_or(vec![usual.into()]),
        };
        let own = self
            .compiler
            .as_ref()
            .filter(|compiler| !super::compiler::is_default(&Environment::of(self.job.context), compiler));
        Rules {
            cuda: self.cuda.series(),
            gpus: self.gpus.archs(),
            are_gpus_known: self.gpus.are_known,
            is_gpu_described: self.job.described.is_some(),
            is_warp_synchronous: has(BuildFact::WarpSynchronous),
            place_of_architectures: self
                .facts
                .iter()
                .find(|(fact, _)| matches!(fact, BuildFact::Architecture(_)))
                .map(|(_, place)| place.to_string()),
            own_compiler: if self.job.is_cross {
                crate::environment::cross::compiler(self.job.context, self.cuda)
            } else {
                own.map(|compiler| compiler.cxx.clone())
            },
            newest_gcc: self
                .toolkit
                .and_then(|toolkit| crate::environment::host_compiler::gcc_limit(&toolkit.root, self.cuda)),
            oldest_standard: (has(BuildFact::UsesCccl) && self.cuda.major() >= 13).then_some(17),
            oldest_standard_of_torch: torch.as_ref().and_then(Torch::oldest_standard),
            lacks_at_check: has(BuildFact::UsesAtCheck) && torch.is_some_and(|torch| !torch.has_at_check()),
            host_compilers: [
                program("CC", self.compiler.as_ref().map(Compiler::cc), "gcc"),
                program("CXX", self.compiler.as_ref().map(|compiler| compiler.cxx.clone()), "g++"),
            ],
        }
    }

    /// CMake would take these folders for the compiler's own, and leave them out of a build that later runs without cudaup.
    fn show_toolkit_to_host_compiler(&self, facts: &BuildFacts, adapted: &mut Adapted) {
        let is_cmake = self.job.context.cwd().is_ok_and(|cwd| command_line::may_start_cmake(self.job.command, cwd));
        if self.job.is_cross {
            return;
        }
        let is_needed = facts.contains_key(&BuildFact::HostUsesToolkit) && !is_cmake;
        if !is_needed && !facts.contains_key(&BuildFact::LinksDriver) {
            return;
        }
        adapted.adaptations.push(Adaptation::HostCompilerFindsToolkit);
        let Some((root, lib)) = self.toolkit.and_then(|toolkit| Some((&toolkit.root, toolkit.lib.as_ref()?))) else {
            return;
        };
        if is_needed {
            let headers: Vec<PathBuf> = ["include", "include/cccl"]
                .iter()
                .map(|folder| root.join(folder))
                .filter(|folder| folder.is_dir())
                .collect();
            adapted.changes.extend([
                Change::Prepend("C_INCLUDE_PATH", headers.clone()),
                Change::Prepend("CPLUS_INCLUDE_PATH", headers),
                Change::Prepend("LIBRARY_PATH", vec![lib.clone()]),
            ]);
        }
        adapted.changes.push(Change::Prepend("LIBRARY_PATH", vec![lib.join("stubs")]));
    }

    fn stand_in_for_gpu(&self, facts: &BuildFacts, is_build: bool, adapted: &mut Adapted) {
        let is_described = self.job.described.is_some() && self.gpus.are_known;
        let forces = facts.contains_key(&BuildFact::ReadsForceCuda) && self.users_vars().raw("FORCE_CUDA").is_none();
        let answers = is_described
            && (is_build || facts.contains_key(&BuildFact::AsksNvidiaSmi) && command_line::is_shell(self.job.command));
        if (!forces && !answers) || self.has_gpu() {
            return;
        }
        let has_cpu_torch = self
            .job
            .python()
            .is_some_and(|python| Torch::of(&python).is_some() && crate::selection::python::cuda_of(&python).is_none());
        if forces && !has_cpu_torch {
            adapted.changes.push(Change::Set("FORCE_CUDA", "1".into()));
            adapted.adaptations.push(Adaptation::ForceCuda);
        }
        if answers {
            adapted.changes.extend(
                self.shim(NVIDIA_SMI).and_then(|shim| Some(Change::Prepend("PATH", vec![shim.parent()?.to_owned()]))),
            );
            adapted.changes.extend(self.job.described.as_ref().map(nvidia_smi::description));
            adapted.adaptations.extend(
                facts
                    .contains_key(&BuildFact::AsksNvidiaSmi)
                    .then(|| Adaptation::NvidiaSmi { gpu: self.gpus.archs()[0].clone() }),
            );
        }
    }

    /// PyTorch compiles an extension's C++ without nvcc, and with the same flags.
    fn pass_host_compiler_through_shim(&self, rules: &Rules, adapted: &mut Adapted) {
        let is_refused = |fact: &BuildFact| matches!(fact, BuildFact::Standard(year) if Some(*year) < rules.oldest_standard_of_torch);
        let is_needed = self.facts.keys().any(is_refused)
            || rules.lacks_at_check
            || self.facts.contains_key(&BuildFact::RelativeIncludes);
        if is_needed && self.facts.contains_key(&BuildFact::CompilesAgainst("torch")) {
            let set = |(variable, name)| Some(Change::Set(variable, OsString::from(self.shim(name)?)));
            adapted.changes.extend(["CC", "CXX"].into_iter().zip(HOST_COMPILERS).filter_map(set));
        }
    }

    /// From setuptools 80, `develop` has pip run `setup.py` a second time.
    fn keep_torch_for_develop(&self, adapted: &mut Adapted) {
        const VARIABLE: &str = "PIP_NO_BUILD_ISOLATION";
        if self.facts.contains_key(&BuildFact::CompilesAgainst("torch"))
            && self.users_vars().get(VARIABLE).is_none()
            && self.job.context.cwd().is_ok_and(|cwd| command_line::runs_setup_py_develop(self.job.command, cwd))
        {
            // pip reads its variable the other way round.
            adapted.changes.push(Change::Set(VARIABLE, "0".into()));
            adapted.adaptations.push(Adaptation::DevelopWithoutIsolation);
        }
    }

    /// CMake's old FindCUDA asks nvcc for its real prefix, and would then start the nvcc there, past the shim.
    fn lead_find_cuda_to_shim(&self, adapted: &mut Adapted) {
        const VARIABLE: &str = "CUDA_NVCC_EXECUTABLE";
        let view = self.toolkit.and_then(|toolkit| Environment::of(self.job.context).view(toolkit));
        if let Some(view) = view.filter(|_| self.users_vars().get(VARIABLE).is_none()) {
            adapted.changes.push(Change::Set(VARIABLE, view.join("bin/nvcc").into()));
        }
    }

    fn shim(&self, name: &str) -> Option<PathBuf> {
        self.job.context.stores().map(|store| store.adapter_shim(name)).find(|shim| Path::exists(shim))
    }
}
