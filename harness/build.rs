//! Lists the folders under `releases/` for `contract/host_id.rs`, and watches the embedded files.

use std::path::Path;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    // `include_dir` cannot tell cargo when a file is added to what it embeds.
    for embedded in ["suites", "workloads", "harness/bridge", "harness/engines", "releases"] {
        println!("cargo::rerun-if-changed={embedded}");
    }

    let mut releases = Vec::new();
    for folder in fs::read_dir("releases")? {
        let name = folder?.file_name().to_string_lossy().into_owned();
        if let Ok(numbers) = name.split('.').map(str::parse).collect::<Result<Vec<u32>, _>>() {
            releases.push((numbers, format!("V{} = {name:?}", name.replace('.', "_"))));
        }
    }
    releases.sort();
    let mut variants: Vec<_> = releases.into_iter().map(|(_, variant)| variant).collect();
    let oldest_first = variants.join(", ");
    variants.reverse();
    let code = format!("releases!({oldest_first});\nhosts!({});\n", variants.join(", "));
    fs::write(Path::new(&env::var_os("OUT_DIR").expect("cargo sets it")).join("releases.rs"), code)
}
