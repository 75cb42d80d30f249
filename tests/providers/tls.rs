//! HTTPS, against a server with a certificate of the test's own making.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use crate::support::{Finished, Sandbox, assert_has};

/// Serves a list of one model, under the certificate that it leaves in `dir` as `cert.pem`.
fn secure_server(dir: &Path) -> String {
    let arguments = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=test \
        -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE -keyout key.pem -out cert.pem";
    Finished::of(
        Command::new("openssl")
            .args(arguments.split(' '))
            .current_dir(dir),
    )
    .exits(0);
    let certificate = CertificateDer::from_pem_file(dir.join("cert.pem")).unwrap();
    let key = PrivateKeyDer::from_pem_file(dir.join("key.pem")).unwrap();
    #[allow(deprecated, reason = "the binary under test uses ring too")]
    let crypto = Arc::new(rustls::crypto::ring::default_provider());
    let config = Arc::new(
        ServerConfig::builder_with_provider(crypto)
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![certificate], key)
            .unwrap(),
    );
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let mut stream =
                StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), socket);
            BufReader::new(&mut stream)
                .lines()
                .map_while(Result::ok)
                .find(String::is_empty);
            let body = r#"{"data":[{"id":"secure-model"}]}"#;
            let _ = write!(
                stream,
                "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}",
                body.len()
            );
        }
    });
    url
}

#[test]
#[ignore = "needs openssl"]
fn only_a_trusted_certificate_passes_and_a_system_without_roots_can_still_connect() {
    let sandbox = Sandbox::new();
    let url = secure_server(sandbox.root());
    sandbox.configure(&format!("providers: {{local: {{base-url: '{url}'}}}}"));
    let list_trusting = |file: &str| {
        let mut command = sandbox.command(&["models", "local"]);
        Finished::of(command.env("SSL_CERT_FILE", sandbox.root().join(file))).text()
    };
    assert_has(&list_trusting("cert.pem"), "secure-model");
    assert_has(&list_trusting("absent.pem"), "UnknownIssuer");
}
