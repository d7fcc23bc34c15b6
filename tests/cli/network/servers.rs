//! Servers that pip, uv and conda cope with, and the certificates that they need.

use std::io::BufRead;
use std::process::{Child, Stdio};

use super::*;

#[test]
fn an_index_with_md5_links_installs_and_locks_with_sha256() {
    let sandbox = site().project("work", "13.0");
    sandbox.publish_wheel("nvidia-cudnn-cu13", "9.13.0.50", &[file("nvidia/cudnn/lib/libcudnn.so.9", "")]);
    let script = r#"cd ../index; for file in files/*; do
        sed -i "s/$(sha256sum <$file | cut -c-64)/$(md5sum <$file | cut -c-32)/; s/#sha256/#md5/" */index.html; done"#;
    sandbox.sh(script).ok();
    let sandbox = sandbox.with("PIP_INDEX_URL", serve_index(&sandbox).url).with("CUDAUP_SOURCE", "pypi");
    sandbox.write("work/cudaup.toml", "profile = 'minimal'\n[libraries]\ncudnn = '9'");
    sandbox.sh("cudaup mirror ../usb && cudaup lock && cudaup install").ok();
    for wheel in ["nvidia_cuda_nvcc", "nvidia_cudnn"] {
        let hash = format!("$(sha256sum ../index/files/{wheel}*$(uname -m).whl | cut -c-64)");
        sandbox.sh(&format!("grep -q {hash} cudaup.lock && grep -rq {hash} ../usb --include=index.html")).ok();
    }

    sandbox.sh("rm -r cudaup.lock ../store; for file in ../index/files/nvidia_nvvm*; do echo >>$file; done").ok();
    sandbox.run("lock").fails().says("wrong checksum: MD5");
    sandbox.run("install").fails().says("wrong checksum: MD5");
}

#[test]
fn a_server_without_ranges_gives_the_metadata_of_a_large_wheel() {
    let sandbox = site();
    publish_package(&sandbox, "kernels", "torch==2.5.1", 3_000_000);
    let pages = sandbox.clone();
    let server = Server::start(&sandbox.path("index"), move |request| match request.range {
        Some(_) => Answer::IgnoreRange,
        None => index_answer(&pages, request, |page| page),
    });
    assert_eq!(sandbox.with("PIP_INDEX_URL", server.url).run("suggest kernels --json").ok().json()["cuda"], "12.4");
}

#[test]
fn a_channel_may_answer_anything_for_the_compressed_index() {
    let sandbox = site();
    let answers: [fn() -> Answer; 3] = [
        || Answer::Status(400, String::new()),
        || Answer::Status(401, String::new()),
        || Answer::Page("<html>".into()),
    ];
    for answer in answers {
        let behaviour = move |request: &Request| if request.path.ends_with(".zst") { answer() } else { Answer::Normal };
        let server = Server::start(&sandbox.path("channel"), behaviour);
        sandbox.with("CUDAUP_CONDA_MIRROR", server.url).run(&format!("{FROM_CONDA} --dry-run")).ok();
    }
}

