//! Serves one of the stand-in's brokers over HTTP/2.

use std::convert::Infallible;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use futures_util::{FutureExt as _, StreamExt as _, stream};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt as _, StreamBody};
use hyper::body::{Bytes, Frame, Incoming};
use hyper::header::HeaderMap;
use hyper::server::conn::http2;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::{TokioExecutor, TokioIo};
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::pki_types::pem::PemObject as _;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::server::WebPkiClientVerifier;
use tokio_rustls::rustls::{RootCertStore, ServerConfig, crypto};

use super::wire::{self, Status};
use super::{Shared, TICK, locked};

type Body = UnsyncBoxBody<Bytes, Infallible>;

/// With the files of `certificates.sh`. It demands a client's certificate.
pub fn tls(folder: &Path) -> Result<TlsAcceptor> {
    let (provider, mut roots) =
        (Arc::new(crypto::aws_lc_rs::default_provider()), RootCertStore::empty());
    roots.add(CertificateDer::from_pem_file(folder.join("ca.pem"))?)?;
    let clients = WebPkiClientVerifier::builder_with_provider(roots.into(), Arc::clone(&provider));
    let own = vec![CertificateDer::from_pem_file(folder.join("server.pem"))?];
    let mut config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .with_client_cert_verifier(clients.build()?)
        .with_single_cert(own, PrivateKeyDer::from_pem_file(folder.join("server.key"))?)?;
    config.alpn_protocols = vec![b"h2".to_vec()];
    Ok(Arc::new(config).into())
}

pub async fn serve(listener: TcpListener, broker: usize, world: Shared, tls: Option<TlsAcceptor>) {
    let mut connections = JoinSet::new();
    while let Ok((socket, _)) = listener.accept().await {
        socket.set_nodelay(true).ok();
        let (world, tls) = (Arc::clone(&world), tls.clone());
        while connections.try_join_next().is_some() {}
        connections.spawn(async move {
            match tls {
                Some(tls) => converse(tls.accept(socket).await.ok()?, broker, world).await,
                None => converse(socket, broker, world).await,
            }
        });
    }
}

async fn converse(
    socket: impl AsyncRead + AsyncWrite + Unpin + 'static,
    broker: usize,
    world: Shared,
) -> Option<()> {
    let restarts = locked(&world).restarts;
    let is_up = || {
        let world = locked(&world);
        world.restarts == restarts && !world.is_down[broker]
    };
    let goes_down = async {
        while is_up() {
            tokio::time::sleep(TICK).await;
        }
    };
    let service = service_fn(|request| respond(request, broker, Arc::clone(&world)));
    let server = http2::Builder::new(TokioExecutor::new());
    tokio::select! {
        biased;
        () = goes_down => None,
        served = server.serve_connection(TokioIo::new(socket), service) => served.ok(),
    }
}

async fn respond(
    request: Request<Incoming>,
    broker: usize,
    world: Shared,
) -> Result<Response<Body>> {
    let method = request.uri().path().trim_start_matches("/proto.API/").to_owned();
    let (asked, answered) = wire::shapes(&method)?;
    let request = wire::unframe(asked, &request.into_body().collect().await?.to_bytes())?;
    let replies: Result<stream::BoxStream<Result<Value, Status>>, Status> = if method == "Subscribe"
    {
        let subscribed = locked(&world).subscribe(broker, &request);
        subscribed.map(|subscription| {
            let stall = if request["stream"] == "__activity" {
                Duration::ZERO
            } else {
                locked(&world).stall
            };
            let rest = stream::unfold(Some((subscription, world)), async |open| {
                let (mut subscription, world) = open?;
                loop {
                    let polled = subscription.poll(&mut locked(&world));
                    match polled {
                        Ok(None) => tokio::time::sleep(Duration::from_millis(10)).await,
                        Ok(Some(message)) => {
                            return Some((Ok(message), Some((subscription, world))));
                        }
                        Err(status) => return Some((Err(status), None)),
                    }
                }
            });
            stream::iter([Ok(json!({}))])
                .chain(stream::once(tokio::time::sleep(stall).map(|()| rest)).flatten())
                .boxed()
        })
    } else {
        let reply = locked(&world).answer(broker, &method, &request);
        reply.map(|reply| stream::iter([Ok(reply), Err((0, String::new()))]).boxed())
    };
    let mut response = match replies {
        Ok(replies) => {
            let frames = replies.map(move |reply| {
                let frame =
                    |it| wire::frame(answered.clone(), it).map_err(|why| (2, why.to_string()));
                Ok(reply
                    .and_then(frame)
                    .map_or_else(|end| Frame::trailers(headers(end)), |it| Frame::data(it.into())))
            });
            Response::new(StreamBody::new(frames).boxed_unsync())
        }
        Err(status) => {
            let mut response = Response::new(Body::default());
            *response.headers_mut() = headers(status);
            response
        }
    };
    response.headers_mut().insert("content-type", "application/grpc".parse()?);
    Ok(response)
}

fn headers((code, message): Status) -> HeaderMap {
    let mut headers = HeaderMap::new();
    headers.insert("grpc-status", u16::from(code).into());
    message.parse().into_iter().for_each(|message| drop(headers.insert("grpc-message", message)));
    headers
}
