//! A scripted HTTP server on loopback, which records what it is asked.
#![allow(dead_code, reason = "each suite uses a part")]

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

use rustls::{ServerConfig, ServerConnection, StreamOwned};

#[derive(Clone, Debug, Default)]
pub struct Request {
    pub method: String,
    pub path: String,
    /// By lower-case name.
    pub headers: BTreeMap<String, String>,
    pub body: String,
    /// The body, for when that is not text.
    pub bytes: Vec<u8>,
}

#[derive(Clone, Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
    pub delivery: Delivery,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Delivery {
    Whole,
    /// The connection closes halfway through the body.
    Cut,
    /// It closes before the reply.
    Dropped,
    /// Nothing comes until the client gives up.
    Silent,
    /// Half of the body comes, and then nothing.
    Stalled,
    /// The body has no length, and repeats until the client gives up.
    Endless,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }
}

impl Reply {
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: Vec::new(), body: body.into(), delivery: Delivery::Whole }
    }

    pub fn redirect(status: u16, location: &str) -> Self {
        Self::new(status, "").header("location", location)
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    pub fn delivered(self, delivery: Delivery) -> Self {
        Self { delivery, ..self }
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into()
    }

    pub fn replacing(self, old: &str, new: &str) -> Self {
        Self { body: self.text().replace(old, new).into(), ..self }
    }
}

struct Shared {
    answer: Box<dyn Fn(&Request) -> Reply + Send + Sync>,
    requests: Mutex<Vec<Request>>,
    connections: AtomicUsize,
    is_stopped: AtomicBool,
}

pub struct Mock {
    /// With no closing slash.
    pub url: String,
    address: SocketAddr,
    shared: Arc<Shared>,
}

impl Mock {
    pub fn new(answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self::start(None, answer)
    }

    pub fn start(
        tls: Option<Arc<ServerConfig>>,
        answer: impl Fn(&Request) -> Reply + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let url = format!("{}://{address}", if tls.is_some() { "https" } else { "http" });
        let (requests, connections, is_stopped) = Default::default();
        let shared = Arc::new(Shared { answer: Box::new(answer), requests, connections, is_stopped });
        let mock = Self { url, address, shared: shared.clone() };
        thread::spawn(move || {
            for stream in
                listener.incoming().flatten().take_while(|_| !shared.is_stopped.load(Ordering::SeqCst))
            {
                let (shared, tls) = (shared.clone(), tls.clone());
                shared.connections.fetch_add(1, Ordering::SeqCst);
                stream.set_nodelay(true).unwrap();
                thread::spawn(move || match tls {
                    Some(tls) => {
                        serve(StreamOwned::new(ServerConnection::new(tls).unwrap(), stream), &shared)
                    }
                    None => serve(stream, &shared),
                });
            }
        });
        mock
    }

    /// The requests since this was last called.
    pub fn take(&self) -> Vec<Request> {
        std::mem::take(&mut self.shared.requests.lock().unwrap())
    }

    pub fn connections(&self) -> usize {
        self.shared.connections.load(Ordering::SeqCst)
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        self.shared.is_stopped.store(true, Ordering::SeqCst);
        _ = TcpStream::connect(self.address);
    }
}

fn serve(stream: impl Read + Write, shared: &Shared) -> io::Result<()> {
    let mut stream = BufReader::new(stream);
    while let Some(request) = receive(&mut stream)? {
        shared.requests.lock().unwrap().push(request.clone());
        let Reply { status, headers, body, delivery } = (shared.answer)(&request);
        let mut head = format!("HTTP/1.1 {status} Scripted\r\n");
        headers.iter().for_each(|(name, value)| head += &format!("{name}: {value}\r\n"));
        if delivery != Delivery::Endless {
            head += &format!("content-length: {}\r\n", body.len());
        }
        let bytes = [head.as_bytes(), b"\r\n", &body].concat();
        let length = match delivery {
            Delivery::Whole | Delivery::Endless => bytes.len(),
            Delivery::Cut | Delivery::Stalled => bytes.len() - body.len() / 2,
            Delivery::Dropped | Delivery::Silent => 0,
        };
        stream.get_mut().write_all(&bytes[..length])?;
        stream.get_mut().flush()?;
        match delivery {
            Delivery::Whole => {}
            Delivery::Cut | Delivery::Dropped => break,
            Delivery::Silent | Delivery::Stalled => _ = io::copy(&mut stream, &mut io::sink())?,
            Delivery::Endless => loop {
                stream.get_mut().write_all(&body)?;
            },
        }
    }
    Ok(())
}

fn receive(stream: &mut impl BufRead) -> io::Result<Option<Request>> {
    let lines = stream.lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let lines: Vec<String> = lines.collect();
    let words = Vec::from_iter(lines.iter().take(1).flat_map(|line| line.split(' ')));
    let [method, path, _] = words[..] else { return Ok(None) };
    let headers = lines[1..].iter().filter_map(|line| line.split_once(": "));
    let headers: BTreeMap<_, _> =
        headers.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect();
    let mut bytes = Vec::new();
    let length = headers.get("content-length").map_or(0, |length| length.parse().unwrap());
    stream.take(length).read_to_end(&mut bytes)?;
    let body = String::from_utf8_lossy(&bytes).into();
    Ok(Some(Request { method: method.into(), path: path.into(), headers, body, bytes }))
}
