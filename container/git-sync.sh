#!/usr/bin/env bash
# git-sync.sh VAULT: commits, merges and pushes a vault that is a clone. Run it from cron, as the
# vault's owner. No conflict markers are ever written or pushed: where both sides changed the same
# lines, the other devices' version stays and this machine's becomes a conflict copy beside it.
set -euo pipefail
cd "$1"
exec 9<. && flock --nonblock 9 || exit 0

# A NAS account seldom has a name for commits.
if ! git var GIT_COMMITTER_IDENT &>/dev/null; then
    export GIT_{AUTHOR,COMMITTER}_NAME=vaultrun GIT_{AUTHOR,COMMITTER}_EMAIL=vaultrun@localhost
fi

# copy_name PATH: a name for its conflict copy that fits in 255 bytes.
copy_name() {
    local LC_ALL=C name="${1##*/}" stem ending
    stem="${name%.*}"
    ending=" (conflicted copy $(date '+%F %H%M%S'))${name#"$stem"}"
    # Whole UTF-8 characters are dropped.
    while ((${#stem} + ${#ending} > 255)) && [[ $stem ]]; do stem="${stem%[!$'\x80'-$'\xbf']*}"; done
    printf %s "${1%"$name"}$stem$ending"
}
has_stage() { git cat-file -e ":$1:$2" 2>/dev/null; }
unmerged() { git diff --name-only --diff-filter=U -z; }
finish_merge() {
    local path copy
    unmerged | while IFS= read -r -d '' path; do
        # A file that one side deleted and the other changed is kept as it is.
        if has_stage 2 "$path" && has_stage 3 "$path"; then
            if [[ -e $path ]]; then
                copy="$(copy_name "$path")"
                mv -- "$path" "$copy"
                git add --force -- ":(literal)$copy"
            fi
            git checkout --quiet --theirs -- ":(literal)$path"
        fi
        git add --all -- ":(literal)$path"
    done
    git commit --quiet --no-edit
}
is_merging() { git rev-parse --quiet --verify MERGE_HEAD >/dev/null; }
both_added_a_name() {
    local path
    while IFS= read -r -d '' path; do
        if ! has_stage 1 "$path" && has_stage 2 "$path" && has_stage 3 "$path"; then return 0; fi
    done < <(unmerged)
    return 1
}
merge() {
    # merge-file ends with 255 on a binary file, which git would take for a crash, not a conflict.
    local driver='git merge-file --stdout %A %O %B >/dev/null 2>&1 && git merge-file %A %O %B || exit 1'
    git -c merge.default=whole -c merge.whole.driver="$driver" -c merge.text.driver="$driver" \
        -c merge.directoryRenames=false merge --quiet --ff --no-edit "$@" '@{upstream}' >/dev/null
}
commit() { git diff --cached --quiet || git commit --quiet --message "Changes on $(uname -n)"; }

if is_merging; then finish_merge; fi
# Hidden files are the devices' settings, the trash, or a write that is under way.
skip=(':(exclude,glob)**/.*')
for folder in '.*' @eaDir '#recycle' '#snapshot' @Recycle @Recently-Snapshot; do
    skip+=(":(exclude,glob)**/$folder/**")
done
git add --all -- . "${skip[@]}"
commit
git fetch --quiet
# A skipped file that a device has changed too, such as .trash/Untitled.md, would block every merge.
LC_ALL=C comm -z -12 <(git ls-files -z --others --modified --exclude-standard | LC_ALL=C sort -zu) \
    <(git diff --name-only --no-renames -z 'HEAD...@{upstream}' | LC_ALL=C sort -zu) |
    git update-index --add --remove -z --stdin
commit
if ! merge; then
    is_merging || exit 1
    # A note that was moved onto a name that the other side took has three versions. Following the
    # move would keep only two.
    if both_added_a_name; then
        git merge --abort
        # The default strategy ignores no-renames in some versions of git.
        merge --strategy=recursive --strategy-option=no-renames || is_merging
    fi
    if is_merging; then finish_merge; fi
fi
git push --quiet
