//! `include_dir` cannot tell cargo when a file is added to what it embeds.

fn main() {
    for embedded in ["suites", "workloads", "harness/bridge", "harness/engines"] {
        println!("cargo::rerun-if-changed={embedded}");
    }
}
