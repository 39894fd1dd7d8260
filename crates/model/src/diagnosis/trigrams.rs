//! Rules out most phrases without searching for them, since thousands are tried on each message.

const HASH_BITS: u32 = 12;

/// A Bloom filter of every three bytes in a row that a text has.
pub struct Trigrams([u64; (1 << HASH_BITS) / 64]);

impl Trigrams {
    pub fn of(text: &str) -> Self {
        let mut words = [0; _];
        for (word, bit) in places(text) {
            words[word] |= bit;
        }
        Self(words)
    }

    /// It is never false for a part of the text.
    pub fn may_contain(&self, part: &str) -> bool {
        places(part).all(|(word, bit)| self.0[word] & bit != 0)
    }
}

/// The word and the bit of each trigram, by Knuth's multiplicative hash.
fn places(text: &str) -> impl Iterator<Item = (usize, u64)> {
    text.as_bytes().array_windows().map(|&[a, b, c]| {
        let hash = u32::from_le_bytes([a, b, c, 0]).wrapping_mul(0x9e37_79b1) >> (32 - HASH_BITS);
        (hash as usize / 64, 1 << (hash % 64))
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    #[test]
    fn a_phrase_with_other_words_is_ruled_out() {
        let trigrams = Trigrams::of("connection to db:5432 refused");
        assert!(!trigrams.may_contain("connection reset"));
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn no_part_of_a_text_is_ruled_out(before in ".*", part in ".*", after in ".*") {
            let trigrams = Trigrams::of(&[before, part.clone(), after].concat());
            prop_assert!(trigrams.may_contain(&part));
        }
    }
}
