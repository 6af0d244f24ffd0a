//! Runs a plan through a real `ssh`. Its server is a child process of the client, with keys and a
//! home directory that the test creates.

use crate::kit::{Repo, grouped, plan};
use crate::sandbox::configure;

#[test]
#[ignore = "needs sshd"]
fn steps_share_one_ssh_connection() {
    let repo = Repo::new(&plan((1..=4).map(grouped)));
    repo.sh(r#"cd "$ROOT"; mkdir far; ssh-keygen -q -t ed25519 -N '' -f key
        printf '%s\n' "HostKey $ROOT/key" "AuthorizedKeysFile $ROOT/key.pub" 'StrictModes no' \
            "SetEnv HOME=$ROOT/far" "Banner $ROOT/repo/README" >server
        printf '%s\n' "ProxyCommand /usr/sbin/sshd -i -f $ROOT/server" "IdentityFile $ROOT/key" 'IdentitiesOnly yes' \
            "UserKnownHostsFile $ROOT/known" 'StrictHostKeyChecking accept-new' \
            'ControlMaster auto' "ControlPath $ROOT/socket" 'ControlPersist 60' >client"#);
    let client = repo.root.join("client");
    let launcher = format!(
        "launcher = ['ssh', '-F', '{}', '-T', '-o', 'BatchMode=yes', 'localhost']",
        client.display()
    );
    configure(&repo, &launcher, "pwd >t$SDD_TASK.txt");
    repo.run().exits(0);
    assert!(repo.landed().len() == 4 && repo.file("t4.txt").unwrap().contains("/far/.cache/"));
    // This fails unless the connection has outlived the step that opened it.
    repo.sh("ssh -F ../client -O exit localhost");
}
