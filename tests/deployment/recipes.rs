//! Keys that are encrypted at rest, the systemd unit, and sync by git.

use serde_json::{Value, json};

use super::shell;
use crate::support::{Response, Sandbox, Server, assert_has, assert_lacks};

const KEY: &str = "sk-kept-encrypted-0123456789";

fn assert_key_is_sent(sandbox: &Sandbox, source: &str, value: Value) {
    let reply = json!({"choices": [{"message": {"role": "assistant", "content": "Hi"}, "finish_reason": "stop"}]});
    let server = Server::start(move |_| Response::json(200, reply.clone()));
    let config = json!({"providers": {"local": {"base-url": server.url(), source: value}}});
    sandbox.use_model(&server).configure(&config.to_string());
    sandbox
        .job("Work", "allowed-tools: []", "Say hello.")
        .ok(&["run", "Work"]);
    assert_eq!(
        server.received()[0].headers["authorization"],
        format!("Bearer {KEY}")
    );
}

#[test]
#[ignore = "needs age"]
fn a_key_that_age_decrypts_is_sent_and_never_stored() {
    let sandbox = Sandbox::new();
    shell(
        &sandbox,
        &format!("age-keygen -o identity.txt; echo {KEY} | age -e -i identity.txt -o key.age"),
    );
    assert_key_is_sent(
        &sandbox,
        "key-command",
        json!(["age", "-d", "-i", "identity.txt", "key.age"]),
    );
    assert_eq!(shell(&sandbox, &format!("grep -rl {KEY} . || true")), "");
}

/// systemd itself would decrypt it, into a folder in memory.
#[test]
#[ignore = "needs root and systemd-creds"]
fn a_systemd_credential_serves_as_a_key_file() {
    let sandbox = Sandbox::new();
    let script = format!(
        "export SYSTEMD_CREDENTIAL_SECRET=$PWD/host.secret
         echo {KEY} | systemd-creds encrypt --with-key=host --name=provider-key - key.cred
         systemd-creds decrypt --name=provider-key key.cred provider-key
         chmod 400 provider-key"
    );
    shell(&sandbox, &script);
    assert_key_is_sent(
        &sandbox,
        "key-file",
        json!(sandbox.root().join("provider-key")),
    );
}

#[test]
#[ignore = "needs systemd-analyze"]
fn the_unit_takes_a_path_with_a_space_and_a_credential() {
    let script = r#"sed "s|/srv/vault|/srv/My Notes|; s|^#Load|Load|; s|/usr/local/bin/vaultrun|$0|" \
            "$PROJECT/container/vaultrun.service" >vaultrun.service
        SYSTEMD_LOG_LEVEL=debug systemd-analyze verify --man=no ./vaultrun.service 2>&1"#;
    let said = shell(&Sandbox::new(), script);
    for setting in ["VAULTRUN_VAULT=", "RequiresMountsFor: ", "ReadWritePaths: "] {
        assert_has(&said, &format!("{setting}/srv/My Notes"));
    }
    let complaints = regex::Regex::new(r"vaultrun\.service:\d+").unwrap();
    assert!(!complaints.is_match(&said), "{said}");
}

#[test]
#[ignore = "needs git"]
fn git_leaves_the_phone_no_conflict_and_loses_no_text() {
    let sandbox = Sandbox::new();
    let body = "{{ edit(path='Day [1].md', new='nas') }}{{ edit(path='Long.md', new='nas') }}{{ edit(path='Gone.md', new='nas') }}";
    sandbox
        .job("Edit", "model: none\npermission: vault", body)
        .write("Day [1].md", "Text\n")
        .write("Gone.md", "Text\n")
        .write("Long.md", "one\n\ntwo\n\nthree\n")
        .write(".gitignore", "*.log\n");
    shell(
        &sandbox,
        "git config --global user.name Owner; git config --global user.email owner@example.test
         git init -q --bare -b main hub; git init -q -b main vault
         (cd vault; git add -A; git commit -qm First; git remote add origin ../hub; git push -qu origin main)
         git clone -q hub phone; cd phone
         echo phone >>'Day [1].md'; sed -i s/one/phone/ Long.md; rm Gone.md; git commit -qam Phone; git push -q",
    );
    let repository = || shell(&sandbox, "find vault/.git* -printf '%p %C@\\n' | sort");
    let before = repository();
    sandbox.ok(&["run", "Edit"]);
    assert_eq!(repository(), before);

    let sync = "\"$PROJECT/container/git-sync.sh\" vault; git -C phone pull -q --ff-only";
    shell(sandbox.write(".trash/Old.md", "Text\n"), sync);
    sandbox.ok(&["run", "--due"]);
    assert_has(&sandbox.status(), "this is a conflict copy");
    let on_phone = |file: &str| shell(&sandbox, &format!("cat phone/{file}"));
    assert_eq!(on_phone("'Day [1].md'"), "Text\nphone\n");
    assert_has(&on_phone("Day*conflicted*.md"), "nas");
    assert_has(&on_phone("Gone.md"), "nas");
    let merged = on_phone("Long.md");
    assert!(
        merged.starts_with("phone") && merged.contains("nas"),
        "{merged}"
    );
    assert_lacks(
        &shell(&sandbox, "grep -rh '' phone/*.md; ls -A phone"),
        "<<<<",
    );
    assert_lacks(&shell(&sandbox, "ls -A phone"), ".trash");
    let head = || shell(&sandbox, &format!("{sync}; git -C phone rev-parse HEAD"));
    assert_eq!(head(), head());
}

#[test]
#[ignore = "needs git"]
fn git_goes_on_and_keeps_both_sides_whatever_collides() {
    let long = "日".repeat(76);
    for (phone, nas) in [
        (r"printf 'PHONE\0' >a.png", r"printf 'NAS\0' >a.png"),
        (
            &format!("echo PHONE >{long}.md"),
            &format!("echo NAS >{long}.md"),
        ),
        (
            "mkdir .trash; echo PHONE >.trash/N.md",
            "mkdir .trash; echo NAS >.trash/N.md",
        ),
        (
            "echo Other >M.md; sed -i 5s/.*/PHONE/ N.md",
            "mv N.md M.md; sed -i 5s/.*/NAS/ M.md",
        ),
        (
            "echo PHONE >>N.md",
            "echo NAS >>N.md; mkdir '#recycle'; echo DELETED >'#recycle/Old.md'",
        ),
    ] {
        let script = format!(
            "as_phone() {{ git -c user.name=Owner -c user.email=owner@example.test -C phone \"$@\"; }}
             push() {{ as_phone add -A; as_phone commit -qm Edit; as_phone push -qu origin main; }}
             git init -q --bare -b main hub; git init -q -b main phone; as_phone remote add origin ../hub
             seq 30 >phone/N.md; echo '*.md merge=text' >phone/.gitattributes; push; git clone -q hub nas
             (cd phone; {phone}); push; (cd nas; {nas})
             \"$PROJECT/container/git-sync.sh\" nas
             git -C hub grep -ahoE 'PHONE|NAS|DELETED|<<<<' main | sort"
        );
        assert_eq!(shell(&Sandbox::new(), &script), "NAS\nPHONE\n", "{nas}");
    }
}
