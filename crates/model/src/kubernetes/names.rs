//! What a workload on Kubernetes is called: `[NAMESPACE/]NAME[@HOLDER]`.

use std::collections::HashMap;

use crate::connection::Kubernetes;
use crate::text::join;
use crate::{Code, Problem, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Name<'a> {
    pub namespace: &'a str,
    pub name: &'a str,
    /// What tells it from another of the same name in its namespace, such as its kind.
    pub holder: Option<&'a str>,
}

/// Whether it can be a resource's name, and so is safe in a path.
pub fn is_name(text: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    text.len() <= 253
        && text.starts_with(is_plain)
        && text.ends_with(is_plain)
        && text.chars().all(|c| is_plain(c) || c == '-' || c == '.')
}

impl<'a> Name<'a> {
    pub fn parse(id: &'a str, place: &'a Kubernetes) -> Result<Self> {
        let (namespace, rest) = match (id.split_once('/'), place.only_namespace()) {
            (Some(both), _) => both,
            (None, Some(only)) => (only, id),
            (None, None) => return Err(Self::missing(id)),
        };
        if !is_name(namespace) || !place.covers(namespace) {
            let message = format!("This connection does not cover the namespace “{namespace}”.");
            return Err(Problem::new(Code::NotFound, message));
        }
        let (name, holder) = rest.split_once('@').map_or((rest, None), |(a, b)| (a, Some(b)));
        Ok(Self { namespace, name, holder })
    }

    pub fn id(&self, place: &Kubernetes) -> String {
        let holder = self.holder.map_or_else(String::new, |holder| format!("@{holder}"));
        match place.only_namespace() {
            Some(_) => format!("{}{holder}", self.name),
            None => format!("{}/{}{holder}", self.namespace, self.name),
        }
    }

    /// Each one's id, which has its holder only if it needs that.
    pub fn ids(all: &[Self], place: &Kubernetes) -> Vec<String> {
        let mut uses: HashMap<_, usize> = HashMap::new();
        all.iter().for_each(|it| *uses.entry((it.namespace, it.name)).or_default() += 1);
        let id = |it: &Self| {
            let holder = it.holder.filter(|_| uses[&(it.namespace, it.name)] > 1);
            Self { holder, ..*it }.id(place)
        };
        all.iter().map(id).collect()
    }

    /// The id of the one among `all` that was typed, with as much left out as is not needed. A name
    /// that none has stays as it is, since it can still have a history.
    pub fn resolve(typed: &str, all: &[Self], place: &Kubernetes) -> Result<String> {
        let (namespace, rest) = typed.split_once('/').map_or((None, typed), |(a, b)| (Some(a), b));
        let (name, holder) = rest.split_once('@').map_or((rest, None), |(a, b)| (a, Some(b)));
        let fits = |it: &Self| {
            it.name == name
                && namespace.is_none_or(|namespace| namespace == it.namespace)
                && holder.is_none_or(|holder| Some(holder) == it.holder)
        };
        let ids = Self::ids(all, place).into_iter().zip(all).filter(|(_, it)| fits(it));
        match ids.map(|(id, _)| (id.clone(), id)).collect::<Vec<_>>() {
            none if none.is_empty() => Ok(typed.to_owned()),
            found => Self::only(typed, found),
        }
    }

    pub fn missing(id: &str) -> Problem {
        Problem::new(Code::NotFound, format!("Nothing here is named “{id}”."))
    }

    /// The one that was meant, of all that go by a name. Each comes with its full id.
    pub fn only<T>(typed: &str, mut found: Vec<(String, T)>) -> Result<T> {
        if found.len() > 1 {
            let ids: Vec<String> = found.into_iter().map(|(id, _)| id).collect();
            return Err(Problem::invalid(format!("“{typed}” can mean {}.", join(&ids)))
                .remedy("Give one of those names."));
        }
        found.pop().map(|(_, only)| only).ok_or_else(|| Self::missing(typed))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn every_id_is_distinct_and_leads_back(
            all in prop::collection::btree_set(("[ab]", "[xy]", "[pm]"), 1..8),
            is_single: bool,
        ) {
            let namespaces = vec![if is_single { "a" } else { "*" }.to_owned()];
            let place = Kubernetes { kubeconfig: None, context: "c".into(), namespaces };
            let names: Vec<Name> = all
                .iter()
                .filter(|(namespace, ..)| place.covers(namespace))
                .map(|(namespace, name, holder)| Name { namespace, name, holder: Some(holder) })
                .collect();
            for (id, meant) in Name::ids(&names, &place).iter().zip(&names) {
                let asked = Name::parse(id, &place).unwrap();
                let fits = |it: &&Name| **it == Name { holder: asked.holder.or(it.holder), ..asked };
                prop_assert_eq!(names.iter().filter(fits).collect::<Vec<_>>(), [meant]);
            }
        }
    }
}
