fn main() -> std::process::ExitCode {
    vaultrun::cli::main()
}
