//! Features, attributes and layouts are obeyed or refused, never ignored.
