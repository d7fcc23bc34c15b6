use std::io::Write;

use md5::Digest;

use crate::support::archives::*;
use crate::support::fixtures::*;
use crate::support::*;

#[test]
fn components_merge_into_the_standard_prefix_without_the_driver() {
    let sandbox = Sandbox::new();
    sandbox.publish_runfile("12.4.1", &runfile(&runfile_entries("12.4.1")));
    sandbox.run("install 12.4").ok().says("download").says("fits").says("EULA");
    let prefix = sandbox.at(sandbox.toolkit("12.4.1"));
    prefix
        .sh("find . -xtype l -o -name '*uninstaller' -o -name 'NVIDIA-*' -o -name Makefile -o -name cuda-installer")
        .prints_only("");
    prefix
        .sh("readlink include lib64 lib64/libcudart.so")
        .prints_only(format!("{0}/include\n{0}/lib\nlibcudart.so.12", target()));
    prefix.sh("stat -c %a bin/nvcc include/cublas.h; cat EULA.txt").prints_only("755\n644\nlicence");
    prefix
        .sh("test ! -e host; bin/ncu; echo; bin/nsys; bin/compute-sanitizer")
        .prints_only("Nsight Compute\nNsight Systems\nsanitizer");
    prefix.sh("cat pkgconfig/cudart-12.4.pc pkgconfig/cuda.pc").ok().prints("-lcudart").prints("/stubs");
    assert!(!sandbox.path("home/ran").exists());
    assert!(!sandbox.snapshot().contains("downloads/"));
}

#[test]
fn header_spelling_compression_and_member_order_make_no_difference() {
    let entries = runfile_entries("12.4.1");
    let mut shuffled = entries.clone();
    fastrand::Rng::with_seed(3).shuffle(&mut shuffled);
    let whole = tar(&entries);
    let variants = [
        makeself(Spelling::Head, &[gzip(&whole)]),
        makeself(Spelling::Skip, &[gzip(&tar(&shuffled))]),
        makeself(Spelling::Head, &[whole.chunks(3000).flat_map(gzip).collect()]),
        makeself(Spelling::Skip, &[gzip(&tar(&entries[..9])), xz(&tar(&entries[9..]))]),
        makeself(Spelling::Skip, &[zstd(&whole)]),
        makeself(Spelling::Head, &[bzip2(&whole)]),
        makeself(Spelling::Head, std::slice::from_ref(&whole)),
    ];
    let tree = |bytes: &Vec<u8>| {
        let sandbox = Sandbox::new();
        sandbox.publish_runfile("12.4.1", bytes);
        sandbox.run("install 12.4.1").ok();
        sandbox
            .at(sandbox.toolkit("12.4.1"))
            .sh("find . -type f ! -name '.cudaup*' -exec md5sum {} + -o -type l -printf '%p %l\n' | sort")
            .ok()
            .out
    };
    let trees: Vec<String> = variants.iter().map(tree).collect();
    assert!(trees[0].contains("bin/nvcc") && trees.iter().all(|other| *other == trees[0]), "{trees:#?}");
}

#[test]
fn cuda_9_has_its_toolkit_in_a_nested_runfile() {
    let sandbox = Sandbox::new();
    let inner = [
        nvcc("9.0"),
        file("include/cuda.h", ""),
        file("lib64/libcudart.so.9.0", ""),
        symlink("lib64/libcudart.so", "libcudart.so.9.0"),
        program("install-linux.pl", ""),
        program("libnvvp/nvvp", "echo profiler"),
    ];
    let samples = runfile(&[file("0_Simple/Makefile", "")]);
    let outer = [
        file("./run_files/cuda-samples.9.0.run", samples),
        file("./run_files/cuda-linux.9.0.176-1.run", runfile(&below(".", inner))),
        program("./cuda-installer.pl", ""),
    ];
    sandbox.publish_runfile("9.0.176", &runfile(&outer));
    sandbox.run("install 9.0 --profile minimal").ok();
    let check = format!(
        "test -e {}/lib/libcudart.so -a -L include -a ! -e install-linux.pl -a ! -e 0_Simple; bin/nvvp",
        target()
    );
    sandbox.at(sandbox.toolkit("9.0.176")).sh(&check).prints_only("profiler");
    sandbox.run("component add cublas").ok().says("already");
}

