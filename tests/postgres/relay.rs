//! A relay on loopback in front of the shared server. It counts round trips, and can fall silent.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread;

#[derive(Default)]
pub struct Traffic {
    pub connections: AtomicUsize,
    pub round_trips: AtomicUsize,
    /// The server's answers are thrown away.
    pub is_silent: AtomicBool,
}

/// Returns the URL to use in place of the server's.
pub fn relay() -> (String, Arc<Traffic>) {
    let (url, listener) = (crate::schema::url(), TcpListener::bind("127.0.0.1:0").unwrap());
    let server = url.split(['@', '/']).nth(3).unwrap().to_owned();
    let (url, traffic) =
        (url.replace(&server, &listener.local_addr().unwrap().to_string()), Arc::<Traffic>::default());
    let shared = traffic.clone();
    thread::spawn(move || {
        for client in listener.incoming() {
            let (client, server) = (client.unwrap(), TcpStream::connect(&server).unwrap());
            shared.connections.fetch_add(1, SeqCst);
            for (from, to, pass) in [(&client, &server, requests as Pass), (&server, &client, answers)] {
                let (from, to, traffic) =
                    (from.try_clone().unwrap(), to.try_clone().unwrap(), shared.clone());
                to.set_nodelay(true).unwrap();
                thread::spawn(move || drop((pass(&from, &to, &traffic), to.shutdown(Shutdown::Both))));
            }
        }
    });
    (url, traffic)
}

type Pass = fn(&TcpStream, &TcpStream, &Traffic) -> io::Result<()>;

/// Each message is a letter, its length and its body, but the first has no letter.
fn requests(mut from: &TcpStream, mut to: &TcpStream, traffic: &Traffic) -> io::Result<()> {
    let mut letters = 0;
    loop {
        let mut message = vec![0; letters + 4];
        from.read_exact(&mut message)?;
        message.resize(letters + u32::from_be_bytes(*message.last_chunk().unwrap()) as usize, 0);
        from.read_exact(&mut message[letters + 4..])?;
        // Sync and Query are what the server answers.
        traffic.round_trips.fetch_add(matches!(message[0], b'S' | b'Q').into(), SeqCst);
        to.write_all(&message)?;
        letters = 1;
    }
}

fn answers(mut from: &TcpStream, mut to: &TcpStream, traffic: &Traffic) -> io::Result<()> {
    let mut buffer = vec![0; 1 << 16];
    while let length @ 1.. = from.read(&mut buffer)? {
        if !traffic.is_silent.load(SeqCst) {
            to.write_all(&buffer[..length])?;
        }
    }
    Ok(())
}
