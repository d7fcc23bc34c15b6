//! Sets up an HTTP client with the certificates and proxies of a [`Transport`].

use std::path::PathBuf;
use std::time::Duration;

use reqwest::blocking::Client;
use reqwest::{Certificate, Identity, NoProxy, Proxy, redirect};

use super::address::Transport;
use crate::util::error::root_cause;
use crate::util::error::{Kind, Result, error};
use crate::util::{files, text};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(9);
const MAX_PEM: u64 = 10_000_000;

/// It follows no redirect, because each host has a login and a trust of its own.
pub fn client(transport: &Transport, is_verified: bool, silence: Duration) -> Result<Client> {
    // ring builds in seconds with any C compiler. It lacks post-quantum key exchange, which public,
    // checksummed downloads can do without. Installing fails only if a provider is there already.
    #[allow(deprecated)]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let (roots, identity, proxies) = (roots(transport)?, identity(transport)?, proxies(transport)?);
    let builder = || {
        // The blocking client applies its time-out to each read, not to the whole transfer.
        let builder = Client::builder()
            .user_agent(concat!("cudaup/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .tls_danger_accept_invalid_certs(!is_verified)
            .connect_timeout(CONNECT_TIMEOUT.min(silence.mul_f32(0.9)))
            .timeout(silence);
        let builder = proxies.iter().cloned().fold(builder, |builder, proxy| builder.proxy(proxy));
        identity.iter().cloned().fold(builder, |builder, identity| builder.identity(identity))
    };
    // A machine with no roots at all can still use a plain HTTP mirror.
    let client = builder().tls_certs_merge(roots.clone()).build().or_else(|_| builder().tls_certs_only(roots).build());
    client.map_err(|cause| {
        error!("cannot set up HTTP: {}", root_cause(&cause)).hint("check the proxy and the certificate files")
    })
}

fn roots(transport: &Transport) -> Result<Vec<Certificate>> {
    let mut paths = Vec::new();
    for bundle in &transport.ca_bundles {
        if bundle.is_dir() {
            paths.extend(files::children(bundle).into_iter().filter(|path| path.is_file()));
        } else {
            paths.push(bundle.clone());
        }
    }
    Certificate::from_pem_bundle(&pem(&paths)?).map_err(|_| unusable(&transport.ca_bundles, "is not a PEM bundle"))
}

fn identity(transport: &Transport) -> Result<Option<Identity>> {
    if transport.identity.is_empty() {
        return Ok(None);
    }
    let identity = Identity::from_pem(&pem(&transport.identity)?);
    identity.map(Some).map_err(|_| unusable(&transport.identity, "is not a PEM certificate with an unencrypted key"))
}

fn pem(paths: &[PathBuf]) -> Result<Vec<u8>> {
    let mut all = String::new();
    for path in paths {
        let content = text::read(path, MAX_PEM).map_err(|cause| cause.kind(Kind::Unreachable))?;
        all += &content.ok_or_else(|| unusable(std::slice::from_ref(path), "does not exist"))?;
        all.push('\n');
    }
    Ok(all.into_bytes())
}

fn unusable(paths: &[PathBuf], fault: &str) -> crate::util::error::Error {
    error!("the certificate file {} {fault}", text::join(paths.iter().map(|path| path.display())))
        .kind(Kind::Unreachable)
        .hint("correct it in the settings or variables of your pip, uv or conda")
}

/// Without any, the usual variables apply.
fn proxies(transport: &Transport) -> Result<Vec<Proxy>> {
    let exceptions = NoProxy::from_string(&transport.no_proxy.join(","));
    let proxies = transport.http_proxy.iter().map(Proxy::http).chain(transport.https_proxy.iter().map(Proxy::https));
    let proxies = proxies.map(|proxy| proxy.map(|proxy| proxy.no_proxy(exceptions.clone())));
    // Its text may hold a password, so the message does not repeat it.
    proxies.collect::<Result<_, _>>().map_err(|_| {
        error!("the proxy in the settings of your pip, uv or conda is not a valid URL")
            .kind(Kind::Unreachable)
            .hint("write it as http://USER:PASSWORD@HOST:PORT")
    })
}
