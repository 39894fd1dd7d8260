//! Says why a Connect task failed and how to fix it, from its trace and its connector's config.
//!
//! The knowledge is data, in `crates/model/diagnosis`. The deepest exception that a rule recognises
//! decides, and error codes fill the gaps. Otherwise general words may allow a guess, or the cause is
//! `unknown`: a wrong cause is worse than none.

mod book;
mod conditions;
mod guesses;
mod phrases;
mod renamed;
mod rules;
mod surroundings;
#[cfg(test)]
mod tests;
mod trigrams;
mod wording;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use self::book::BOOK;
use self::rules::{Evidence, Match, Rank, Rule, all_frames};
use self::wording::Facts;
use crate::configs::Difference;
use crate::record::Field;
use crate::trace::{TaskStage, Trace};
use crate::workload::Config;

const RESTART_UNKNOWN: &str = "It is not known whether a restart will help.";

/// Causes are told apart by what the operator must do. These names are public: add, never rename.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    ConverterMismatch,
    SchemaNotFound,
    SchemaRejected,
    SchemaRegistryAccess,
    TransformFailed,
    RecordShape,
    RecordTooLarge,
    KafkaAuth,
    KafkaUnavailable,
    Tls,
    WorkerResources,
    PluginClasspath,
    InvalidConfig,
    ExternalUnavailable,
    ExternalOverloaded,
    ExternalAuth,
    TargetSchemaMismatch,
    TargetRejectedRecord,
    CdcPositionLost,
    CdcSchemaHistory,
    CdcSourceSetup,
    CdcConflict,
    IncompatibleVersion,
    SourceDataUnreadable,
    SinkStateMismatch,
    TargetBlocked,
    WrongEndpoint,
    Unknown,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum RestartHelps {
    Yes,
    AfterFix,
    No,
}

/// Which records a failure would happen on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum Scope {
    /// Something is wrong with this record, and others can get through.
    OneRecord,
    /// The config or the target does not suit the records, so skipping one gains nothing.
    EveryRecord,
    NotARecord,
    Unknown,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, TS)]
pub struct Diagnosis {
    pub cause: Cause,
    /// False for a guess, and for an unknown cause.
    pub certain: bool,
    pub scope: Scope,
    pub stage: Option<TaskStage>,
    pub summary: String,
    /// Commands, and settings to type, are between backticks.
    pub next_step: String,
    /// The fix, if it is a change of the connector's config that loses nothing.
    pub config_change: Vec<Difference>,
    /// What the connector's history and its neighbours add, each as a sentence.
    pub notes: Vec<String>,
    pub restart_helps: RestartHelps,
    /// What to expect of a restart, as a sentence.
    pub restart_advice: String,
    /// Whether the cause lies in records, so that they are worth looking at.
    pub about_a_record: bool,
    /// The field whose absence made the sink fail.
    #[serde(skip)]
    pub needs: Option<Field>,
}

pub fn diagnose(trace: &Trace, config: &Config) -> Diagnosis {
    let parsed = trace.parse();
    let frames = all_frames(&parsed, config);
    let evidence = Evidence::new(trace, &parsed, &frames, config);
    let diagnosis = match evidence.best_match() {
        Some(Match { rule, facts }) if rule.cause == Cause::Unknown => {
            // The trace hides its cause, but the rule knows where to look for it.
            let facts = Facts::new(&evidence, facts);
            let Diagnosis { next_step, .. } = Diagnosis::known(rule, &facts);
            Diagnosis { next_step, ..Diagnosis::unknown(&facts) }
        }
        Some(Match { rule, facts }) if rule.rank == Rank::Hint => {
            Diagnosis::known(rule, &Facts::new(&evidence, facts)).into_guess()
        }
        Some(Match { rule, facts }) => Diagnosis::known(rule, &Facts::new(&evidence, facts)),
        None => {
            let facts = Facts::new(&evidence, Vec::new());
            match guesses::guess(&evidence) {
                Some(cause) => Diagnosis::general(cause, &facts).into_guess(),
                None => Diagnosis::unknown(&facts),
            }
        }
    };
    diagnosis.with_renamed_settings(&evidence).at(parsed.stage)
}

