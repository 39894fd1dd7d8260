//! The ways in which a person or a service manager asks this process to end.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Signal {
    /// Ctrl-C.
    Interrupt,
    /// SIGTERM or SIGHUP. `timeout` and a closing terminal each send theirs twice.
    #[cfg_attr(not(unix), allow(dead_code))]
    Terminate,
}

#[cfg(unix)]
pub struct Signals(Vec<(Signal, tokio::signal::unix::Signal)>);

#[cfg(unix)]
impl Signals {
    pub fn new() -> Self {
        use tokio::signal::unix::{SignalKind, signal};
        let mut kinds = vec![
            (Signal::Interrupt, SignalKind::interrupt()),
            (Signal::Terminate, SignalKind::terminate()),
        ];
        if !crate::process::ignores_hang_ups() {
            kinds.push((Signal::Terminate, SignalKind::hangup()));
        }
        Self(
            kinds
                .into_iter()
                .filter_map(|(meaning, kind)| Some((meaning, signal(kind).ok()?)))
                .collect(),
        )
    }

    pub async fn next(&mut self) -> Signal {
        let arrivals = self.0.iter_mut().map(|(_, signal)| Box::pin(signal.recv()));
        let (_, index, _) = futures_util::future::select_all(arrivals).await;
        self.0[index].0
    }
}

#[cfg(not(unix))]
pub struct Signals;

#[cfg(not(unix))]
impl Signals {
    pub fn new() -> Self {
        Self
    }

    pub async fn next(&mut self) -> Signal {
        tokio::signal::ctrl_c().await.ok();
        Signal::Interrupt
    }
}
