//! Tells the linker where Intel IPP is.

fn main() {
    println!("cargo::rerun-if-env-changed=IPPROOT");
    if let Ok(root) = std::env::var("IPPROOT") {
        println!("cargo::rustc-link-search=native={root}/lib");
    }
}
