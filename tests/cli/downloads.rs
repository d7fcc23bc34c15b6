use std::time::{Duration, Instant};

use crate::support::archives::*;
use crate::support::fixtures::*;
use crate::support::server::*;
use crate::support::*;

/// A runfile of about `size` bytes behind a server.
fn served(size: usize, behaviour: impl Fn(&Request) -> Answer + Send + Sync + 'static) -> (Sandbox, Server, usize) {
    let sandbox = Sandbox::new();
    let bytes = makeself(
        Spelling::Head,
        &[tar(&[runfile_entries("12.4.1"), vec![file("./builds/libcublas/big", noise(7, size))]].concat())],
    );
    sandbox.publish_runfile("12.4.1", &bytes);
    let server = Server::start(&sandbox.path("mirror"), behaviour);
    (sandbox.with("CUDAUP_NVIDIA_MIRROR", &server.url).with("CUDAUP_SOURCE", "runfile"), server, bytes.len())
}

#[track_caller]
fn installs(sandbox: &Sandbox) -> Run {
    let run = sandbox.run("install 12.4.1").ok();
    sandbox.run("verify").ok().prints("12.4.1: ok");
    assert!(!sandbox.snapshot().contains("downloads/"));
    run
}

/// Starts an install, and interrupts it once `bytes` are on disk.
fn interrupt(sandbox: &Sandbox, bytes: u64) {
    // Tests that run as a background job inherit an ignored SIGINT.
    let command = ["--default-signal=INT", CUDAUP, "install", "12.4.1"];
    let mut child = sandbox.command("env").args(command).stderr(std::process::Stdio::null()).spawn().unwrap();
    let deadline = Instant::now() + Duration::from_secs(60);
    while cudaup::util::files::tree_size(&sandbox.store().join("downloads")) < bytes {
        assert!(Instant::now() < deadline);
        std::thread::sleep(Duration::from_millis(10));
    }
    sandbox.sh(&format!("kill -INT {}", child.id())).ok();
    assert!(!child.wait().unwrap().success());
}

#[test]
fn a_big_file_comes_over_several_ranges_and_each_byte_once() {
    let (sandbox, server, size) = served(30 << 20, |_| Answer::Normal);
    assert!(installs(&sandbox).err.lines().count() < 10);
    assert_eq!((server.requests().len(), server.bytes_sent()), (5, size + 1));
}

#[test]
fn dropped_connections_resume_for_as_long_as_they_make_progress() {
    let (sandbox, server, size) = served(900_000, |_| Answer::Drop(100_000));
    installs(&sandbox);
    assert!(server.requests().len() > 9 && server.bytes_sent() == size + 1);
}

#[test]
fn ctrl_c_keeps_what_has_arrived() {
    let (sandbox, server, size) =
        served(900_000, |request| if request.repeat == 1 { Answer::Stall(500_000) } else { Answer::Normal });
    interrupt(&sandbox, 500_000);
    sandbox.run("list").ok().prints_only("");
    installs(&sandbox).says("resuming");
    assert!(server.bytes_sent() <= size + 2);
    assert!(!sandbox.snapshot().contains("staging/"));
}

#[test]
fn silence_times_out_and_slowness_does_not() {
    let (sandbox, server, _) =
        served(100_000, |request| if request.repeat == 1 { Answer::Stall(50_000) } else { Answer::Trickle(40) });
    installs(&sandbox.with("CUDAUP_TIMEOUT", "2"));
    assert_eq!(server.requests().len(), 3);
}

#[test]
fn busy_servers_are_retried_after_the_wait_that_they_ask_for() {
    let (sandbox, ..) = served(1000, |request| match request.repeat {
        0 | 2 => Answer::Status(429, "Retry-After: 1\r\n".into()),
        3 => Answer::Status(503, String::new()),
        _ => Answer::Normal,
    });
    installs(&sandbox).says("429 Too Many Requests; retrying in 1");
    let (sandbox, server, _) = served(1000, |_| Answer::Status(503, "Retry-After: 0\r\n".into()));
    sandbox.refuses("install 12.4.1", "503");
    assert_eq!(server.requests().len(), 6);
}

#[test]
fn servers_without_working_ranges_still_serve() {
    installs(&served(9 << 20, |_| Answer::IgnoreRange).0);
    installs(&served(9 << 20, |request| if request.repeat > 1 { Answer::IgnoreRange } else { Answer::Normal }).0);
    installs(
        &served(
            9 << 20,
            |request| if request.range.is_some() { Answer::Status(416, String::new()) } else { Answer::Normal },
        )
        .0,
    );
    installs(
        &served(900_000, |request| if request.repeat == 1 { Answer::Drop(400_000) } else { Answer::IgnoreRange }).0,
    );
}

#[test]
fn a_file_that_changes_between_attempts_is_fetched_again_from_the_start() {
    let (sandbox, ..) = served(900_000, |request| match request.repeat {
        1 => Answer::Drop(400_000),
        2 => Answer::Instead(noise(8, 950_000)),
        _ => Answer::Normal,
    });
    installs(&sandbox).says("again from the start");
}

