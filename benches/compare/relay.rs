//! A relay on loopback that makes a server seem far away.

use std::io::{self, Read as _, Write as _};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use crate::Fallible;

/// Returns its own host and port. It lasts as long as the process.
pub fn start(server: &str, round_trip: Duration) -> Fallible<String> {
    let (listener, server) = (TcpListener::bind("127.0.0.1:0")?, server.to_owned());
    let address = listener.local_addr()?.to_string();
    thread::spawn(move || -> io::Result<()> {
        for near in listener.incoming() {
            let (near, far) = (near?, TcpStream::connect(&server)?);
            delay(near.try_clone()?, far.try_clone()?, round_trip / 2)?;
            delay(far, near, round_trip / 2)?;
        }
        Ok(())
    });
    Ok(address)
}

/// Passes on what comes, that much later.
fn delay(mut from: TcpStream, mut to: TcpStream, by: Duration) -> io::Result<()> {
    to.set_nodelay(true)?;
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            drop(sender.send((Instant::now() + by, buffer[..length].to_vec())));
        }
    });
    thread::spawn(move || {
        for (due, bytes) in receiver {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            drop(to.write_all(&bytes));
        }
        drop(to.shutdown(Shutdown::Write));
    });
    Ok(())
}
