use std::{env, error::Error, fs, path::Path};

fn main() -> Result<(), Box<dyn Error>> {
    let mut files = vec!["link.proto"];
    if env::var_os("CARGO_FEATURE_GRPC").is_some() {
        files.extend(["audit.proto", "auth.proto", "room.proto"]);
    }
    for file in &files {
        println!("cargo::rerun-if-changed={file}");
    }
    let mut compiler = protox::Compiler::new(["."])?;
    compiler.include_source_info(true).include_imports(true).open_files(files)?;
    fs::write(
        Path::new(&env::var("OUT_DIR")?).join("descriptors.bin"),
        compiler.encode_file_descriptor_set(),
    )?;
    let generator = tonic_prost_build::configure().build_transport(false).use_arc_self(true);
    Ok(generator.compile_fds(compiler.file_descriptor_set())?)
}