impl Diagnosis {
    /// Whether a restart is known to fail again. A guess is no reason to hold one back.
    pub fn rules_out_restart(&self) -> bool {
        self.certain && self.restart_helps != RestartHelps::Yes
    }

    /// A warning against skipping the record, where that would gain nothing.
    pub fn scope_in_words(&self) -> Option<&'static str> {
        (self.scope == Scope::EveryRecord).then_some(
            "Every record like this one will fail too, so skipping one is unlikely to help.",
        )
    }

    /// Whether it is a guess at a cause that lies in records.
    pub(crate) fn suspects_records(&self) -> bool {
        !self.certain && BOOK.causes[&self.cause].record
    }

    /// All that can be said from the cause alone.
    fn general(cause: Cause, facts: &Facts) -> Self {
        let meaning = &BOOK.causes[&cause];
        Self {
            cause,
            certain: true,
            scope: meaning.scope,
            stage: None,
            summary: facts.fill(&meaning.summary),
            next_step: facts.fill(&meaning.next),
            config_change: Vec::new(),
            notes: Vec::new(),
            restart_helps: meaning.restart,
            restart_advice: meaning.restart.advice().to_owned(),
            about_a_record: meaning.record,
            needs: None,
        }
    }

    fn known(rule: &Rule, facts: &Facts) -> Self {
        let meaning = &BOOK.causes[&rule.cause];
        let restart_helps = rule.restart.unwrap_or(meaning.restart);
        Self {
            cause: rule.cause,
            certain: true,
            scope: rule.scope(),
            stage: None,
            summary: facts.fill(rule.summary.as_ref().unwrap_or(&meaning.summary)),
            next_step: facts.fill(rule.next.as_ref().unwrap_or(&meaning.next)),
            config_change: facts.config_change(rule),
            notes: Vec::new(),
            restart_helps,
            restart_advice: restart_helps.advice().to_owned(),
            about_a_record: meaning.record && rule.scope() != Scope::NotARecord,
            needs: rule.needs,
        }
    }

    fn unknown(facts: &Facts) -> Self {
        Self {
            certain: false,
            summary: facts.root_cause(),
            restart_advice: RESTART_UNKNOWN.to_owned(),
            ..Self::general(Cause::Unknown, facts)
        }
    }

    /// A guess drives nothing: it blames no record, and offers no change.
    fn into_guess(self) -> Self {
        Self {
            certain: false,
            scope: Scope::Unknown,
            summary: format!("Possibly: {}", self.summary),
            next_step: format!("This is a guess, so read the trace first. {}", self.next_step),
            config_change: Vec::new(),
            restart_advice: RESTART_UNKNOWN.to_owned(),
            about_a_record: false,
            needs: None,
            ..self
        }
    }

    fn with_renamed_settings(self, evidence: &Evidence) -> Self {
        // Settings are read at the start. Later, a setting's name in a message is somebody's data.
        let may_be_starting = evidence.parsed.stage.is_none_or(|stage| stage == TaskStage::Start);
        if !may_be_starting || (self.certain && self.cause != Cause::InvalidConfig) {
            return self;
        }
        let Some(misnamed) = renamed::misnamed(evidence) else { return self };
        Self {
            summary: misnamed.summary,
            next_step: misnamed.next_step,
            config_change: misnamed.config_change,
            ..Self::general(Cause::InvalidConfig, &Facts::new(evidence, Vec::new()))
        }
    }

    /// A task that is starting has not been given a record yet.
    fn at(self, stage: Option<TaskStage>) -> Self {
        if stage == Some(TaskStage::Start) {
            return Self { stage, scope: Scope::NotARecord, about_a_record: false, ..self };
        }
        Self { stage, ..self }
    }
}

impl RestartHelps {
    fn advice(self) -> &'static str {
        match self {
            Self::Yes => "A restart can help.",
            Self::AfterFix => "A restart will fail again until this is fixed.",
            Self::No => "A restart cannot help: the connector's stored state must be rebuilt.",
        }
    }
}
