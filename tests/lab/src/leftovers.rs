//! A shared cluster deletes the connectors of tests that have ended. Hundreds of idle sinks would
//! otherwise take a third of a core, and slow every later test.

use std::sync::{Arc, Mutex, Weak};

use reqwest::Method;

use crate::{Lab, locked};

/// A test has a thread to itself, which ends with it.
pub struct RunningTest(Weak<()>);

impl RunningTest {
    pub fn current() -> Self {
        thread_local!(static ALIVE: Arc<()> = Arc::default());
        Self(ALIVE.with(Arc::downgrade))
    }

    pub fn has_ended(&self) -> bool {
        self.0.strong_count() == 0
    }

    pub fn is_current(&self) -> bool {
        self.0.ptr_eq(&Self::current().0)
    }
}

/// Each connector's name, with the test that created it.
pub(crate) type Created = Mutex<Vec<(String, RunningTest)>>;

impl Lab {
    #[must_use]
    pub fn shared_by_tests(self) -> Self {
        Self { created: Some(Created::default()), ..self }
    }

    /// Notes a connector that the current test is about to create.
    pub(crate) async fn make_room_for(&self, name: &str) {
        let Some(created) = &self.created else { return };
        let leftovers: Vec<_> =
            locked(created).extract_if(.., |(_, test)| test.has_ended()).collect();
        locked(created).push((name.to_owned(), RunningTest::current()));
        for (leftover, _) in leftovers {
            // Some tests choose names that no URL can hold, and those stay.
            self.rest(Method::DELETE, &[&leftover], None).await.ok();
        }
    }
}
