fn main() {
    // The binary embeds these folders, and the macro that reads them does not tell Cargo.
    println!("cargo::rerun-if-changed=../../adapter/dist");
    println!("cargo::rerun-if-changed=../../examples/dist");
}
