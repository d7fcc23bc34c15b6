//! Takes conda-forge's address from rattler, whose many dependencies need not be optimised into the executable for it.

fn main() {
    let config = rattler_conda_types::ChannelConfig::default_with_root_dir("/".into());
    println!("cargo::rustc-env=CONDA_CHANNEL_ALIAS={}", config.channel_alias);
    println!("cargo::rerun-if-changed=build.rs");
}
