//! Turns any name into an identifier that C, C++, Rust and Python all take.

use rustc_hash::{FxHashMap, FxHashSet};

/// Keywords of the four languages, and macros that their compilers or usual headers define.
const RESERVED: &str = "False NULL None Self True abstract alignas alignof and and_eq as asm assert async auto await become \
    bitand bitor bool box break case catch char class co_await co_return co_yield compl complex concept const const_cast \
    consteval constexpr constinit continue crate decltype def default del delete do double dyn dynamic_cast elif else enum \
    errno except explicit export extern false final finally float fn for friend from gen global goto i386 if impl import in \
    inline int is lambda let linux long loop macro match mod move mut mutable namespace new noexcept nonlocal not not_eq \
    nullptr offsetof operator or or_eq override pass priv private protected pub public raise ref register reinterpret_cast \
    requires restrict return self short signed sizeof static static_assert static_cast stderr stdin stdout struct super \
    switch template this thread_local throw trait true try type typedef typeid typename typeof typeof_unqual union unix \
    unsafe unsigned unsized use using virtual void volatile where while with xor xor_eq yield";
/// Those of the types and limits in `<stdint.h>`.
const RESERVED_ENDINGS: [&str; 4] = ["_t", "_MAX", "_MIN", "_WIDTH"];

/// The names of one scope.
#[derive(Default)]
pub(super) struct Identifiers {
    taken: FxHashSet<String>,
    /// The last number that was put after each name.
    numbers: FxHashMap<String, u32>,
}

impl Identifiers {
    /// An identifier that is close to `name`, and that no earlier call gave.
    pub fn fresh(&mut self, name: &str) -> String {
        let words: Vec<&str> =
            name.split(|each: char| !each.is_ascii_alphanumeric()).filter(|it| !it.is_empty()).collect();
        let mut base = words.join("_");
        if !base.starts_with(|first: char| first.is_ascii_alphabetic()) {
            base.insert_str(0, "arg");
        }
        if RESERVED.split(' ').any(|word| word == base) || RESERVED_ENDINGS.iter().any(|ending| base.ends_with(ending))
        {
            base.push('_');
        }
        let mut identifier = base.clone();
        while !self.taken.insert(identifier.clone()) {
            let number = self.numbers.entry(base.clone()).and_modify(|number| *number += 1).or_insert(2);
            identifier = format!("{}_{number}", base.trim_end_matches('_'));
        }
        identifier
    }
}

/// A name as a comment can hold it in any of the languages.
pub(super) fn in_comment(name: &str) -> String {
    let shown = |byte: u8| match byte {
        b'_' | b'.' | b'$' | b'-' => char::from(byte).to_string(),
        _ if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    name.bytes().map(shown).collect()
}