#[test]
fn a_poisoned_partial_download_is_discarded_once() {
    for poison in [noise(9, 1000), noise(9, 2_000_000)] {
        let (sandbox, ..) = served(900_000, |_| Answer::Normal);
        let hash = cudaup::util::digest::sha256_of_file(&sandbox.path("mirror").join(runfile_path("12.4.1"))).unwrap();
        sandbox.write(format!("store/downloads/{hash}/0"), poison);
        installs(&sandbox).says("again from the start");
    }
}

#[test]
fn redirects_are_followed() {
    let (sandbox, origin, _) = served(1000, |_| Answer::Normal);
    let front = Server::start(&sandbox.root, move |request| {
        Answer::Status(302, format!("Location: {}{}\r\n", origin.url, request.path))
    });
    installs(&sandbox.with("CUDAUP_NVIDIA_MIRROR", front.url));
}

/// Wants the login `ann:s3cr@t` in `header`.
fn guarded(header: &'static str, refusal: u16) -> impl Fn(&Request) -> Answer {
    move |request| match request.headers.lines().any(|line| line == format!("{header}: Basic YW5uOnMzY3JAdA==")) {
        true => Answer::Normal,
        false => Answer::Status(refusal, String::new()),
    }
}

#[test]
fn a_proxy_gets_its_password_and_no_proxy_bypasses_it() {
    let (sandbox, proxy, _) = served(1000, guarded("proxy-authorization", 407));
    let sandbox = sandbox.with("CUDAUP_NVIDIA_MIRROR", CLOSED);
    sandbox.with("http_proxy", &proxy.url).refuses("install 12.4.1", "HTTPS_PROXY=http://USER");
    let sandbox = sandbox.with("HTTP_PROXY", proxy.url.replace("//", "//ann:s3cr%40t@"));
    sandbox.with("NO_PROXY", "127.0.0.1").refuses("install 12.4.1", "cannot reach").never("s3cr");
    installs(&sandbox);
}

#[test]
fn mirror_credentials_work_and_never_show() {
    let (sandbox, server, _) = served(1000, guarded("authorization", 401));
    sandbox.refuses("install 12.4.1", "netrc");
    sandbox
        .with("CUDAUP_NVIDIA_MIRROR", server.url.replace("//", "//ann:wr0ng@"))
        .refuses("install 12.4.1", "401")
        .never("wr0ng");
    let with_login = sandbox.with("CUDAUP_NVIDIA_MIRROR", server.url.replace("//", "//ann:s3cr%40t@"));
    with_login
        .sh("cudaup use 12.4.1 --json; cudaup lock --json; cudaup config list; cudaup show; cat cudaup.lock")
        .ok()
        .never("s3cr");
    sandbox.sh(r#"! grep -r s3cr "$CUDAUP_HOME" && cudaup uninstall 12.4.1"#).ok();
    sandbox.write(
        "home/.netrc",
        "machine other login x password y\r\nmachine 127.0.0.1\r\n  login ann\r\n  password \"s3cr@t\"\r\n",
    );
    installs(&sandbox);
}

#[test]
fn a_private_certificate_authority_is_trusted_through_ssl_cert_file() {
    if !has(&["openssl"]) {
        return;
    }
    let (sandbox, ..) = served(1000, |_| Answer::Normal);
    let script = r#"key="-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2"
        openssl req -x509 $key -subj /CN=authority -keyout ca.key -out ca.pem 2>/dev/null
        openssl req -x509 $key -subj /CN=mirror -CA ca.pem -CAkey ca.key -keyout key.pem -out cert.pem \
            -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1 2>/dev/null
        (cd ../mirror && exec openssl s_server -WWW -accept 127.0.0.1:0 -cert ../work/cert.pem -key ../work/key.pem) >log 2>&1 &
        trap "kill $!" EXIT
        for _ in $(seq 200); do grep -q ACCEPT log && break; sleep 0.05; done
        export CUDAUP_NVIDIA_MIRROR=https://$(sed -n 's/^ACCEPT //p' log)
        cudaup install 12.4.1 || echo refused
        { printf -- '-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n'; cat ca.pem; } > bundle.pem
        SSL_CERT_FILE=$PWD/bundle.pem cudaup install 12.4.1"#;
    sandbox.sh(script).prints_only("refused").says("certificate").says("SSL_CERT_FILE").says("Installed CUDA");
}

#[test]
fn offline_makes_no_request_and_can_use_a_kept_download() {
    let (sandbox, server, _) = served(1000, |_| Answer::Normal);
    sandbox.refuses("install 12.4.1 --offline", "offline");
    assert!(server.requests().is_empty());
    sandbox.sh("cudaup install 12.4.1 --keep-downloads && cudaup uninstall 12.4.1").ok();
    let requests = server.requests().len();
    installs(&sandbox.with("CUDAUP_OFFLINE", "1"));
    assert_eq!(server.requests().len(), requests);
}
