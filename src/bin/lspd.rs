fn main() -> std::process::ExitCode {
    lspd_server::main()
}
