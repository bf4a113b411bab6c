fn main() -> std::process::ExitCode {
    lspctl::main()
}
