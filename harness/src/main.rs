fn main() -> std::process::ExitCode {
    ctxcheck::cli::main()
}
