//! The librdkafka calls that the `rdkafka` crate does not wrap. All of this crate's `unsafe` is here.
//!
//! The admin calls read any number of groups through one client that belongs to none of them, and
//! they describe groups of both the classic and the newer consumer protocol.
#![allow(unsafe_code)]

pub mod hooks;
pub mod messages;

use std::ffi::{CStr, CString, c_char};
use std::ptr;
use std::time::{Duration, Instant};

use penstock_model::offsets::{Member, TopicPartition};
use penstock_model::{Code, Problem, Result, Stage};
use rdkafka::client::Client;
use rdkafka::consumer::Consumer as _;
use rdkafka::error::RDKafkaErrorCode;
use rdkafka::{ClientContext, bindings as rd};
use secrecy::ExposeSecret;

use crate::Positions;
use crate::client::{Consumer, TIMEOUT, explain};
use crate::coordinators::{Coordinators, Route};
use crate::failure::{AskedAbout, GroupFailure, GroupResult, Permission};
use crate::oauth::Tokens;

/// librdkafka must never time out a request whose coordinator it looks up: it would use freed memory,
/// and abort, when that coordinator came back. So it is given its longest timeout, and Penstock stops
/// waiting by itself, and closes the client.
const NEVER: Duration = Duration::from_hours(1);
/// This leaves time for librdkafka's own timeout to be reported.
const GIVE_UP_AFTER: Duration = TIMEOUT.saturating_add(Duration::from_millis(500));

/// A librdkafka object, with the function that frees it.
struct Owned<T>(*mut T, unsafe extern "C" fn(*mut T));

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        if !self.0.is_null() {
            // SAFETY: every `Owned` pairs a pointer that it alone holds with that type's destructor.
            unsafe { (self.1)(self.0) }
        }
    }
}

/// Admin requests in flight, whose answers arrive on a queue of their own.
struct Exchange<'a> {
    client: &'a Consumer,
    queue: Owned<rd::rd_kafka_queue_t>,
}

type Options = Owned<rd::rd_kafka_AdminOptions_t>;

impl<'a> Exchange<'a> {
    fn new(client: &'a Consumer) -> Self {
        // SAFETY: the handle outlives the queue, which the borrow of `client` ensures.
        let queue = unsafe { rd::rd_kafka_queue_new(client.client().native_ptr()) };
        Self { client, queue: Owned(queue, rd::rd_kafka_queue_destroy) }
    }

    /// The options for a request whose answer will carry `index`. Without a broker, librdkafka
    /// looks up the coordinator.
    fn options(&self, index: usize, broker: Option<i32>, timeout: Duration) -> Options {
        let any = rd::rd_kafka_admin_op_t::RD_KAFKA_ADMIN_OP_ANY;
        let mut error: [c_char; 256] = [0; 256];
        let size = error.len();
        let error = error.as_mut_ptr();
        // SAFETY: the handle is alive, and the error buffer's true size is given. The opaque pointer
        // is never dereferenced.
        unsafe {
            let options = rd::rd_kafka_AdminOptions_new(self.client.client().native_ptr(), any);
            let millis = timeout.as_millis() as i32;
            rd::rd_kafka_AdminOptions_set_request_timeout(options, millis, error, size);
            rd::rd_kafka_AdminOptions_set_opaque(options, ptr::without_provenance_mut(index));
            if let Some(broker) = broker {
                rd::rd_kafka_AdminOptions_set_broker(options, broker, error, size);
            }
            Owned(options, rd::rd_kafka_AdminOptions_destroy)
        }
    }

    fn answer(&self, deadline: Instant) -> Option<Owned<rd::rd_kafka_event_t>> {
        let millis = deadline.saturating_duration_since(Instant::now()).as_millis() as i32;
        // SAFETY: the queue is alive, and a polled event belongs to the caller.
        let event = unsafe { rd::rd_kafka_queue_poll(self.queue.0, millis) };
        (!event.is_null()).then(|| Owned(event, rd::rd_kafka_event_destroy))
    }

    fn check(&self, code: rd::rd_kafka_resp_err_t, group: &str) -> GroupResult<()> {
        match code.into() {
            RDKafkaErrorCode::NoError | RDKafkaErrorCode::GroupIdNotFound => Ok(()),
            code => Err(GroupFailure {
                problem: explain(self.client, code, AskedAbout::Group(group)),
                code: Some(code),
            }),
        }
    }

