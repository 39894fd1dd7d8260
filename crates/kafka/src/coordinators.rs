//! Routes requests about groups to the brokers that coordinate them.
//!
//! librdkafka remembers only a few coordinators, so in a survey it would ask for each group's before
//! every request. That is half of all that the brokers would be asked.

use std::time::Instant;

use penstock_model::Result;

use crate::client::TIMEOUT;

pub const OFFSETS_TOPIC: &str = "__consumer_offsets";
/// How many coordinators librdkafka remembers.
const REMEMBERED: usize = 10;
/// librdkafka's work grows with the square of this.
const AT_ONCE: usize = 250;

/// A group's index, and the broker to ask if one is known.
pub type Route = (usize, Option<i32>);

/// The leader of each partition of [`OFFSETS_TOPIC`], in order. It is empty if that cannot be seen.
#[derive(Clone, Default)]
pub struct Coordinators(pub Vec<i32>);

impl Coordinators {
    /// Has `send` ask about the groups, a lot at a time. Returns the answers that came, in order.
    pub fn ask_each<T>(
        &self,
        groups: &[String],
        mut send: impl FnMut(&[Route]) -> Vec<(usize, Result<T>)>,
    ) -> Vec<Option<Result<T>>> {
        let broker = |group| self.likely(group).filter(|_| groups.len() > REMEMBERED);
        let routes: Vec<Route> = groups.iter().map(|group| broker(group)).enumerate().collect();
        let mut answers: Vec<Option<Result<T>>> = groups.iter().map(|_| None).collect();
        for lot in routes.chunks(AT_ONCE) {
            let asked = Instant::now();
            send(lot).into_iter().for_each(|(index, answer)| answers[index] = Some(answer));
            let has_failed = |(index, _): &Route| !matches!(answers[*index], Some(Ok(_)));
            if asked.elapsed() < TIMEOUT {
                let misled = lot.iter().filter(|route| route.1.is_some() && has_failed(route));
                let again: Vec<Route> = misled.map(|(index, _)| (*index, None)).collect();
                send(&again).into_iter().for_each(|(index, answer)| answers[index] = Some(answer));
            } else if lot.iter().all(has_failed) {
                // A cluster that answers for none of these would be waited out again for each next lot.
                break;
            }
        }
        answers
    }

    /// By Apache Kafka's rule. A broker that is asked about another's group refuses.
    fn likely(&self, group: &str) -> Option<i32> {
        let java_hash = group
            .encode_utf16()
            .fold(0_i32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into()));
        let partition =
            (java_hash.checked_abs().unwrap_or(0) as usize).checked_rem(self.0.len())?;
        Some(self.0[partition]).filter(|leader| *leader >= 0)
    }
}

#[cfg(test)]
mod tests {
    use penstock_model::Problem;

    use super::*;

    #[test]
    fn a_group_that_its_likely_coordinator_refuses_is_asked_for_again_by_lookup() {
        let groups: Vec<String> = (0..600).map(|n| format!("connect-{n}")).collect();
        let mut lookups = 0;
        let answers = Coordinators(vec![1, 2]).ask_each(&groups, |routes| {
            lookups += routes.iter().filter(|(_, broker)| broker.is_none()).count();
            let answer = |&(index, broker): &Route| match broker {
                Some(2) => (index, Err(Problem::invalid("not the coordinator"))),
                _ => (index, Ok(index)),
            };
            routes.iter().rev().map(answer).collect()
        });
        assert_eq!(answers, (0..600).map(|index| Some(Ok(index))).collect::<Vec<_>>());
        assert_eq!(lookups, 300);
    }

    #[test]
    fn a_group_belongs_to_the_leader_of_the_partition_that_java_hashes_it_to() {
        let leaders = Coordinators((0..50).collect());
        // The third hashes to the one number that has no opposite.
        let groups =
            ["connect-orders", "connect-payments-ledger", "polygenelubricants", "connect-é😀"];
        assert_eq!(groups.map(|group| leaders.likely(group)), [28, 22, 0, 39].map(Some));
        assert_eq!(Coordinators::default().likely("connect-orders"), None);
        assert_eq!(Coordinators(vec![-1]).likely("connect-orders"), None);
    }
}
