fn main() -> std::process::ExitCode {
    cudaup::run()
}
