//! Small made-up releases, published in a sandbox's mirrors the way each source publishes them.

use std::path::PathBuf;

use cudaup::model::platform::Platform;
use cudaup::util::digest::sha256;
use serde_json::{Value, json};

use super::Sandbox;
use super::archives::*;

pub fn target() -> String {
    Platform::host().target_dir()
}

/// Reports its release, its own path and its arguments.
pub fn nvcc(version: &str) -> Entry {
    program("bin/nvcc", &format!("echo \"nvcc {version} at $0: $*\""))
}

fn shared_library(name: &str) -> Vec<Entry> {
    let real = format!("lib{name}.so.12");
    vec![
        file(format!("include/{name}.h"), name),
        file(format!("lib/{real}"), noise(1, 100)),
        symlink(format!("lib/lib{name}.so"), &real),
    ]
}

/// NVIDIA's component names, each with its files laid out flat.
pub fn components(version: &str) -> Vec<(&'static str, Vec<Entry>)> {
    vec![
        (
            "cuda_nvcc",
            vec![
                nvcc(version),
                file("bin/nvcc.profile", "TOP = $(_HERE_)/..\n"),
                file("nvvm/libdevice/libdevice.10.bc", "bc"),
            ],
        ),
        ("cuda_cudart", [shared_library("cudart"), vec![file("lib/stubs/libcuda.so", "stub")]].concat()),
        ("cuda_cccl", vec![file("include/thrust/version.h", "thrust")]),
        ("cuda_gdb", vec![program("bin/cuda-gdb", "echo debugger")]),
        ("cuda_nvrtc", shared_library("nvrtc")),
        ("libcublas", shared_library("cublas")),
        ("libcusparse", shared_library("cusparse")),
        ("libnvjitlink", shared_library("nvJitLink")),
    ]
}

/// Moves `include` and `lib` below `targets/`.
pub fn in_targets(entries: Vec<Entry>) -> Vec<Entry> {
    let moved = |name: String| {
        if name.starts_with("include/") || name.starts_with("lib/") { format!("{}/{name}", target()) } else { name }
    };
    entries.into_iter().map(|entry| Entry { name: moved(entry.name), ..entry }).collect()
}

/// The payload of a runfile from CUDA 11 on, with everything that must be left out.
pub fn runfile_entries(version: &str) -> Vec<Entry> {
    let mut builds = vec![
        file("EULA.txt", "licence"),
        file("version.json", json!({"cuda": {"version": version}}).to_string()),
        program("NVIDIA-Linux-x86_64-550.54.15.run", "exit 99"),
        program("bin/cuda-uninstaller", "exit 99"),
        program("cuda_nvcc/bin/cuda-uninstaller", "exit 99"),
        file("nvidia_fs/usr/src/Makefile", "kernel module"),
        program("integration/nsight-compute/ncu", "exit 99"),
        program("nsight_compute/ncu", "cat \"${0%/*}/host/name\""),
        file("nsight_compute/host/name", "Nsight Compute"),
        program("nsight_systems/target-linux-x64/nsys", "echo Nsight Systems"),
        program("cuda_sanitizer_api/compute-sanitizer/compute-sanitizer", "echo sanitizer"),
        symlink(format!("cuda_cudart/{}/include/include", target()), &format!("{}/include", target())),
        symlink(format!("cuda_cudart/{}/lib/lib64", target()), &format!("{}/lib", target())),
    ];
    for (name, entries) in components(version) {
        let extras = vec![
            symlink("include", &format!("{}/include", target())),
            symlink("lib64", &format!("{}/lib", target())),
            file("LICENSE", name),
        ];
        builds.extend(below(name, [extras, in_targets(entries)].concat()));
    }
    [vec![program("./cuda-installer", "exit 99")], below("./builds", builds)].concat()
}

pub fn runfile_path(version: &str) -> String {
    format!("compute/cuda/{version}/local_installers/cuda_{version}_1.0_linux.run")
}

impl Sandbox {
    /// Puts a runfile on the mirror and into the catalog.
    pub fn publish_runfile(&self, version: &str, bytes: &[u8]) -> PathBuf {
        let (path, arch) = (runfile_path(version), Platform::host().arch());
        let row = format!(
            "{version}\t{arch}\thttps://developer.download.nvidia.com/{path}\t{}\t\t{}\n",
            sha256(bytes),
            bytes.len()
        );
        self.write("catalog.tsv", self.read("catalog.tsv") + &row);
        self.write(format!("mirror/{path}"), bytes)
    }

    /// Publishes and installs a runfile of each version.
    pub fn install(&self, versions: &[&str]) -> &Self {
        for version in versions {
            self.publish_runfile(version, &runfile(&runfile_entries(version)));
            self.run(&format!("install {version}")).ok();
        }
        self
    }

    /// Puts an archive on the mirror, and returns its entry for a manifest.
    pub fn publish_archive(&self, product: &str, name: &str, platform: &str, entries: Vec<Entry>) -> Value {
        let bytes = xz(&tar(&below("top-archive", [entries, vec![file("LICENSE", name)]].concat())));
        let path = format!("{name}/{platform}/{name}-{}.tar.xz", &sha256(&bytes)[..8]);
        self.write(format!("mirror/compute/{product}/redist/{path}"), &bytes);
        json!({"relative_path": path, "sha256": sha256(&bytes), "size": bytes.len().to_string()})
    }

    pub fn publish_manifest(&self, product: &str, label: &str, manifest: &Value) {
        self.write(format!("mirror/compute/{product}/redist/redistrib_{label}.json"), manifest.to_string());
    }

