//! Lending connections, which are opened as they are needed.

use std::error::Error;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use super::Fault;
use super::address::Address;
use super::connection::{Connection, Deadline, outside_runtime};

/// Asked for the password of each new connection.
pub type Password = Arc<dyn Fn() -> Result<String, Box<dyn Error + Send + Sync>> + Send + Sync>;

/// How to open a connection.
pub struct Server {
    address: Address,
    password: Option<Password>,
    /// Run first on each.
    setup: String,
}

impl Server {
    pub fn new(address: &str, password: Option<Password>, setup: impl Into<String>) -> Result<Self, Fault> {
        Ok(Self { address: Address::parse(address)?, password, setup: setup.into() })
    }

    pub fn place(&self) -> String {
        self.address.place()
    }

    fn connect(&self, deadline: Deadline) -> Result<Connection, Fault> {
        let mut config = self.address.config.clone();
        if let Some(password) = &self.password {
            config.password(password().map_err(Fault::Password)?);
        }
        let mut connection = Connection::open(&config, self.address.tls.connector()?, deadline)?;
        connection.batch(&self.setup, deadline)?;
        Ok(connection)
    }
}

pub struct Pool {
    server: Server,
    size: usize,
    state: Mutex<State>,
    returned: Condvar,
}

#[derive(Default)]
struct State {
    idle: Vec<Connection>,
    lent: usize,
}

impl Pool {
    pub fn place(&self) -> String {
        self.server.place()
    }

    pub fn new(server: Server, size: usize) -> Self {
        Self { server, size, state: Mutex::default(), returned: Condvar::new() }
    }

    /// Waits for one of the pool's places. The connection in it is seen to at its first use.
    pub fn lend(&self, deadline: Deadline) -> Result<Lent<'_>, Fault> {
        let left = deadline.left().ok_or(Fault::TimedOut)?;
        let waited = self.returned.wait_timeout_while(self.state(), left, |state| state.lent >= self.size);
        let (mut state, waited) = waited.unwrap_or_else(PoisonError::into_inner);
        if waited.timed_out() {
            return Err(Fault::Exhausted(self.size));
        }
        state.lent += 1;
        Ok(Lent { pool: self, connection: state.idle.pop(), is_used: false })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A connection that no one else uses until this is dropped.
pub struct Lent<'a> {
    pool: &'a Pool,
    connection: Option<Connection>,
    is_used: bool,
}

impl Lent<'_> {
    pub fn with<T: Send>(
        &mut self,
        deadline: Deadline,
        work: impl FnOnce(&mut Connection) -> Result<T, Fault> + Send,
    ) -> Result<T, Fault> {
        outside_runtime(|| {
            // The server may have closed it while it lay idle. Later it is never replaced, for a
            // transaction would go on without its beginning.
            if !std::mem::replace(&mut self.is_used, true) {
                self.connection.take_if(|connection| !connection.is_open());
            }
            let connection = match self.connection.take() {
                Some(connection) => connection,
                None => self.pool.server.connect(deadline)?,
            };
            work(self.connection.insert(connection))
        })
    }
}

impl Drop for Lent<'_> {
    fn drop(&mut self) {
        let mut state = self.pool.state();
        state.lent -= 1;
        state.idle.extend(self.connection.take());
        self.pool.returned.notify_one();
    }
}
