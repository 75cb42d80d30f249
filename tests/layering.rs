//! Keeps the architecture true: each folder of `runner/` uses only those below it.

use std::path::Path;

use regex::Regex;

use crate::support::files_below;

const TOP_DOWN: [&str; 18] = [
    "cli",
    "service",
    "run",
    "passes",
    "agent",
    "tools",
    "reports",
    "jobs",
    "config",
    "changes",
    "search",
    "gateway",
    "providers",
    "catalog",
    "policy",
    "store",
    "vault",
    "markdown",
];

fn depth(folder: &str) -> Option<usize> {
    TOP_DOWN.iter().position(|layer| *layer == folder)
}

#[test]
fn each_folder_uses_only_those_below_it() {
    let import = Regex::new(r"\bcrate::(\w+|\{[^;]*;)").unwrap();
    let grouped_name = Regex::new(r"[{,]\s*(\w+)").unwrap();
    let mut imports = 0;
    for (file, source) in files_below(&Path::new(env!("CARGO_MANIFEST_DIR")).join("runner")) {
        let Some((folder, _)) = file.split_once('/') else {
            continue;
        };
        let own = depth(folder).unwrap_or_else(|| panic!("{folder} is not a layer"));
        let source = String::from_utf8_lossy(&source);
        for found in import.captures_iter(&source) {
            let group = format!(",{}", &found[1]);
            for used in grouped_name
                .captures_iter(&group)
                .filter_map(|name| depth(&name[1]))
            {
                assert!(
                    used >= own,
                    "{file} uses {}, which lies above it",
                    TOP_DOWN[used]
                );
                imports += 1;
            }
        }
    }
    assert!(imports > 0, "the pattern no longer finds imports");
}

#[test]
fn every_test_file_is_compiled() {
    let files = files_below(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests"));
    for file in files
        .keys()
        .filter(|file| *file != "main.rs" && !file.starts_with("bench/"))
    {
        let Some(module) = file.strip_suffix("/mod.rs").or(file.strip_suffix(".rs")) else {
            continue;
        };
        let (parents, name) = match module.rsplit_once('/') {
            Some((folder, name)) => (
                vec![format!("{folder}/mod.rs"), format!("{folder}.rs")],
                name,
            ),
            None => (vec!["main.rs".to_owned()], module),
        };
        let declared = (parents.iter().filter_map(|parent| files.get(parent)))
            .any(|source| String::from_utf8_lossy(source).contains(&format!("mod {name};")));
        assert!(declared, "no module declares tests/{file}");
    }
}
