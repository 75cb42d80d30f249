//! What sync tools, plugins and failing disks do meanwhile.

use super::Life;

const FOLDERS: [&str; 6] = [
    "Inbox",
    "Questions",
    "Notes",
    "Meetings",
    "Automation/Jobs",
    "Automation/Approvals",
];

impl Life {
    /// The phone moves a private note to where a job would take it, and edits it. The runner may
    /// look after any of the steps, which arrive in any order.
    pub fn move_diary_by_sync(&mut self) {
        let Some(from) = self.pick_file("Journal") else {
            return;
        };
        let to = format!(
            "{}/Thought {}.md",
            self.pick(&FOLDERS[..4]),
            self.random.u32(..)
        );
        let mut text = self.sandbox.read(&from);
        let mut steps = ["copy", "delete", "edit"];
        self.random.shuffle(&mut steps);
        for step in steps {
            match step {
                "delete" => self.sandbox.remove(&from),
                "edit" => text += "One more thought.\n",
                _ => {}
            }
            if step == "copy" || self.sandbox.exists(&to) {
                self.sandbox.write(&to, &text);
            }
            if self.random.bool() {
                let seconds = self.random.i64(1..200);
                self.look_after(seconds);
            }
        }
    }

    pub fn hide_a_file_briefly(&mut self) {
        let folder = self.pick(&FOLDERS);
        if let Some(path) = self.pick_file(folder) {
            let text = self.sandbox.read(&path);
            self.sandbox.write(&path, "");
            if self.random.bool() {
                self.sandbox.remove(&path);
            }
            self.look_after(1);
            self.look_after(7);
            self.sandbox.write(&path, text);
        }
    }

    pub fn flip_line_endings(&mut self) {
        let folder = self.pick(&FOLDERS[..4]);
        for path in self.sandbox.list(folder) {
            let text = self.sandbox.read(&path);
            let flipped = if text.contains('\r') {
                text.replace('\r', "")
            } else {
                text.replace('\n', "\r\n")
            };
            self.sandbox.write(&path, flipped);
        }
    }

    /// As a plugin does that keeps `updated:` current in each note that has changed.
    pub fn stamp_changed_notes(&mut self) {
        let mut paths = self.sandbox.list("Questions");
        paths.push("Automation/Status.md".to_owned());
        for path in paths {
            let text = self.sandbox.read(&path);
            if !text.starts_with("---") || self.stamped.get(&path) == Some(&text) {
                continue;
            }
            let (fence, rest) = text.split_at(text.find('\n').unwrap() + 1);
            let rest: String = rest
                .split_inclusive('\n')
                .filter(|line| !line.starts_with("updated:"))
                .collect();
            let stamped = format!(
                "{fence}updated: {}{}{rest}",
                self.now().strftime("%Y-%m-%dT%H:%M:%S"),
                &fence[3..]
            );
            self.sandbox.write(&path, &stamped);
            self.stamped.insert(path, stamped);
        }
    }

    pub fn truncate_the_state(&mut self) {
        let database = std::fs::File::options()
            .write(true)
            .open(self.sandbox.state().join("state.db"))
            .unwrap();
        database
            .set_len(self.random.u64(..database.metadata().unwrap().len()))
            .unwrap();
    }
}