#[test]
fn packages_lie_at_the_base_url_also_for_a_lock() {
    let sandbox = site().project("work", "12.4");
    let (channel, storage) = (Server::plain(&sandbox.path("channel")), Server::plain(&sandbox.dir("storage")));
    let info = format!(r#"{{"info": {{"base_url": "{}/"}}, "#, storage.url);
    sandbox.sh(&format!("cd ../channel/linux-*; mv *.conda ../../storage; sed -i 's|^{{|{info}|' repodata.json")).ok();
    let sandbox = sandbox.with("CUDAUP_CONDA_MIRROR", channel.url);
    sandbox
        .sh(&format!("cudaup {FROM_CONDA} && cudaup lock && rm -r ../store && cudaup install && cudaup exec -- nvcc"))
        .ok();
}

#[test]
fn a_faulty_condarc_never_leads_to_the_public_channel() {
    let sandbox = site();
    let (mirror, proxy) = (Server::plain(&sandbox.path("channel")), Server::plain(&sandbox.dir("empty")));
    let sandbox = sandbox.with("HTTPS_PROXY", &proxy.url);
    sandbox.write("home/.condarc", format!("custom_channels:\r\n\u{a0}\u{a0}conda-forge:\u{a0}{}\r\n", mirror.url));
    sandbox.run(&format!("{FROM_CONDA} --dry-run")).ok();
    for faulty in ["channel_alias:URL", "channel_alias = URL", "channel_alias: [URL]", "custom_channels: URL"] {
        sandbox.write("home/.condarc", faulty.replace("URL", &mirror.url));
        sandbox.refuses(FROM_CONDA, ".condarc");
    }
    assert!(proxy.requests().is_empty());
}

struct TlsServer(Child, String);

impl TlsServer {
    fn start(sandbox: &Sandbox, files: &[&str]) -> Self {
        let mut command = sandbox.at(".").command("python3");
        command.arg(format!("{REPOSITORY}/tests/cli/network/tls_server.py")).args(files);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let port = std::io::BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self(child, format!("https://127.0.0.1:{port}"))
    }
}

impl Drop for TlsServer {
    fn drop(&mut self) {
        let _ = self.0.kill().and(self.0.wait());
    }
}

fn with_certificates() -> Option<Sandbox> {
    let script = "make() { openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 \
        -addext subjectAltName=IP:127.0.0.1 -subj /CN=$1 -keyout $1.key -out $1.pem ${@:2}; }; make ca
        make leaf -CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE; cat leaf.pem leaf.key >both.pem";
    has(&["openssl", "python3"]).then(site).inspect(|sandbox| drop(sandbox.at(".").sh(script).ok()))
}

#[test]
fn an_index_is_trusted_by_the_settings_of_the_tool_that_names_it() {
    let Some(sandbox) = with_certificates() else { return };
    let server = TlsServer::start(&sandbox, &["leaf.pem", "leaf.key", "ca.pem"]);
    let [authority, both] = ["ca.pem", "both.pem"].map(|name| sandbox.path(name).display().to_string());
    let (from_wheels, from_conda) = (format!("{FROM_WHEELS} --dry-run"), format!("{FROM_CONDA} --dry-run"));

    let pip = sandbox.with("PIP_INDEX_URL", format!("{}/index", server.1)).with("PIP_CLIENT_CERT", &both);
    pip.refuses(&from_wheels, "certificate");
    pip.with("PIP_CERT", "/absent.pem").refuses(&from_wheels, "/absent.pem does not exist");
    for variable in ["PIP_CERT", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"] {
        pip.with(variable, &authority).run(&from_wheels).ok();
    }
    let uv = sandbox.with("UV_DEFAULT_INDEX", format!("{}/index", server.1)).with("SSL_CLIENT_CERT", &both);
    uv.with("PIP_CERT", &authority).refuses(&from_wheels, "certificate");
    uv.with("SSL_CERT_FILE", &authority).run(&from_wheels).ok();

    let condarc = format!("channel_alias: {}/channel\nclient_ssl_cert: {both}\n", server.1);
    sandbox.write("home/.condarc", &condarc);
    sandbox.refuses(&from_conda, "certificate");
    sandbox.write("home/.condarc", format!("{condarc}ssl_verify: {authority}"));
    sandbox.run(&from_conda).ok();
}

#[test]
fn the_way_that_is_named_for_a_self_signed_server_works_for_that_host_alone() {
    let Some(sandbox) = with_certificates() else { return };
    let server = TlsServer::start(&sandbox, &["ca.pem", "ca.key"]);
    let pip = sandbox.with("PIP_INDEX_URL", format!("{}/index", server.1)).with("PIP_CERT", sandbox.path("ca.pem"));
    pip.refuses(FROM_WHEELS, "trusted-host");
    pip.with("PIP_TRUSTED_HOST", "127.0.0.1:1 localhost").refuses(FROM_WHEELS, "trusted-host");
    pip.with("PIP_TRUSTED_HOST", "127.0.0.1").run(FROM_WHEELS).ok();
}
