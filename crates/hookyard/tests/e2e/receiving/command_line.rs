use std::process::Stdio;

use hookyard_signature::Scheme;

use crate::support::*;

/// Runs a command with a file as its standard input, and returns its exit code and standard output.
async fn run_on(install: &Install, file: &str, arguments: &[&str]) -> (i32, String) {
    let input = std::fs::File::open(install.path(file)).unwrap();
    let mut command = install.command(arguments);
    let output = command
        .stdin(input)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap()
        .wait_with_output()
        .await
        .unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[tokio::test]
async fn one_command_puts_hookyard_in_front_of_a_handler() {
    let (server, receiver) = (Install::bare().start().await, Receiver::start().await);
    let forward = receiver.url.replace("127.0.0.1", "localhost") + "/hook";
    let add = ["source", "add", "stripe", "--secret", "whsec_test", "--forward", &forward];
    let (code, said) = server.install.run(&add).await;
    assert!(code == 0 && said.contains(&format!("{}/in/default/stripe", server.url)), "{said}");
    assert!(said.contains("marked internal"), "{said}");
    server.call("PATCH", "sources/stripe", json!({"tolerance_seconds": 60})).await.ok();
    assert_eq!(
        (server.install.run(&add).await.0, &server.get("sources/stripe").await.ok()["tolerance_seconds"]),
        (0, &json!(60))
    );

    assert_eq!(server.install.run(&["send", "--source", "stripe", "invoice.paid"]).await.0, 0);
    let forwarded = receiver.nth(1).await;
    server.install.write("body", &forwarded.body);
    let header = format!("Stripe-Signature: {}", forwarded.header("stripe-signature"));
    let (code, said) =
        run_on(&server.install, "body", &["verify", "--scheme=stripe", "--secret=whsec_test", "--header", &header])
            .await;
    assert!(code == 0 && said.contains("type: invoice.paid"), "{said}");

    let (code, said) = server.install.run(&["send", "--source=stripe", "a", "{}", "--secret=wrong"]).await;
    assert!(code == 1 && said.contains("401"), "{said}");
    let (code, said) = server.install.run(&["source", "add", "shop", "--secret=s"]).await;
    assert!(code == 2 && said.contains("--scheme"), "{said}");
}

#[tokio::test]
async fn what_sign_prints_verifies_offline_in_every_scheme() {
    let install = Install::bare();
    // The Ed25519 pair is RFC 8032's first. The P-256 pair is made here.
    let ecdsa = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap();
    let ecdsa_public: String = ecdsa.public_key_pem().lines().filter(|line| !line.starts_with('-')).collect();
    for scheme in Scheme::named() {
        let (private, public) = match scheme.name() {
            "discord" => (
                "9d61b19deffd5a60ba844af492ec2cc44449c5697b326919703bac031cae7f60".into(),
                "d75a980182b10ab7d54bfed3c964073a0ee172f3daa62325af021a68f707511a",
            ),
            "sendgrid" => (ecdsa.serialize_pem(), &*ecdsa_public),
            _ => (SECRET.to_owned(), SECRET),
        };
        let (headers, body) = scheme.sample("evt_1", "order.paid", 1_790_000_000_000);
        install.write("body", body);
        let content_type = format!("Content-Type: {}", headers["content-type"].to_str().unwrap());
        let request = ["--scheme", scheme.name(), "--url=https://example.com/in", "--now=1790000000"];
        let sign = [&["sign", "--secret", &private, "--body-out=signed", "-H", &content_type], &request[..]].concat();
        let (code, printed) = run_on(&install, "body", &sign).await;
        assert_eq!(code, 0, "{scheme}: {printed}");

        let headers = printed.lines().flat_map(|line| ["--header", line]).collect();
        let verify = [vec!["verify", "--secret", public], request.to_vec(), headers].concat();
        assert_eq!(run_on(&install, "signed", &verify).await.0, 0, "{scheme}");
    }
}

#[tokio::test]
async fn verify_says_why_not() {
    let install = Install::bare();
    // printf '1790000000.{}' | openssl dgst -sha256 -hmac secret
    let header = "Stripe-Signature: t=1790000000,v1=d0cadd434460d4af55e7ab90d79c1802591d7001a77c9e06471d0e3ec8cc85ae";
    let cases = [
        ("{}", "--now=1790000000", 0, "valid"),
        ("{}", "--now=1790000301", 1, "301"),
        ("{}\n", "--now=1790000000", 1, "line break"),
        ("{}", "--now=soon", 2, "--now"),
    ];
    for (body, now, code, expected) in cases {
        install.write("body", body);
        let (got, said) =
            run_on(&install, "body", &["verify", "--scheme=stripe", "--secret=secret", "-H", header, now]).await;
        assert!(got == code && said.contains(expected), "{got}: {said}");
    }
}
