//! Sends a request to the first server of a cluster that answers.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use penstock_model::connection::{Endpoint, Login, Secrets};
use penstock_model::redact::Redactor;
use penstock_model::{Code, Problem, Result};
use reqwest::header::{ACCEPT, CONTENT_TYPE, LOCATION};
use reqwest::{Method, Response};
use secrecy::{ExposeSecret, SecretString};

use crate::failure::no_reply;
use crate::{NoReply, Reply, Service, setup};

const LARGEST_REPLY_MIB: usize = 256;
const JSON: &str = "application/json";

pub struct Client {
    http: reqwest::Client,
    service: Service,
    endpoint: Endpoint,
    /// The server to try first: the one after the last that failed.
    preferred: AtomicUsize,
    secret: SecretString,
    redactor: Arc<Redactor>,
}

impl Client {
    /// This reads the endpoint's key files, so it may block.
    pub fn new(service: Service, endpoint: &Endpoint, secrets: Secrets) -> Result<Self> {
        Self::build(service, endpoint, secrets, false)
    }

    /// The endpoint's CA is trusted beside the system's, not in their place.
    pub fn with_system_roots(
        service: Service,
        endpoint: &Endpoint,
        secrets: Secrets,
    ) -> Result<Self> {
        Self::build(service, endpoint, secrets, true)
    }

    fn build(
        service: Service,
        endpoint: &Endpoint,
        secrets: Secrets,
        also_system_roots: bool,
    ) -> Result<Self> {
        Ok(Self {
            http: setup::client(endpoint, secrets, also_system_roots)?,
            service,
            endpoint: endpoint.clone(),
            preferred: AtomicUsize::new(0),
            secret: secrets.login().into(),
            redactor: Arc::new(secrets.redactor()),
        })
    }

    /// Tries each server in turn. A write moves on only if it cannot have arrived. The path starts
    /// with a slash, is already encoded, and is added to any that the base URL has.
    pub async fn exchange(
        &self,
        method: Method,
        path: &str,
        json: Option<&str>,
    ) -> Result<Reply, NoReply> {
        let (bases, first) = (&self.endpoint.urls, self.preferred.load(Ordering::Relaxed));
        let mut tried = 0;
        loop {
            let index = (first + tried) % bases.len();
            let result = self.attempt(method.clone(), &bases[index], path, JSON, json).await;
            let may_have_arrived = match &result {
                Ok(reply) if reply.is_gateway_failure() => true,
                Err(failure) if failure.problem.code != Code::TooLarge => failure.may_have_arrived,
                _ => return result,
            };
            self.preferred.store(index + 1, Ordering::Relaxed);
            tried += 1;
            if tried == bases.len() || (may_have_arrived && method != Method::GET) {
                return result.map_err(|mut failure| {
                    if tried > 1 {
                        failure.problem.message +=
                            &format!(" The other {} URLs failed too.", self.service.noun);
                    }
                    failure
                });
            }
        }
    }

    /// Posts an encoded form to the endpoint's first URL, exactly as that is written.
    pub async fn post_form(&self, form: &str) -> Result<Reply> {
        let reply = self.attempt(
            Method::POST,
            &self.endpoint.urls[0],
            "",
            "application/x-www-form-urlencoded",
            Some(form),
        );
        reply.await.map_err(|failure| failure.problem)
    }

    async fn attempt(
        &self,
        method: Method,
        base: &str,
        path: &str,
        kind: &str,
        body: Option<&str>,
    ) -> Result<Reply, NoReply> {
        let request = self
            .http
            .request(method, format!("{base}{path}"))
            .header(ACCEPT, JSON)
            .header(CONTENT_TYPE, kind);
        let request = body.into_iter().fold(request, |request, body| request.body(body.to_owned()));
        let request = match &self.endpoint.login {
            Login::None => request,
            Login::Basic { user } => request.basic_auth(user, Some(self.secret.expose_secret())),
            Login::Bearer => request.bearer_auth(self.secret.expose_secret().trim()),
        };
        let response = request.send().await.map_err(|error| self.no_reply(base, &error))?;
        let header = |name| Some(response.headers().get(name)?.to_str().ok()?.to_owned());
        let (status, content_type, location) =
            (response.status(), header(CONTENT_TYPE), header(LOCATION));
        Ok(Reply {
            base: base.to_owned(),
            service: self.service,
            status,
            content_type,
            location,
            body: self.body(response, base).await?,
            redactor: Arc::clone(&self.redactor),
        })
    }

    async fn body(&self, mut response: Response, base: &str) -> Result<Vec<u8>, NoReply> {
        const LIMIT: usize = LARGEST_REPLY_MIB << 20;
        const BLOCK: usize = 4 << 20;
        let too_large = || NoReply {
            problem: Problem::new(
                Code::TooLarge,
                format!(
                    "The reply from {base} is larger than the limit of {LARGEST_REPLY_MIB} MiB."
                ),
            )
            .remedy(format!("Check that the URL is a {}.", self.service.noun)),
            may_have_arrived: true,
        };
        if response.content_length().is_some_and(|length| length > LIMIT as u64) {
            return Err(too_large());
        }
        // One buffer would be copied as it grew, and take twice the limit before it was refused.
        let (mut blocks, mut last, mut size) = (Vec::new(), Vec::new(), 0);
        while let Some(chunk) =
            response.chunk().await.map_err(|error| self.no_reply(base, &error))?
        {
            size += chunk.len();
            if size > LIMIT {
                return Err(too_large());
            }
            last.extend_from_slice(&chunk);
            if last.len() >= BLOCK {
                blocks.push(last.clone());
                last.clear();
            }
        }
        blocks.push(last);
        Ok(blocks.concat())
    }

    fn no_reply(&self, base: &str, error: &reqwest::Error) -> NoReply {
        no_reply(
            self.service,
            base,
            self.endpoint.proxy.as_ref().map(|proxy| proxy.url.as_str()),
            error,
        )
    }
}
