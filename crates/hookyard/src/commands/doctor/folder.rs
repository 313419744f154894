//! The checks that need the data folder.

use std::os::unix::fs::PermissionsExt;

use bytesize::ByteSize;

use super::Findings;
use crate::data_dir::{ADMIN_KEY, DataDir, MASTER_KEY, NEXT_ADMIN_KEY};

const NEARLY_FULL: ByteSize = ByteSize::mib(100);
const LOW: ByteSize = ByteSize::gib(1);

pub(super) fn check(folder: &DataDir, findings: &mut Findings) {
    permissions(folder, findings);
    disk(folder, findings);
    if folder.file(NEXT_ADMIN_KEY).exists() {
        let mend = "finish it with `hookyard key rotate-admin`";
        findings.warning("admin key", "a rotation was cut short", mend);
    }
}

fn permissions(folder: &DataDir, findings: &mut Findings) {
    let is_open = |path: &std::path::Path| path.metadata().is_ok_and(|file| file.permissions().mode() & 0o077 != 0);
    let path = folder.0.display();
    let files = [folder.file(ADMIN_KEY), folder.file(MASTER_KEY), folder.database()];
    let mend = format!("chmod -R go= {path}");
    match (is_open(&folder.0), files.iter().find(|file| is_open(file))) {
        (true, Some(file)) => {
            findings.problem("folder", format_args!("other users can reach {}", file.display()), mend)
        }
        (true, None) => findings.warning("folder", format_args!("{path} is open to other users"), mend),
        (false, _) => findings.ok("folder", format_args!("{path} is private")),
    }
}

fn disk(folder: &DataDir, findings: &mut Findings) {
    let free = match rustix::fs::statvfs(&folder.0) {
        Ok(disk) => ByteSize(disk.f_bavail.saturating_mul(disk.f_frsize)),
        Err(why) => return findings.warning("disk", why, "run this as the server's user"),
    };
    let detail = format!("{free} free");
    let mend = "add space, or make room with `hookyard cleanup --older-than 7d`";
    if free < NEARLY_FULL {
        findings.problem("disk", detail, mend);
    } else if free < LOW {
        findings.warning("disk", detail, mend);
    } else {
        findings.ok("disk", detail);
    }
}
