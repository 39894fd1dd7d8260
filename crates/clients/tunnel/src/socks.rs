//! A SOCKS5 proxy as a tunnel. The proxy resolves every name.

use std::sync::Mutex;

use async_trait::async_trait;
use fast_socks5::client::{Config, Socks5Stream};
use fast_socks5::util::target_addr::TargetAddr;
use fast_socks5::{AuthenticationMethod, ReplyError, Socks5Command, SocksError};
use penstock_model::{Code, Problem, Result, Stage, locked};
use secrecy::{ExposeSecret as _, SecretString};
use tokio::net::TcpStream;

use crate::{Address, CONNECT_TIMEOUT, Carrier, Link, Status, Stream, down, unreachable};

/// Fetches the proxy's user name and password, if it has any. It is called on a thread that may block.
pub type SocksLogin = std::sync::Arc<dyn Fn() -> Result<Option<Login>> + Send + Sync>;
type Login = (String, SecretString);

pub struct Socks {
    url: String,
    login: SocksLogin,
    status: Mutex<Status>,
}

impl Socks {
    pub fn new(url: &str, login: SocksLogin) -> Self {
        Self { url: url.to_owned(), login, status: Mutex::default() }
    }

    /// Connects to the proxy and logs in, and notes whether that worked.
    async fn session(&self) -> Result<Socks5Stream<TcpStream>> {
        let session = self.log_in().await;
        *locked(&self.status) =
            session.as_ref().map_or_else(|why| Status::Down(why.clone()), |_| Status::Up);
        session
    }

    async fn log_in(&self) -> Result<Socks5Stream<TcpStream>> {
        let fetch = SocksLogin::clone(&self.login);
        let login =
            tokio::task::spawn_blocking(move || fetch()).await.map_err(Problem::internal)??;
        let failed = |what: &str| {
            down(format!("The SOCKS5 proxy {} {what}.", self.url))
                .remedy("Check its address, and that it is running.")
        };
        let proxy = Address::of_url(&self.url).ok_or_else(|| failed("has no port"))?;
        let greeting = async {
            let stream = TcpStream::connect((proxy.host.as_str(), proxy.port)).await;
            let stream = stream.map_err(|error| failed("cannot be reached").detail(error))?;
            stream.set_nodelay(true).ok();
            greet(stream, login).await.map_err(|error| match error {
                SocksError::AuthenticationRejected(_) | SocksError::AuthMethodUnacceptable(_) => {
                    Problem { code: Code::LoginRefused, ..failed("refused the login") }
                        .remedy("Check the proxy's user name and password.")
                }
                SocksError::Io(error) => failed("hung up, or is no SOCKS5 proxy").detail(error),
                other => failed("does not speak SOCKS5").detail(other),
            })
        };
        // This is shorter than the deadline for the whole connection, so that the proxy gets the blame.
        let greeting = tokio::time::timeout(CONNECT_TIMEOUT.mul_f32(0.9), greeting).await;
        greeting.map_err(|_| failed("did not answer"))?
    }
}

#[async_trait]
impl Carrier for Socks {
    async fn open(&self) -> Result<()> {
        match self.status() {
            Status::Up => Ok(()),
            Status::Idle | Status::Connecting | Status::Down(_) => self.session().await.map(drop),
        }
    }

    async fn connect(&self, address: &Address) -> Result<Link> {
        let stream = request(self.session().await?, address).await;
        stream.map(Link::new).map_err(|error| match error {
            SocksError::ReplyError(ReplyError::ConnectionRefused) => {
                unreachable(address, "refused the connection")
            }
            SocksError::ReplyError(ReplyError::ConnectionNotAllowed) => {
                down(format!("The rules of the SOCKS5 proxy {} forbid {address}.", self.url))
                    .at(Stage::Tcp)
            }
            other => unreachable(address, "could not be reached").detail(other),
        })
    }

    fn status(&self) -> Status {
        locked(&self.status).clone()
    }
}

/// Asks the proxy at the other end of `stream` for a connection to the address.
pub async fn connect<S: Stream>(
    stream: S,
    login: Option<Login>,
    address: &Address,
) -> Result<S, SocksError> {
    request(greet(stream, login).await?, address).await
}

async fn greet<S: Stream>(stream: S, login: Option<Login>) -> Result<Socks5Stream<S>, SocksError> {
    let method = login.map(|(username, password)| AuthenticationMethod::Password {
        username,
        password: password.expose_secret().to_owned(),
    });
    Socks5Stream::use_stream(stream, method, Config::default()).await
}

async fn request<S: Stream>(
    mut session: Socks5Stream<S>,
    address: &Address,
) -> Result<S, SocksError> {
    let target = match address.host.parse() {
        Ok(ip) => TargetAddr::Ip(std::net::SocketAddr::new(ip, address.port)),
        Err(_) => TargetAddr::Domain(address.host.clone(), address.port),
    };
    session.request(Socks5Command::TCPConnect, target).await?;
    Ok(session.get_socket())
}
