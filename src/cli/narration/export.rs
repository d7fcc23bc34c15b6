//! The words for `ExportEvent`.

use crate::event::ExportEvent::{self, *};
use crate::util::ui;

pub fn narrate(event: ExportEvent) {
    match event {
        ForwardCompatLeftOut => ui::say!(
            "This leaves out the forward-compatibility package, which suits only some machines; `cudaup exec` adds it"
        ),
        ClangNeedsCurand => ui::warning!(
            "clang's CUDA headers include one of cuRAND's, which the toolkit lacks; run `cudaup component add curand`"
        ),
        NoCondaComponent { component } => {
            ui::warning!("conda-forge has no package for the component {component}, so it is left out")
        }
        NoCondaLibrary { library } => ui::warning!("conda-forge has no package for {library}, so it is left out"),
        NoImage { reason } => ui::say!("{reason}, so the image installs it with cudaup"),
        NoImageForService { reason } => ui::say!("{reason}, so its service installs it with cudaup"),
        NoIpykernel { python } => {
            ui::warning!("{} has no ipykernel; run `pip install ipykernel` in it", python.display())
        }
        UnknownRelease { cuda, nearest } => {
            let nearest = nearest.map(|nearest| format!("; the nearest is {nearest}")).unwrap_or_default();
            ui::warning!("cudaup knows no CUDA {cuda}, so the export may name what does not exist{nearest}");
        }
    }
}