#[test]
fn cuda_10_1_has_one_tree_and_a_separate_cublas() {
    let sandbox = Sandbox::new();
    let toolkit = [
        nvcc("10.1"),
        symlink("lib64", &format!("{}/lib", target())),
        file(format!("{}/lib/libcudart.so", target()), ""),
        program("bin/cuda-uninstaller", ""),
    ];
    let cublas = [
        file("include/cublas.h", "cublas"),
        file("lib64/libcublas.so.10", ""),
        symlink("lib64/libcublas.so", "libcublas.so.10"),
    ];
    let entries = [
        below("./builds/cublas", cublas),
        below("./builds/cuda-toolkit", toolkit),
        vec![file("./builds/cuda-samples/Makefile", "")],
    ];
    sandbox.publish_runfile("10.1.243", &runfile(&entries.concat()));
    sandbox.run("install 10.1").ok();
    sandbox
        .at(sandbox.toolkit("10.1.243"))
        .sh("test -e lib64/libcublas.so -a -e lib64/libcudart.so -a ! -e Makefile; cat include/cublas.h; ls bin")
        .prints_only("cublasnvcc");
}

#[test]
fn a_hard_link_gets_its_content_even_from_a_member_that_is_left_out() {
    let sandbox = Sandbox::new();
    let links = vec![
        hard_link("./builds/cuda_nvcc/a", "./builds/EULA.txt"),
        hard_link("./builds/cuda_nvcc/b", "./builds/nvidia_fs/usr/src/Makefile"),
    ];
    sandbox.publish_runfile("12.4.1", &runfile(&[runfile_entries("12.4.1"), links].concat()));
    sandbox.run("install 12.4").ok();
    sandbox.at(sandbox.toolkit("12.4.1")).sh("cat a b").prints_only("licencekernel module");
}

#[test]
fn a_release_newer_than_the_catalog_installs_from_the_md5_list() {
    let sandbox = Sandbox::new();
    let suffix = if cfg!(target_arch = "x86_64") { "" } else { "_sbsa" };
    for version in ["19.1.0", "19.1.1"] {
        let (bytes, name) = (runfile(&runfile_entries(version)), format!("cuda_{version}_700.1_linux{suffix}.run"));
        let list = format!(
            "{0} cuda_{version}_windows.exe\r\n{1} {name}\r\n",
            "0".repeat(32),
            hex::encode(md5::Md5::digest(&bytes))
        );
        sandbox.write(format!("mirror/compute/cuda/{version}/docs/sidebar/md5sum.txt"), list);
        sandbox.write(format!("mirror/compute/cuda/{version}/local_installers/{name}"), bytes);
    }
    sandbox.run("install 19.1").ok().says("CUDA 19.1.1").says("MD5");
    sandbox.sh("echo x >> ../mirror/compute/cuda/19.1.0/local_installers/*.run").ok();
    sandbox.refuses("install 19.1.0", "wrong checksum: MD5");
}

#[test]
fn from_takes_a_file_or_a_url_and_reads_the_version_inside() {
    let sandbox = Sandbox::new();
    let bytes = runfile(&runfile_entries("12.2.2"));
    sandbox.write("work/renamed.run", &bytes);
    sandbox.refuses("install 11.8 --from renamed.run", "holds CUDA 12.2.2, not 11.8");
    sandbox.refuses(&format!("install --from renamed.run --sha256 {}", "0".repeat(64)), "wrong checksum");
    sandbox.run("install --from renamed.run").ok().says("was not verified").says("Installed CUDA 12.2.2");
    sandbox.run("uninstall 12.2").ok();
    let server = server::Server::plain(&sandbox.cwd);
    let hash = cudaup::util::digest::sha256(&bytes);
    sandbox.run(&format!("use 12.2 --from {}/renamed.run --sha256 {hash}", server.url)).ok().never("not verified");
    sandbox.run("exec -- nvcc").ok().prints("nvcc 12.2.2");
    assert!(sandbox.path("work/renamed.run").exists());
}

#[test]
#[ignore = "writes 13 GB"]
fn a_payload_past_4_gib_installs_over_http() {
    let sandbox = Sandbox::new();
    let (size, block) = (4_400u64 << 20, noise(4, 1 << 20));
    let (start, end) = (tar_header(&file("./builds/libcublas/big", ""), size), tar(&runfile_entries("12.9.1")));
    let mut payload = flate2::write::GzEncoder::new(
        std::fs::File::create(sandbox.path("payload")).unwrap(),
        flate2::Compression::none(),
    );
    payload.write_all(&start).unwrap();
    (0..size >> 20).for_each(|_| payload.write_all(&block).unwrap());
    payload.write_all(&end).unwrap();
    let length = payload.finish().unwrap().metadata().unwrap().len();
    assert!(length > 1 << 32);
    sandbox.write("header", makeself_header(Spelling::Head, &[length]));
    let hash = sandbox.sh("cat ../header ../payload | tee big.run | sha256sum; rm ../payload").ok().out;
    let server = server::Server::plain(&sandbox.cwd);
    sandbox.run(&format!("install --from {}/big.run --sha256 {}", server.url, &hash[..64])).ok();
    assert_eq!(sandbox.toolkit("12.9.1").join("big").metadata().unwrap().len(), size);
    sandbox.run("exec 12.9 -- nvcc").ok().prints("nvcc 12.9.1");
}
