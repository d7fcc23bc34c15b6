//! What the name of a container image says.

use crate::detect::constraint::Claim;
use crate::detect::versions::Versions;
use crate::model::compat;
use crate::model::cuda_number;
use crate::model::version::Version;

pub fn claim_of(image: &str) -> Option<Claim> {
    let image = image.split('@').next()?.to_lowercase();
    let (path, tag) = image.rsplit_once(':').filter(|(path, tag)| path.contains('/') && !tag.contains('/'))?;
    let name = path.rsplit('/').next()?;
    let release = Version::leading(tag.trim_start_matches('v'));
    let toolkit = |cuda: Version| Claim::Cuda(Versions::exactly(&cuda));

    if matches!(name, "cuda" | "cudagl" | "l4t-cuda") {
        return release.filter(cuda_number::is_plausible).map(toolkit);
    }
    let in_tag = cuda_number::in_name(tag).or_else(|| cuda_number::in_name(name));
    match (release, in_tag) {
        (Some(release), Some(cuda)) if path.ends_with("pytorch/pytorch") => {
            Claim::parse(&format!("torch=={release} cuda{cuda}"))
        }
        (_, Some(cuda)) => Some(toolkit(cuda)),
        (Some(month), None) if path.contains("nvcr.io/nvidia/") && name != "nemo" => {
            compat::cuda_of_ngc(&month).map(toolkit)
        }
        (Some(release), None) if name == "tensorflow" && tag.contains("gpu") => {
            Claim::parse(&format!("tensorflow=={release}"))
        }
        (Some(release), None) if path.ends_with("vllm/vllm-openai") => Claim::parse(&format!("vllm=={release}")),
        (None, None) if name == "tensorflow" && tag.contains("gpu") => Claim::parse("tensorflow"),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_family_of_images_is_read() {
        let cases = [
            ("docker.io/nvidia/cuda:11.1.1-cudnn8-devel-ubuntu18.04", "CUDA 11.1.1"),
            ("nvcr.io/nvidia/pytorch:21.08-py3", "CUDA 11.4"),
            ("nvcr.io/nvidia/pytorch:99.01-py3", ""),
            ("nvcr.io/nvidia/nvhpc:23.7-devel-cuda12.2-ubuntu22.04", "CUDA 12.2"),
            ("pytorch/pytorch:2.1.0-cuda11.8-cudnn8-devel@sha256:00", "torch==2.1.0 for CUDA 11.8"),
            ("tensorflow/tensorflow:1.14.0-gpu-py3", "tensorflow==1.14.0"),
            ("tensorflow/tensorflow:2.15.0", ""),
            ("lmsysorg/sglang:v0.4.6-cu124", "CUDA 12.4"),
            ("vllm/vllm-openai:v0.9.2", "vllm==0.9.2"),
            ("library/python:3.11", ""),
            ("https://example.invalid/cuda12.1", ""),
        ];
        for (image, expected) in cases {
            assert_eq!(super::claim_of(image).map(|claim| claim.to_string()).unwrap_or_default(), expected, "{image}");
        }
    }
}
