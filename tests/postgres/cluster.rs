//! A cluster that one test has to itself, from `tests/postgres.sh`.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

/// The shell stops the cluster when its input ends, as it does even if the test is killed.
const SHELL: &str = r#"source tests/postgres.sh || exit
trap stop_postgres EXIT
echo "$HUBSYNC_POSTGRES"
while read -r line; do eval "$line" </dev/null >&2; echo $?; done"#;

pub struct Cluster {
    pub url: String,
    shell: Child,
    answers: BufReader<ChildStdout>,
}

impl Cluster {
    pub fn start() -> Self {
        let mut command = Command::new("bash");
        command.args(["-c", SHELL]).current_dir(env!("CARGO_MANIFEST_DIR"));
        let mut shell = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut cluster =
            Self { url: String::new(), answers: BufReader::new(shell.stdout.take().unwrap()), shell };
        cluster.url = cluster.answer();
        assert!(!cluster.url.is_empty(), "the cluster did not start");
        cluster
    }

    /// Runs a line that may use the script's functions and variables.
    pub fn run(&mut self, line: &str) {
        writeln!(self.shell.stdin.as_ref().unwrap(), "{line}").unwrap();
        assert_eq!(self.answer(), "0", "{line}");
    }

    /// Stops it without warning, and starts it again with these further options.
    pub fn restart(&mut self, options: &str) {
        let port = self.url.rsplit([':', '/']).nth(1).unwrap();
        let place = format!("-c listen_addresses=127.0.0.1 -c port={port} -c unix_socket_directories=''");
        self.run(&format!(
            "run_postgres pg_ctl restart --pgdata=data --log=log --mode=immediate --wait --silent \
             --options=\"{place} -c fsync=off {options}\""
        ));
    }

    fn answer(&mut self) -> String {
        let mut line = String::new();
        self.answers.read_line(&mut line).unwrap();
        line.trim().into()
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        drop(self.shell.wait());
    }
}