    pub fn publish_components(&self, version: &str, components: Vec<(&str, Vec<Entry>)>) -> Value {
        let mut manifest = json!({"release_date": "2024-01-01"});
        for (name, entries) in
            components.into_iter().chain([("nvidia_driver", vec![file("lib/libcuda.so.550", "driver")])])
        {
            manifest[name] = json!({"version": version});
            for platform in ["linux-x86_64", "linux-sbsa"] {
                manifest[name][platform] = self.publish_archive("cuda", name, platform, entries.clone());
            }
        }
        self.publish_manifest("cuda", version, &manifest);
        manifest
    }

    pub fn publish_redist(&self, version: &str) -> Value {
        self.publish_components(version, components(version))
    }

    pub fn publish_cudnn(&self, version: &str, cuda_majors: &[u32]) {
        let mut manifest = json!({"cudnn": {"version": version, "windows-arm64": {"relative_path": 1, "cuda13": {}}}});
        for (platform, major) in ["linux-x86_64", "linux-sbsa"]
            .iter()
            .flat_map(|platform| cuda_majors.iter().map(move |major| (platform, major)))
        {
            manifest["cudnn"][platform][format!("cuda{major}")] =
                self.publish_archive("cudnn", "cudnn", platform, cudnn(version, *major));
        }
        self.publish_manifest("cudnn", version.rsplit_once('.').unwrap().0, &manifest);
    }

    pub fn publish_conda(&self, name: &str, version: &str, depends: &[&str], entries: &[Entry]) {
        let folder = format!("channel/{}", Platform::host().conda_subdir());
        let (file, bytes) = (format!("{name}-{version}-0.conda"), conda(entries));
        let index = self.path(format!("{folder}/repodata.json"));
        let mut records: Value = std::fs::read(&index).map_or(json!({}), |json| serde_json::from_slice(&json).unwrap());
        records["packages.conda"][&file] = json!({"name": name, "version": version, "build": "0", "build_number": 0, "depends": depends, "sha256": sha256(&bytes), "size": bytes.len()});
        self.write(index, records.to_string());
        self.write(format!("{folder}/{file}"), bytes);
    }

    /// CUDA 12.4.1, beside a newer nvJitLink that a plain solver would take.
    pub fn publish_conda_toolkit(&self) {
        let profile =
            file("bin/nvcc.profile", "TOP = $(_HERE_)/../$(_TARGET_DIR_)\nINCLUDES += \"-I$(TOP)/include\"\n");
        self.publish_conda("cuda-toolkit", "12.4.1", &["cuda-compiler 12.4.1.*", "cuda-libraries 12.4.1.*"], &[]);
        self.publish_conda("cuda-compiler", "12.4.1", &["cuda-nvcc 12.4.131.*", "cxx-compiler"], &[]);
        self.publish_conda(
            "cuda-libraries",
            "12.4.1",
            &["cuda-cudart 12.4.127.*", "libcusparse 12.3.1.*", "libnvjitlink 12.4.127.*"],
            &[],
        );
        self.publish_conda(
            "cuda-nvcc",
            "12.4.131",
            &["cuda-nvcc-tools 12.4.131.*"],
            &[file("etc/conda/activate.d/nvcc.sh", "")],
        );
        self.publish_conda(
            "cuda-nvcc-tools",
            "12.4.131",
            &[],
            &[nvcc("12.4.1 conda"), profile, file("info/licenses/LICENSE", "EULA")],
        );
        let cudart =
            [in_targets(shared_library("cudart")), vec![symlink("lib/libcudart.so", "../targets/x/lib/libcudart.so")]]
                .concat();
        self.publish_conda("cuda-cudart", "12.4.127", &[], &cudart);
        self.publish_conda(
            "libcusparse",
            "12.3.1",
            &["libnvjitlink >=12.4.127,<13"],
            &in_targets(shared_library("cusparse")),
        );
        for version in ["12.4.127", "12.9.86"] {
            self.publish_conda(
                "libnvjitlink",
                version,
                &[],
                &in_targets(vec![file(format!("lib/libnvJitLink.so.{version}"), "")]),
            );
        }
    }

    /// A toolkit that cudaup did not install.
    pub fn foreign_toolkit(&self, folder: &str, version: &str) -> PathBuf {
        self.script(format!("{folder}/bin/nvcc"), &format!("echo foreign nvcc {version} \"$@\""));
        self.write(format!("{folder}/version.json"), json!({"cuda": {"version": version}}).to_string());
        self.write(format!("{folder}/lib64/libcudart.so.12"), "");
        self.path(folder)
    }

    /// A virtualenv that holds these files below `site-packages`.
    pub fn venv(&self, folder: &str, files: &[&str]) -> PathBuf {
        self.write(format!("{folder}/pyvenv.cfg"), "home = /usr/bin\n");
        self.dir(format!("{folder}/lib/python3.11/site-packages"));
        files.iter().for_each(|file| drop(self.write(format!("{folder}/lib/python3.11/site-packages/{file}"), "")));
        self.path(folder)
    }
}

pub fn cudnn(version: &str, cuda_major: u32) -> Vec<Entry> {
    let parts: Vec<&str> = version.split('.').collect();
    let header = format!(
        "#define CUDNN_MAJOR {}\n#define CUDNN_MINOR {}\n#define CUDNN_PATCHLEVEL {}\n",
        parts[0], parts[1], parts[2]
    );
    let real = format!("libcudnn.so.{}", parts[0]);
    vec![
        file("include/cudnn.h", header),
        file(format!("lib/{real}"), format!("{version} for {cuda_major}")),
        symlink("lib/libcudnn.so", &real),
    ]
}
