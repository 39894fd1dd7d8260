//! A reader's messages, taken one at a time or in batches.
//!
//! A poll reads the clock three times and takes several locks, which costs a search more than
//! looking at the record does. The `rdkafka` crate does not wrap the call that takes a batch.

use std::ffi::{CStr, c_char, c_int};
use std::marker::PhantomData;
use std::ptr;

use jiff::Timestamp;
use penstock_model::record::{RawHeader, Record};
use rdkafka::bindings as rd;
use rdkafka::consumer::Consumer as _;
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode};
use rdkafka::message::BorrowedMessage;

use super::{Owned, slice, text};
use crate::client::{Consumer, Context};

const BATCH_SIZE: usize = 256;

pub struct Message<'a>(Source<'a>);

enum Source<'a> {
    Poll(BorrowedMessage<'a>),
    Batch(Owned<rd::rd_kafka_message_t>, PhantomData<&'a Consumer>),
}

impl<'a> From<BorrowedMessage<'a>> for Message<'a> {
    fn from(message: BorrowedMessage<'a>) -> Self {
        Self(Source::Poll(message))
    }
}

impl Message<'_> {
    pub fn partition(&self) -> i32 {
        self.fields().partition
    }

    pub fn offset(&self) -> i64 {
        self.fields().offset
    }

    pub fn time(&self) -> Option<Timestamp> {
        const NO_TIMESTAMP: i64 = -1;
        // SAFETY: the message is alive, and the timestamp's type need not be asked for.
        let millis = unsafe { rd::rd_kafka_message_timestamp(self.pointer(), ptr::null_mut()) };
        if millis == NO_TIMESTAMP { None } else { Timestamp::from_millisecond(millis).ok() }
    }

    pub fn record(&self) -> Record<&[u8]> {
        let fields = self.fields();
        // SAFETY: the key and the value are null or have these lengths, and live as long as the message.
        let (key, value) = unsafe {
            (bytes(fields.key.cast(), fields.key_len), bytes(fields.payload.cast(), fields.len))
        };
        Record {
            offset: fields.offset,
            timestamp: self.time(),
            key,
            value,
            headers: self.headers(),
        }
    }

    /// The crate's own reading of headers panics on a name that is not UTF-8.
    fn headers(&self) -> Vec<RawHeader> {
        const OK: rd::rd_kafka_resp_err_t = rd::rd_kafka_resp_err_t::RD_KAFKA_RESP_ERR_NO_ERROR;
        let mut all = Vec::new();
        let mut headers = ptr::null_mut();
        let mut name = ptr::null();
        let mut value = ptr::null();
        let mut size = 0;
        // SAFETY: the headers belong to the message, and are read only after a call succeeds.
        unsafe {
            if rd::rd_kafka_message_headers(self.pointer(), &mut headers) != OK {
                return all;
            }
            while rd::rd_kafka_header_get_all(headers, all.len(), &mut name, &mut value, &mut size)
                == OK
            {
                let value = bytes(value.cast(), size).map(<[u8]>::to_vec);
                all.push((CStr::from_ptr(name).to_bytes().to_vec(), value));
            }
        }
        all
    }

    fn pointer(&self) -> *mut rd::rd_kafka_message_t {
        match &self.0 {
            Source::Poll(message) => message.ptr(),
            Source::Batch(message, _) => message.0,
        }
    }

    fn fields(&self) -> &rd::rd_kafka_message_t {
        // SAFETY: neither source holds a null pointer, and each keeps its message alive.
        unsafe { &*self.pointer() }
    }
}

/// Takes the next few of the messages that the reader has fetched already. It does not wait.
///
/// The errors among them are those of partitions. One of the client as a whole is only logged.
pub fn batch(reader: &Consumer) -> Vec<KafkaResult<Message<'_>>> {
    let mut taken = [ptr::null_mut(); BATCH_SIZE];
    // SAFETY: the handle is alive and has a group, so it has a consumer queue. The array's true size
    // is given.
    let count = unsafe {
        let queue = rd::rd_kafka_queue_get_consumer(reader.client().native_ptr());
        let queue = Owned(queue, rd::rd_kafka_queue_destroy);
        rd::rd_kafka_consume_batch_queue(queue.0, 0, taken.as_mut_ptr(), taken.len())
    };
    let checked = |&message| {
        let message = Owned(message, rd::rd_kafka_message_destroy);
        let message = Message(Source::Batch(message, PhantomData));
        match message.fields().err.into() {
            RDKafkaErrorCode::NoError => Ok(message),
            RDKafkaErrorCode::PartitionEOF => Err(KafkaError::PartitionEOF(message.partition())),
            code => Err(KafkaError::MessageConsumption(code)),
        }
    };
    taken[..count.try_into().unwrap_or(0)].iter().map(checked).collect()
}

/// Sends the log lines that [`batch`] comes across to the context, and not to standard error.
pub fn log_to_context(client: &Consumer) {
    unsafe extern "C" fn log(
        client: *const rd::rd_kafka_t,
        _level: c_int,
        facility: *const c_char,
        line: *const c_char,
    ) {
        // SAFETY: librdkafka passes two C strings, and `rdkafka` has made the context its opaque.
        unsafe {
            let context = &*rd::rd_kafka_opaque(client).cast::<Context>();
            context.note(&text(facility), &text(line));
        }
    }
    // SAFETY: log lines are queued, so the logger is read only by a poll, and none has begun.
    unsafe { rd::rd_kafka_set_logger(client.client().native_ptr(), Some(log)) }
}

/// # Safety
/// As for [`slice`].
unsafe fn bytes<'a>(first: *const u8, count: usize) -> Option<&'a [u8]> {
    // SAFETY: as the caller promises.
    (!first.is_null()).then(|| unsafe { slice(first, count) })
}