    /// The answer to the one request in flight, unless that has failed.
    fn only_answer(&self) -> Result<Owned<rd::rd_kafka_event_t>> {
        let event =
            self.answer(Instant::now() + TIMEOUT * 2).ok_or_else(|| self.timed_out().problem)?;
        // SAFETY: the event is alive.
        match unsafe { rd::rd_kafka_event_error(event.0) }.into() {
            RDKafkaErrorCode::NoError => Ok(event),
            code => Err(explain(self.client, code, AskedAbout::Cluster)),
        }
    }

    fn timed_out(&self) -> GroupFailure {
        explain(self.client, RDKafkaErrorCode::OperationTimedOut, AskedAbout::Cluster).into()
    }
}

pub fn positions(
    client: &Consumer,
    groups: &[String],
    coordinators: &Coordinators,
) -> Vec<GroupResult<Positions>> {
    let ask = |Exchange { queue, .. }: &Exchange, group: &CStr, options: Options| {
        let handle = client.client().native_ptr();
        // SAFETY: librdkafka copies the request and the options. A null partition list asks for all.
        unsafe {
            let mut request = Owned(
                rd::rd_kafka_ListConsumerGroupOffsets_new(group.as_ptr(), ptr::null()),
                rd::rd_kafka_ListConsumerGroupOffsets_destroy,
            );
            rd::rd_kafka_ListConsumerGroupOffsets(handle, &mut request.0, 1, options.0, queue.0);
        }
    };
    // SAFETY: only the answers to these requests arrive on the exchange's queue.
    each_group(client, groups, coordinators, ask, |exchange, event, name| unsafe {
        positions_in(exchange, event, name)
    })
}

pub fn members(
    client: &Consumer,
    groups: &[String],
    coordinators: &Coordinators,
) -> Vec<GroupResult<Vec<Member>>> {
    let ask = |Exchange { queue, .. }: &Exchange, group: &CStr, options: Options| {
        let handle = client.client().native_ptr();
        // SAFETY: librdkafka copies the name and the options.
        unsafe {
            rd::rd_kafka_DescribeConsumerGroups(handle, &mut group.as_ptr(), 1, options.0, queue.0)
        }
    };
    // SAFETY: only the answers to these requests arrive on the exchange's queue.
    each_group(client, groups, coordinators, ask, |exchange, event, name| unsafe {
        members_in(exchange, event, name)
    })
}

/// Each broker lists its own groups, so the list fails if any broker does.
pub fn groups(client: &Consumer) -> Result<Vec<String>> {
    let exchange = Exchange::new(client);
    let options = exchange.options(0, None, TIMEOUT);
    // SAFETY: librdkafka copies the options. Only the answer to this request arrives on the queue,
    // and what is read from it is copied out before it is freed.
    unsafe {
        rd::rd_kafka_ListConsumerGroups(client.client().native_ptr(), options.0, exchange.queue.0);
        let event = exchange.only_answer()?;
        let result = rd::rd_kafka_event_ListConsumerGroups_result(event.0);
        let mut count = 0;
        let errors = rd::rd_kafka_ListConsumerGroups_result_errors(result, &mut count);
        if let Some(&error) = slice(errors, count).first() {
            let code = rd::rd_kafka_error_code(error).into();
            return Err(explain(client, code, AskedAbout::Cluster));
        }
        let groups = rd::rd_kafka_ListConsumerGroups_result_valid(result, &mut count);
        let name = |&group| text(rd::rd_kafka_ConsumerGroupListing_group_id(group));
        Ok(slice(groups, count).iter().map(name).collect())
    }
}

