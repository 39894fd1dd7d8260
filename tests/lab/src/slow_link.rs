//! A slow network on loopback: a relay that holds back what a server sends.

use std::io::{self, Read as _, Write as _};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::thread;
use std::time::Duration;

use anyhow::Result;

/// For each connection.
const BYTES_A_SECOND: f64 = 500_000.0;
const CHUNK: usize = 16 << 10;

/// Returns the relay's address. It runs until this process ends.
pub fn start(server: String) -> Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let address = listener.local_addr()?.to_string();
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let server = server.clone();
            thread::spawn(move || relay(&client, &TcpStream::connect(server)?));
        }
    });
    Ok(address)
}

fn relay(client: &TcpStream, server: &TcpStream) -> io::Result<()> {
    // When either side hangs up, the other is cut off, which ends both copies.
    thread::scope(|scope| {
        scope.spawn(|| {
            io::copy(&mut { client }, &mut { server }).ok();
            server.shutdown(Shutdown::Both).ok();
        });
        copy_slowly(server, client).ok();
        client.shutdown(Shutdown::Both)
    })
}

fn copy_slowly(mut from: &TcpStream, mut to: &TcpStream) -> io::Result<()> {
    let mut chunk = [0; CHUNK];
    loop {
        let length = from.read(&mut chunk)?;
        if length == 0 {
            return Ok(());
        }
        thread::sleep(Duration::from_secs_f64(length as f64 / BYTES_A_SECOND));
        to.write_all(&chunk[..length])?;
    }
}
