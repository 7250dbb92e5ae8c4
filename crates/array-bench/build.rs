//! Compiles the C++ side of the benchmarks against the system's zfp.

fn main() {
    println!("cargo::rerun-if-changed=src/peer.cpp");
    cc::Build::new()
        .cpp(true)
        .std("c++17")
        .opt_level(3)
        .define("NDEBUG", None)
        .file("src/peer.cpp")
        .compile("peer");
    println!("cargo::rustc-link-lib=zfp");
}
