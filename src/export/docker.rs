//! A Dockerfile, and a compose file. NVIDIA's images serve where one fits, and cudaup on Ubuntu elsewhere.

use super::{Portable, yaml_string};
use crate::event::ExportEvent;
use crate::host::release;
use crate::model::library::CUDNN;
use crate::model::version::Version;
use crate::util::{table, text};

/// NVIDIA's `devel` and `runtime` images of one release.
struct Images {
    version: Version,
    distribution: &'static str,
    cudnn_tag: Option<&'static str>,
}

impl Images {
    /// The error says why none fits.
    fn find(needs: &Portable) -> Result<Self, String> {
        let mut cudnn_major = None;
        for request in &needs.libraries {
            // The images have NCCL and may have cuDNN, at versions of NVIDIA's choosing.
            match (request.library.name(), request.version.as_ref().map_or(&[][..], Version::parts)) {
                (CUDNN, major @ ([] | [_])) => cudnn_major = Some(major.first().copied()),
                ("nccl", [] | [2]) => {}
                _ => return Err(format!("NVIDIA's images cannot promise {request}")),
            }
        }
        let fitting = table::rows(include_str!("../../data/images.tsv")).filter_map(|row| {
            let version = Version::parse(row.get("version")).filter(|version| version.starts_with(&needs.cuda))?;
            let tag = row.get("cudnn_tag");
            // The tag lost its number after cuDNN 9 came.
            let major = tag.strip_prefix("cudnn").map(|number| number.parse().unwrap_or(9));
            let has_cudnn = cudnn_major.is_none_or(|wanted| major.is_some() && (wanted.is_none() || wanted == major));
            has_cudnn.then(|| Self {
                version,
                distribution: row.get("distribution"),
                cudnn_tag: cudnn_major.map(|_| tag),
            })
        });
        let with = text::join(needs.libraries.iter().filter(|request| request.library.name() == CUDNN));
        fitting.max_by_key(|images| (images.version.clone(), images.distribution)).ok_or_else(|| {
            format!(
                "NVIDIA has no known image of CUDA {}{}{with}",
                needs.cuda,
                if with.is_empty() { "" } else { " with " }
            )
        })
    }

    fn name(&self, flavour: &str) -> String {
        format!(
            "nvidia/cuda:{}-{}{flavour}-{}",
            self.version,
            self.cudnn_tag.map(|tag| format!("{tag}-")).unwrap_or_default(),
            self.distribution
        )
    }
}

const BUILD: &str = "FROM devel AS build\nCOPY . .\n# Replace this with the project's own build command.\nRUN make\n";
const RUN: &str = "WORKDIR /app\n# Narrow this to what the build made, and add a CMD.\nCOPY --from=build /src .\n";
const PLAIN_BASE: &str = "ubuntu:22.04";

pub fn dockerfile(needs: &Portable) -> String {
    let stages = match Images::find(needs) {
        Ok(images) => format!(
            "FROM {} AS devel\nWORKDIR /src\n\n{BUILD}\nFROM {} AS runtime\n{RUN}",
            images.name("devel"),
            images.name("runtime")
        ),
        Err(reason) => {
            ExportEvent::NoImage { reason: &reason }.report();
            format!(
                "{}\n{BUILD}\nFROM {PLAIN_BASE} AS runtime\nCOPY --from=devel /opt/cuda-runtime /opt/cuda-runtime\n\
                 ENV LD_LIBRARY_PATH=/opt/cuda-runtime NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute,utility\n{RUN}",
                devel_with_cudaup(needs)
            )
        }
    };
    format!("# Written by `cudaup export dockerfile` for CUDA {}.\n{stages}", needs.cuda)
}

/// Every value here is a number or a name from cudaup's own tables.
fn devel_with_cudaup(needs: &Portable) -> String {
    let components: String = needs.parts.named.iter().map(|name| format!(" -c {name}")).collect();
    let libraries: String = needs
        .libraries
        .iter()
        .map(|request| format!(" \\\n && cudaup library add {}@{}", request.library.name(), request.version_text()))
        .collect();
    let (variable, default) =
        (release::URL_VARIABLE, release::built_in_url().map(|url| format!("={url}")).unwrap_or_default());
    format!(
        r#"FROM {PLAIN_BASE} AS devel
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates curl g++ make \
 && rm -rf /var/lib/apt/lists/*
# The folder of a cudaup release: docker build --build-arg {variable}=...
ARG {variable}{default}
ENV CUDAUP_HOME=/opt/cudaup CUDAUP_FORWARD_COMPAT=never CUDAUP_INSTALL_DIR=/usr/local/bin NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute,utility
RUN curl -fsSL -o /tmp/install.sh "${{{variable}:?}}/install.sh" && sh /tmp/install.sh --quiet
WORKDIR /opt/cudaup/project
RUN cudaup use {cuda} --profile {profile}{components}{libraries}
SHELL ["/usr/local/bin/cudaup", "exec", "--project", "/opt/cudaup/project", "--", "/bin/sh", "-c"]
RUN mkdir /opt/cuda-runtime && IFS=: && for folder in $LD_LIBRARY_PATH; do cp -a "$folder"/*.so* /opt/cuda-runtime; done
ENTRYPOINT ["/usr/local/bin/cudaup", "exec", "--project", "/opt/cudaup/project", "--"]
CMD ["bash"]
WORKDIR /src
"#,
        cuda = needs.cuda,
        profile = needs.parts.profile,
    )
}

pub fn compose(versions: &[Portable]) -> String {
    let mut services = std::collections::BTreeMap::new();
    for needs in versions {
        let image = match Images::find(needs) {
            Ok(images) => format!("image: {}", images.name("devel")),
            Err(reason) => {
                ExportEvent::NoImageForService { reason: &reason }.report();
                // Compose expands `$` even here.
                let lines: String = devel_with_cudaup(needs)
                    .replace('$', "$$")
                    .lines()
                    .map(|line| format!("\n        {line}"))
                    .collect();
                format!("build:\n      args: [{}]\n      dockerfile_inline: |{lines}", release::URL_VARIABLE)
            }
        };
        services.insert(needs.cuda.clone(), image);
    }
    let service = |(cuda, image): (&Version, &String)| {
        format!(
            "  cuda-{}:\n    {image}\n    working_dir: /src\n    volumes: [{}]\n    deploy:\n      resources:\n        reservations:\n          \
             devices:\n            - driver: nvidia\n              count: all\n              capabilities: [gpu]\n",
            cuda.to_string().replace('.', "-"),
            yaml_string(".:/src")
        )
    };
    format!("# Written by `cudaup export compose`.\nservices:\n{}", services.iter().map(service).collect::<String>())
}
