//! Finding a server from an address, with a name server of the test's own.

use std::net::{SocketAddr, UdpSocket};

use std::time::Duration;

use hubsync::dav::{Credentials, DavConnector};
use hubsync::{Connector, ErrorKind};

use simple_dns::rdata::{RData, SRV, TXT};
use simple_dns::{CLASS, Name, Packet, ResourceRecord, TYPE};

use crate::mock::{Mock, empty_book};
use crate::network::certified;
use crate::{assert_says, call};

/// It has CardDAV at this host and port, under `/dav/`.
fn name_server(host: &'static str, port: u16) -> SocketAddr {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    let (address, mut bytes) = (socket.local_addr().unwrap(), [0; 512]);
    socket.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
    std::thread::spawn(move || {
        while let Ok((length, client)) = socket.recv_from(&mut bytes) {
            let query = Packet::parse(&bytes[..length]).unwrap();
            let (question, mut reply) = (&query.questions[0], Packet::new_reply(query.id()));
            assert_eq!(question.qname.to_string(), "_carddavs._tcp.localhost");
            let data = match question.qtype == TYPE::SRV.into() {
                true => RData::SRV(SRV { priority: 0, weight: 0, port, target: Name::new(host).unwrap() }),
                false => RData::TXT(TXT::new().with_string("path=/dav/").unwrap()),
            };
            reply.answers.push(ResourceRecord::new(question.qname.clone(), CLASS::IN, 60, data));
            socket.send_to(&reply.build_bytes_vec().unwrap(), client).unwrap();
        }
    });
    address
}

fn ada(host: &'static str, port: u16) -> DavConnector {
    let connector = DavConnector::for_address("ada@localhost").unwrap().name_server(name_server(host, port));
    connector.credentials(|_| Ok(Credentials::basic("ada", "pw")))
}

#[test]
fn an_address_leads_to_the_port_and_path_that_dns_gives() {
    let (authority, tls) = certified("localhost");
    let server = Mock::start(tls, empty_book);
    let port = server.url.rsplit(':').next().unwrap().parse().unwrap();
    ada("localhost", port).root_certificates(authority).unwrap().list(&call(), None).unwrap();
    let first = server.take().remove(0);
    assert_eq!((first.path.as_str(), first.header("authorization")), ("/dav/", Some("Basic YWRhOnB3")));
}

#[test]
fn a_server_outside_the_address_s_domain_is_named_and_not_called() {
    let server = Mock::new(empty_book);
    let port = server.url.rsplit(':').next().unwrap().parse().unwrap();
    let error = ada("127.0.0.1", port).list(&call(), None).unwrap_err();
    assert_eq!((error.kind(), server.connections()), (ErrorKind::Misconfigured, 0));
    assert_says(error, &format!("https://127.0.0.1:{port}/dav/, which is outside that domain"));
}
