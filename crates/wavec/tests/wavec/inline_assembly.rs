//! Inline assembly: constraints, substitution and errors.

use wavec::Compiler;

use crate::harness::{ALL, check, options};
use crate::waves::{each_lane, inputs, per_lane};

#[test]
fn operands_go_where_their_constraints_say() {
    let x = inputs();
    let body = r#"%s = call i32 asm "s_mov_b32 $0, $1", "=s,n"(i32 -1000)
                  %v = call i32 asm "v_mul_lo_u32 $0, $1, ${2} ; $$ is no operand", "=v,v,s"(i32 %x, i32 %s)
                  %r = call i32 asm "v_xor_b32 v9, ${1:n}, v7", "={v9},i,{v7}"(i32 3, i32 %v)"#;
    check(ALL, &per_lane(body), 32, &x, &each_lane(|i| x[i].wrapping_mul(-1000i32 as u32) ^ -3i32 as u32));
}

#[test]
fn a_tied_input_survives_and_an_early_output_spares_the_inputs() {
    let x = inputs();
    let body = r#"%t = call i32 asm "v_lshlrev_b32 $0, 8, $0", "=v,0"(i32 %x)
                  %e = call i32 asm "v_mov_b32 $0, 0x100000\0A\09v_or_b32 $0, $1, $0", "=&v,v"(i32 %t)
                  %r = add i32 %e, %x"#;
    check(ALL, &per_lane(body), 32, &x, &each_lane(|i| 0x10_0000 + 257 * x[i]));
}

#[test]
fn clobbered_registers_hold_nothing_live() {
    let x = inputs();
    let text: String =
        (0..6).map(|number| format!("v_mov_b32 v{number}, 0\\0As_mov_b32 s{}, 0\\0A", number + 4)).collect();
    let clobbers: Vec<_> = (0..6).map(|number| format!("~{{v{number}}},~{{s{}}}", number + 4)).collect();
    let body = format!("call void asm sideeffect \"{text}\", \"{}\"()\n%r = add i32 %x, %id", clobbers.join(","));
    check(ALL, &per_lane(&body), 32, &x, &each_lane(|i| x[i] + i as u32));
}

#[test]
fn tuples_and_several_results_work_and_loads_are_waited_for() {
    let x: Vec<u32> = (100..140).collect();
    let body = r#"%both = call {<2 x i32>, i32} asm "global_load_dwordx2 $0, $2, off offset:$3\0Av_mov_b32 $1, 5", "=&v,=v,v,n"(ptr addrspace(1) %from, i32 4)
                  %pair = extractvalue {<2 x i32>, i32} %both, 0
                  %five = extractvalue {<2 x i32>, i32} %both, 1
                  %high = extractelement <2 x i32> %pair, i32 1
                  %r = mul i32 %high, %five"#;
    check(ALL, &per_lane(body), 32, &x, &each_lane(|i| 5 * x[i + 2]));
}

#[test]
fn accumulator_registers_can_be_named() {
    let x = inputs();
    let body = r#"%a = call i32 asm "v_accvgpr_write_b32 $0, $1", "=a,v"(i32 %x)
                  %r = add i32 %a, 1"#;
    check(&["gfx90a", "gfx942"], &per_lane(body), 32, &x, &each_lane(|i| x[i] + 1));
}

#[test]
fn bad_statements_are_errors_at_their_line() {
    for (statement, message) in [
        (r#""v_frob $0, $1", "=v,v""#, "has no instruction v_frob"),
        (r#""v_mov_b32 $0, $2", "=v,v""#, "v_mov_b32"),
        (r#""s_mov_b32 $0, $1", "=s,v""#, "wrong kind"),
        (r#""s_branch 4", "=v,v""#, "a branch must go to a label"),
        (r#""", "=v,n""#, "must be a constant"),
        (r#""", "=v,{v[0:1]}""#, "does not fit"),
        (r#""", "=v,m""#, "the constraint 'm' is not supported"),
        (r#""", "=v""#, "constraints"),
    ] {
        let ir = per_lane(&format!("%r = call i32 asm {statement}(i32 %x)"));
        let error = Compiler::new().compile(&ir, &options("gfx1100")).expect_err(statement);
        assert!(error.message().contains(message), "{error}");
        assert_eq!(error.location().unwrap().line, 7, "{error}");
    }
}
