use fieldtest_mqtt::{Connection, Mosquitto, Options, Tls};
use std::path::Path;
use std::process::Command;

/// Writes `NAME.crt` and `NAME.key`, signed by `ca` unless it is an authority itself.
fn certificate(directory: &Path, name: &str) {
    let key = "-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes";
    let mut arguments = format!("req -x509 {key} -keyout {name}.key -out {name}.crt -subj /CN={name}");
    if !name.ends_with("ca") {
        arguments += " -CA ca.crt -CAkey ca.key -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    }
    let output = Command::new("openssl").args(arguments.split(' ')).current_dir(directory).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[tokio::test]
#[ignore = "needs mosquitto and openssl"]
async fn tls_needs_the_right_authority_and_a_client_certificate() {
    let directory = tempfile::tempdir().unwrap();
    let file = |name| directory.path().join(name).display().to_string();
    for name in ["ca", "other-ca", "broker", "client"] {
        certificate(directory.path(), name);
    }
    let (ca, crt, key) = (file("ca.crt"), file("broker.crt"), file("broker.key"));
    let config = format!("cafile {ca}\ncertfile {crt}\nkeyfile {key}\nrequire_certificate true");
    let broker = Mosquitto::start_configured(&config).unwrap();
    let options = Options::new(&format!("mqtts://{}", broker.addr())).unwrap();
    let known = Tls::default().identity(file("client.crt"), file("client.key"));

    let connection = Connection::open(&options.clone().tls(known.clone().ca_file(&ca))).await.unwrap();
    connection.publish("a", vec![0; 200_000]).await.unwrap();
    connection.disconnect().await.unwrap();
    for tls in [known.clone(), known.ca_file(file("other-ca.crt")), Tls::default().ca_file(&ca)] {
        assert!(Connection::open(&options.clone().tls(tls)).await.is_err());
    }
}