/// A broker that does not report a login's rights passes, and refuses the first record if it must.
pub fn check_may_write(client: &Consumer, topic: &str) -> Result<()> {
    use rd::rd_kafka_AclOperation_t::{RD_KAFKA_ACL_OPERATION_ALL, RD_KAFKA_ACL_OPERATION_WRITE};

    let name =
        CString::new(topic).map_err(|_| Problem::invalid("A topic's name cannot hold a NUL."))?;
    let refusal = |code| explain(client, code, AskedAbout::Topic(topic, Permission::Write));
    let exchange = Exchange::new(client);
    let options = exchange.options(0, None, TIMEOUT);
    // SAFETY: librdkafka copies the name and the options. Only the answer to this request arrives on
    // the queue, and nothing that is read from it outlives it.
    unsafe {
        let asked = rd::rd_kafka_AdminOptions_set_include_authorized_operations(options.0, 1);
        drop(Owned(asked, rd::rd_kafka_error_destroy));
        let names = Owned(
            rd::rd_kafka_TopicCollection_of_topic_names(&mut name.as_ptr(), 1),
            rd::rd_kafka_TopicCollection_destroy,
        );
        let handle = client.client().native_ptr();
        rd::rd_kafka_DescribeTopics(handle, names.0, options.0, exchange.queue.0);
        let event = exchange.only_answer()?;
        let result = rd::rd_kafka_event_DescribeTopics_result(event.0);
        let mut count = 0;
        let topics = rd::rd_kafka_DescribeTopics_result_topics(result, &mut count);
        let Some(&topic) = slice(topics, count).first() else { return Ok(()) };
        match rd::rd_kafka_error_code(rd::rd_kafka_TopicDescription_error(topic)).into() {
            RDKafkaErrorCode::NoError => {}
            code => return Err(refusal(code)),
        }
        let rights = rd::rd_kafka_TopicDescription_authorized_operations(topic, &mut count);
        let allows =
            |right| matches!(right, &(RD_KAFKA_ACL_OPERATION_WRITE | RD_KAFKA_ACL_OPERATION_ALL));
        if rights.is_null() || slice(rights, count).iter().any(allows) {
            return Ok(());
        }
    }
    Err(refusal(RDKafkaErrorCode::TopicAuthorizationFailed))
}

/// Sends one request for each group, many at once, and returns the answers in the groups' order.
fn each_group<T>(
    client: &Consumer,
    groups: &[String],
    coordinators: &Coordinators,
    ask: impl Fn(&Exchange, &CStr, Options),
    read: impl Fn(&Exchange, &Owned<rd::rd_kafka_event_t>, &str) -> GroupResult<T>,
) -> Vec<GroupResult<T>> {
    let send = |routes: &[Route]| {
        // An answer that comes too late goes with its queue, and is not taken for a later batch's.
        let exchange = Exchange::new(client);
        let mut answers = Vec::new();
        for &(index, broker) in routes {
            let timeout = if broker.is_some() { TIMEOUT } else { NEVER };
            match group_name(&groups[index]) {
                Ok(group) => ask(&exchange, &group, exchange.options(index, broker, timeout)),
                Err(problem) => answers.push((index, Err(GroupFailure::from(problem)))),
            }
        }
        let deadline = Instant::now() + GIVE_UP_AFTER;
        while answers.len() < routes.len() {
            let Some(event) = exchange.answer(deadline) else { break };
            // SAFETY: the event is alive.
            let index = unsafe { rd::rd_kafka_event_opaque(event.0) }.addr();
            answers.push((index, read(&exchange, &event, &groups[index])));
        }
        answers
    };
    let answers = coordinators.ask_each(groups, TIMEOUT, send).into_iter();
    answers.map(|answer| answer.unwrap_or_else(|| Err(Exchange::new(client).timed_out()))).collect()
}

/// # Safety
/// The event must be the answer to a ListConsumerGroupOffsets request.
unsafe fn positions_in(
    exchange: &Exchange,
    event: &Owned<rd::rd_kafka_event_t>,
    name: &str,
) -> GroupResult<Positions> {
    // SAFETY: everything read here belongs to the event, and is copied out before it is freed.
    unsafe {
        exchange.check(rd::rd_kafka_event_error(event.0), name)?;
        let mut count = 0;
        let result = rd::rd_kafka_event_ListConsumerGroupOffsets_result(event.0);
        let groups = rd::rd_kafka_ListConsumerGroupOffsets_result_groups(result, &mut count);
        let mut positions = Positions::new();
        for &group in slice(groups, count) {
            exchange
                .check(rd::rd_kafka_error_code(rd::rd_kafka_group_result_error(group)), name)?;
            let entries = partitions(rd::rd_kafka_group_result_partitions(group));
            positions.extend(entries.into_iter().filter(|(_, offset)| *offset >= 0));
        }
        Ok(positions)
    }
}

