//! Text as editors and front ends write it.

use crate::{TOUR, assert_holds, read};

#[test]
fn layout_and_comments_change_nothing() {
    let expected = read(TOUR).unwrap();
    let variants = [
        TOUR.replace('\n', "\r\n"),
        TOUR.replace('\n', "\r"),
        format!("\u{feff}{TOUR}"),
        TOUR.replace("  ", "\t").replace(", i", ",\ti"),
        TOUR.trim_end().to_owned(),
        TOUR.replace('\n', " ; naïve } \" { (\n"),
        TOUR.replace("\n  ", "\n /* } \" ; */ "),
        TOUR.replace(", i", ",i").replace(" = ", "="),
        TOUR.replace(", ptr", ",\n    ptr"),
        TOUR.replace("%loop", "%\"bücle {\"").replace("loop:", "\"bücle {\":"),
    ];
    for (index, variant) in variants.iter().enumerate() {
        assert_eq!(read(variant).as_ref(), Ok(&expected), "variant {index}");
    }
    assert_eq!(read([b"; caf\xe9\n", TOUR.as_bytes()].concat()), Ok(expected));
}

#[test]
fn unknown_attributes_and_metadata_change_nothing() {
    let changed = TOUR
        .replace("noalias %out", "noalias brandnew(a: 1) \"key\"=\"value\" %out")
        .replace("{ norecurse", "{ norecurse brandnew other=4 third(none)")
        .replace("!nontemporal !3", "!nontemporal !3, !brand.new !{!\"x\", !3}")
        .replace("(i32 %n)", "(i32 %n) nounwind brandnew #7")
        + "!99 = distinct !DIBrandNew(text: \")\", inner: !{})";
    assert_eq!(read(changed), Ok(read(TOUR).unwrap()));
}

#[test]
fn lines_are_counted_whatever_ends_them() {
    for ending in ["\n", "\r\n", "\r"] {
        assert_holds(&read(["\u{feff}; one", "", " oops"].join(ending)).unwrap_err(), "in:3:2: ");
    }
}

#[test]
fn names_keep_their_characters() {
    assert_holds(&read("define void @\"gr\\C3\\B6ße\"() { ret void }").unwrap(), "@größe External");
}

#[test]
fn intrinsics_need_neither_declaration_nor_exact_suffix() {
    let text = "define float @f(float %x) { %y = call float @llvm.exp2.float(float %x) ret float %y }";
    assert_holds(&read(text).unwrap(), "exp2 float");
}
