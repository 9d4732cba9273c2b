use std::{env, error::Error};

fn main() -> Result<(), Box<dyn Error>> {
    let mut files = vec!["link.proto"];
    if env::var_os("CARGO_FEATURE_GRPC").is_some() {
        files.extend(["audit.proto", "auth.proto", "room.proto"]);
    }
    for file in &files {
        println!("cargo::rerun-if-changed={file}");
    }
    tonic_prost_build::configure()
        .build_transport(false)
        .use_arc_self(true)
        .compile_fds(protox::compile(files, ["."])?)?;
    Ok(())
}
