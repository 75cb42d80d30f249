#!/usr/bin/env bash
# git-sync.sh VAULT: commits, merges and pushes a vault that is a clone. Run it from cron, as the
# vault's owner. No conflict markers are ever written or pushed: where both sides changed the same
# lines, the other devices' version stays and this machine's becomes a conflict copy beside it.
set -euo pipefail
cd "$1"
exec 9<. && flock --nonblock 9 || exit 0

finish_merge() {
    local path name copy
    git diff --name-only --diff-filter=U -z | while IFS= read -r -d '' path; do
        # A file that one side deleted and the other changed is kept as it is.
        if git cat-file -e ":2:$path" 2>/dev/null && git cat-file -e ":3:$path" 2>/dev/null; then
            name="${path##*/}"
            copy="${path%"$name"}${name%.*} (conflicted copy $(date '+%F %H%M%S'))${name#"${name%.*}"}"
            if [[ -e $path ]]; then mv -- "$path" "$copy" && git add -- ":(literal)$copy"; fi
            git checkout --quiet --theirs -- ":(literal)$path"
        fi
        git add --all -- ":(literal)$path"
    done
    git commit --quiet --no-edit
}
is_merging() { git rev-parse --quiet --verify MERGE_HEAD >/dev/null; }

if is_merging; then finish_merge; fi
# Hidden files are the devices' settings, the trash, or a write that is under way.
git add --all -- . ':(exclude,glob)**/.*' ':(exclude,glob)**/.*/**' ':(exclude,glob)**/@eaDir/**'
git diff --cached --quiet || git commit --quiet --message "Changes on $(uname -n)"
git fetch --quiet
git -c merge.default=whole -c merge.directoryRenames=false \
    -c merge.whole.driver='git merge-file --stdout %A %O %B >/dev/null 2>&1 && git merge-file %A %O %B' \
    merge --quiet --ff --no-edit '@{upstream}' >/dev/null || { is_merging && finish_merge; }
git push --quiet
