fn main() {
    // Relocating a position-independent executable of this size is half of what a shim call or a prompt costs.
    // Packagers keep their distribution's hardening.
    println!("cargo::rerun-if-env-changed=CUDAUP_PACKAGE_MANAGER");
    if std::env::var_os("CUDAUP_PACKAGE_MANAGER").is_none() {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
