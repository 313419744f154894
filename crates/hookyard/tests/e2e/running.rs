//! The first start, settings and keys.

use std::os::unix::fs::PermissionsExt;

use crate::support::*;

#[tokio::test]
async fn a_first_start_needs_nothing_and_keeps_its_keys_private() {
    let server = Install::bare().start().await;
    let mode = |name| server.install.path(name).metadata().unwrap().permissions().mode() & 0o777;
    let files = ["hookyard-data", "hookyard-data/admin.key", "hookyard-data/master.key", "hookyard-data/hookyard.db"];
    assert_eq!(files.map(mode), [0o700, 0o600, 0o600, 0o600]);
    assert_eq!(column(&server.list("/v1/tenants").await, "key"), json!(["default"]));
    for path in ["/healthz", "/readyz"] {
        assert_eq!(server.with_key("").get(path).await.status, 200);
    }
    server.put("endpoints/a", json!({"url": "http://127.0.0.1:1/"})).await.blames(422, "url");

    let id = server.publish(json!({})).await;
    let (code, said) = server.install.run(&["serve"]).await;
    assert!(code == 1 && said.contains("another Hookyard server"), "{said}");
    let server = server.stop().await.start().await;
    assert_eq!(server.get(&format!("messages/{id}/payload")).await.text, r#"{"n":1}"#);
}

#[tokio::test]
async fn a_wrong_master_key_stops_the_start() {
    let install = Install::new().await.start().await.stop().await;
    let (code, said) = install.with("HOOKYARD_MASTER_KEY", "x".repeat(32)).run(&["serve"]).await;
    assert!(code == 1 && said.contains("master key is not the one"), "{said}");
    install.start().await;
}

#[tokio::test]
async fn a_lost_master_key_is_not_replaced() {
    let install = Install::bare().start().await.stop().await;
    std::fs::remove_file(install.path("hookyard-data/master.key")).unwrap();
    let (code, said) = install.run(&["serve"]).await;
    assert!(code == 1 && said.contains("restore") && !install.path("hookyard-data/master.key").exists(), "{said}");
}

#[tokio::test]
async fn flags_beat_variables_which_beat_the_file() {
    let install = Install::bare();
    install.write("key", format!("\u{feff}{ADMIN_KEY}\r\n"));
    let file = "\u{feff}# as Notepad saves it\r\ndefault_timeout_seconds = 1\r\nadmin_key_file = 'key'\r\n\
                allow_nets = ['127.0.0.1', '::1/128']\r\ndefault_signature = ['nextpdf', 'standard']\r\n\
                default_retry_client_errors = true\r\n[default_retry]\r\nschedule = [1, 2]\r\n";
    install.write("hookyard.toml", file);
    let with_variable = install.with("HOOKYARD_DEFAULT_TIMEOUT_SECONDS", 2).with("HOOKYARD_ALLOW_NETS", "");
    for (install, flags, timeout) in
        [(&install, &[][..], 1), (&with_variable, &[], 2), (&with_variable, &["--default-timeout-seconds=3"], 3)]
    {
        let server = install.start_with(flags).await;
        let endpoint = server.put("endpoints/a", json!({"url": "http://127.0.0.1:1/"})).await.ok();
        let fields =
            ["timeout_seconds", "signature", "retry", "retry_client_errors"].map(|field| endpoint[field].clone());
        assert_eq!(fields, [json!(timeout), json!(["nextpdf", "standard"]), json!({"schedule": [1, 2]}), json!(true)]);
        server.kill().await;
    }
}

#[tokio::test]
async fn a_bad_setting_is_named_with_its_mend() {
    let in_file = |content| {
        let install = Install::bare();
        install.write("hookyard.toml", content);
        install
    };
    let variable = |name, value| Install::bare().with(name, value);
    let cases = [
        (variable("HOOKYARD_ALOW_NETS", "::1"), "did you mean HOOKYARD_ALLOW_NETS?"),
        (variable("HOOKYARD_GRACE", "8"), "HOOKYARD_GRACE: expected a time with its unit"),
        (variable("HOOKYARD_ALLOW_NETS", "10.0.0.0/8, ten"), "`ten` is not a network"),
        (variable("HOOKYARD_ADMIN_KEY", "marker"), "32 characters or more"),
        (variable("HOOKYARD_MASTER_KEY", MASTER_KEY).with("HOOKYARD_MASTER_KEY_FILE", "key"), "both set"),
        (variable("HOOKYARD_CONFIG", "missing.toml"), "cannot read missing.toml"),
        (in_file("data-dir = 'x'"), "did you mean `data_dir`?"),
        (in_file("max_payload = 'lots'"), "`max_payload` in hookyard.toml: expected a size"),
        (in_file("\nadmin_key = marker"), "hookyard.toml, line 2"),
    ];
    for (install, expected) in cases {
        let (code, said) = install.run(&["serve"]).await;
        assert!(code == 2 && said.contains(expected) && !said.contains("marker"), "{expected}: {said}");
        assert!(!install.path("hookyard-data").exists());
    }
}

#[tokio::test]
async fn the_variables_of_kubernetes_and_of_the_command_line_are_passed_over() {
    let names =
        ["PORT", "SERVICE_HOST", "SERVICE_PORT_HTTP", "PORT_8470_TCP_ADDR", "DB_SERVICE_HOST", "DB_PORT", "URL", "KEY"];
    let install =
        names.iter().fold(Install::bare(), |install, name| install.with(&format!("HOOKYARD_{name}"), "tcp://x"));
    assert_eq!(install.start().await.get("/readyz").await.status, 200);
}

#[tokio::test]
async fn the_openapi_document_is_the_committed_one_and_every_route_needs_the_key() {
    let server = Install::new().await.start().await;
    let document = server.with_key("").get("/openapi.json").await.ok();
    let committed = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/openapi.json");
    if std::env::var_os("UPDATE_OPENAPI").is_some() {
        std::fs::write(committed, format!("{document:#}\n")).unwrap();
    }
    assert!(std::fs::read_to_string(committed).unwrap() == format!("{document:#}\n"), "run with UPDATE_OPENAPI=1");
    for reference in document.to_string().split(r#""$ref":"#).skip(1) {
        let pointer = reference.trim_start_matches(['"', '#']).split('"').next().unwrap();
        assert!(document.pointer(pointer).is_some(), "{pointer} is not defined");
    }

    for (path, item) in document["paths"].as_object().unwrap().iter().filter(|(path, _)| path.starts_with("/v1")) {
        for method in item.as_object().unwrap().keys().filter(|key| *key != "parameters") {
            for key in ["", &ADMIN_KEY[1..]] {
                server
                    .with_key(key)
                    .call(&method.to_uppercase(), &path.replace("{tenant}", "default"), "")
                    .await
                    .problem(401);
            }
        }
    }
    server.get("/v2").await.problem(404);
    server.delete("messages").await.problem(405);
}

#[tokio::test]
async fn settings_that_come_through_a_pipe_take_effect() {
    let install = Install::bare().with("HOOKYARD_CONFIG", "pipe");
    let pipe = install.path("pipe");
    assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    std::thread::spawn(|| std::fs::write(pipe, "data_dir = 'wanted'"));
    let _server = install.start().await;
    assert!(install.path("wanted/hookyard.db").exists());
}
