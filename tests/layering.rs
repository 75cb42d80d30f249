//! Keeps the architecture true: each folder of `runner/` uses only those below it.

use std::path::Path;

use regex::Regex;

use crate::support::files_below;

const TOP_DOWN: [&str; 23] = [
    "cli",
    "service",
    "run",
    "due",
    "passes",
    "agent",
    "sources",
    "tools",
    "reports",
    "jobs",
    "config",
    "query",
    "filing",
    "changes",
    "search",
    "documents",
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

fn sources() -> impl Iterator<Item = (String, String)> {
    let files = files_below(&Path::new(env!("CARGO_MANIFEST_DIR")).join("runner"));
    (files.into_iter()).map(|(file, source)| (file, String::from_utf8_lossy(&source).into_owned()))
}

/// Each command and each tool has its `Args`.
#[test]
fn a_type_name_has_one_meaning() {
    let declaration =
        Regex::new(r"(?m)^(?:pub(?:\([a-z: ]+\))? )?(?:struct|enum|trait|type) (\w+)").unwrap();
    let mut declared = std::collections::HashMap::new();
    for (file, source) in sources() {
        for found in declaration
            .captures_iter(&source)
            .filter(|found| &found[1] != "Args")
        {
            let other = declared.insert(found[1].to_owned(), file.clone());
            assert_eq!(other, None, "{file} declares {} again", &found[1]);
        }
    }
    assert!(declared.contains_key("Runner"));
}

/// A `Retry-After` date is by the server's clock, and so is compared with the real one.
#[test]
fn the_time_comes_from_one_clock() {
    let reading = sources().filter(|(_, source)| source.contains("Timestamp::now"));
    let files: Vec<_> = reading.map(|(file, _)| file).collect();
    assert_eq!(files, ["providers/classify.rs", "vault/clock.rs"]);
}