/// # Safety
/// The event must be the answer to a DescribeConsumerGroups request.
unsafe fn members_in(
    exchange: &Exchange,
    event: &Owned<rd::rd_kafka_event_t>,
    name: &str,
) -> GroupResult<Vec<Member>> {
    // SAFETY: everything read here belongs to the event, and is copied out before it is freed.
    unsafe {
        exchange.check(rd::rd_kafka_event_error(event.0), name)?;
        let mut count = 0;
        let result = rd::rd_kafka_event_DescribeConsumerGroups_result(event.0);
        let groups = rd::rd_kafka_DescribeConsumerGroups_result_groups(result, &mut count);
        let mut members = Vec::new();
        for &group in slice(groups, count) {
            exchange.check(
                rd::rd_kafka_error_code(rd::rd_kafka_ConsumerGroupDescription_error(group)),
                name,
            )?;
            for index in 0..rd::rd_kafka_ConsumerGroupDescription_member_count(group) {
                let member = rd::rd_kafka_ConsumerGroupDescription_member(group, index);
                let assignment = rd::rd_kafka_MemberDescription_assignment(member);
                let assigned = partitions(rd::rd_kafka_MemberAssignment_partitions(assignment));
                members.push(Member {
                    client_id: text(rd::rd_kafka_MemberDescription_client_id(member)),
                    partitions: assigned.into_iter().map(|(at, _)| at).collect(),
                });
            }
        }
        Ok(members)
    }
}

/// Gives the client a token for its next connections. This blocks if one has to be fetched.
pub fn set_token<C: ClientContext>(client: &Client<C>, tokens: &Tokens) -> Result<()> {
    let token = tokens.current()?;
    let unusable = |why: String| {
        Problem::new(Code::LoginRefused, format!("The token cannot be used: {why}."))
            .at(Stage::Login)
    };
    let texts = [token.value.expose_secret(), &tokens.principal]
        .into_iter()
        .chain(tokens.extensions.iter().map(String::as_str));
    let texts = texts
        .map(CString::new)
        .collect::<Result<Vec<_>, _>>()
        .map_err(|_| unusable("it holds a NUL".into()))?;
    let mut extensions: Vec<*const c_char> = texts[2..].iter().map(|text| text.as_ptr()).collect();
    let mut error: [c_char; 256] = [0; 256];
    // SAFETY: librdkafka copies the strings, which outlive the call. The true sizes of the array and
    // of the error buffer are given, and the buffer always ends in a NUL.
    unsafe {
        let code = rd::rd_kafka_oauthbearer_set_token(
            client.native_ptr(),
            texts[0].as_ptr(),
            token.expires_at.as_millisecond(),
            texts[1].as_ptr(),
            extensions.as_mut_ptr(),
            extensions.len(),
            error.as_mut_ptr(),
            error.len(),
        );
        if code == rd::rd_kafka_resp_err_t::RD_KAFKA_RESP_ERR_NO_ERROR {
            Ok(())
        } else {
            Err(unusable(text(error.as_ptr())))
        }
    }
}

fn group_name(group: &str) -> Result<CString> {
    CString::new(group).map_err(|_| Problem::invalid("A consumer group's name cannot hold a NUL."))
}

/// # Safety
/// The list must be null or valid.
unsafe fn partitions(
    list: *const rd::rd_kafka_topic_partition_list_t,
) -> Vec<(TopicPartition, i64)> {
    // SAFETY: a valid list has `cnt` entries, each with a topic name.
    unsafe {
        let entries = list.as_ref().map_or(&[][..], |list| slice(list.elems, list.cnt as usize));
        entries
            .iter()
            .map(|entry| (TopicPartition::new(text(entry.topic), entry.partition), entry.offset))
            .collect()
    }
}

/// # Safety
/// `first` must be null, or point to `count` values that outlive the slice.
unsafe fn slice<'a, T>(first: *const T, count: usize) -> &'a [T] {
    // SAFETY: as the caller promises.
    if first.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(first, count) } }
}

/// # Safety
/// The pointer must be null or a C string.
unsafe fn text(string: *const c_char) -> String {
    if string.is_null() {
        return String::new();
    }
    // SAFETY: as the caller promises.
    unsafe { CStr::from_ptr(string) }.to_string_lossy().into_owned()
}
