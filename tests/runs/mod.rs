//! One run from job note to outcome: templates, output, approvals, undo and the commands for them.
