use super::sample;
use crate::support::{ScriptedModel, Turn, assert_has, assert_lacks, files_below};

#[test]
fn the_project_table_is_written_when_it_changes_and_only_then() {
    let sandbox = sample();
    sandbox.replace(
        "Automation/Jobs/Project table.md",
        "enabled: false",
        "enabled: true",
    );
    let table = || {
        sandbox.ok(&["run", "--due"]);
        let written = std::fs::metadata(sandbox.vault().join("Project table.md"));
        (
            sandbox.read("Project table.md"),
            written.unwrap().modified().unwrap(),
        )
    };
    let first = table();
    assert_has(&first.0, "Build a raised bed]] | active | 2 |");

    sandbox.replace("Projects/Build a raised bed.md", "240 cm", "250 cm");
    assert_eq!(table(), first);
    let files = files_below(&sandbox.vault());
    assert_eq!(table(), first);
    assert!(files_below(&sandbox.vault()) == files);

    sandbox.tick("Projects/Build a raised bed.md", "Buy larch");
    assert_has(&table().0, "| active | 1 |");
    sandbox.remove("Projects/Service the bicycle.md");
    assert_lacks(&table().0, "bicycle");
}

#[test]
fn only_the_projects_in_the_view_get_a_next_step() {
    let (sandbox, model) = (sample(), ScriptedModel::playing([Turn::say("Buy boards.")]));
    sandbox.use_model(&model).ok(&["run", "Next step"]);
    assert_eq!(model.chats().len(), 1);
    assert_has(
        &sandbox.read("Projects/Build a raised bed.md"),
        "## Next step\n",
    );
}
