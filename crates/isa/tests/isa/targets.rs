use wavec_isa::{Feature, Limit, Occupancy, Op, Target, Usage};

fn target(id: &str) -> Target {
    Target::parse(id).unwrap()
}

#[test]
fn target_ids_survive_the_elf_header() {
    for (id, flags) in [
        ("gfx900", 0x12c),
        ("gfx942:sramecc+:xnack-", 0xe4c),
        ("gfx1201", 0x4e),
        ("gfx902", 0x12d),
        ("gfx904", 0x12e),
        ("gfx909", 0x131),
        ("gfx90c", 0x132),
        ("gfx1152", 0x55),
        ("gfx1153", 0x58),
        ("gfx9-4-generic", 0x100_055f),
    ] {
        assert_eq!(target(id).e_flags(), flags);
        assert_eq!(Target::from_e_flags(flags).unwrap().to_string(), id);
    }
}

#[test]
fn bad_target_ids_are_explained() {
    for (id, message) in [
        ("gfx94", "did you mean 'gfx942'"),
        ("GFX1100", "did you mean 'gfx1100'"),
        ("gfx11_generic", "did you mean 'gfx11-generic'"),
        ("gfx9-generic:sramecc+", "has no sramecc setting"),
        ("sm_90a_x", "wavec targets"),
        ("gfx1100:xnack+", "has no xnack setting"),
        ("gfx90a:xnack+:xnack-", "twice"),
        ("gfx90a:xnack", "expected xnack+"),
    ] {
        let error = Target::parse(id).unwrap_err().to_string();
        assert!(error.contains(message), "{id}: {error}");
    }
}

#[test]
fn features_choose_the_wave_size_and_mode() {
    let chosen = target("gfx1100").with_features("+16-bit-insts,-wavefrontsize32,+wavefrontsize64,+cumode").unwrap();
    assert_eq!((chosen.wave_size(), chosen.cu_mode), (64, true));
    assert!(target("gfx942").with_features("+wavefrontsize32").is_err());
    assert!(target("gfx942").with_features("cumode").is_err());
}

#[test]
fn register_limits_and_wave_counts_agree() {
    for target in Target::all().flat_map(|target| [target, target.with_wave_size(64).unwrap()]) {
        for waves in 1..=target.max_waves() {
            let most = target.max_vgprs(waves);
            assert!(target.waves_for_vgprs(most) >= waves && target.waves_for_sgprs(target.max_sgprs(waves)) >= waves);
            assert!(most == target.addressable_vgprs() || target.waves_for_vgprs(most + 1) < waves);
        }
    }
}

#[test]
fn occupancy_names_its_limit() {
    for (id, vgprs, sgprs, lds_bytes, waves, limit) in [
        ("gfx1100", 96, 100, 0, 16, Limit::Hardware),
        ("gfx1100", 97, 100, 0, 12, Limit::Vgprs),
        ("gfx900", 8, 90, 0, 8, Limit::Sgprs),
        ("gfx942", 8, 20, 32 << 10, 2, Limit::Lds),
    ] {
        let usage = Usage { vgprs, sgprs, lds_bytes, workgroup_size: 256 };
        assert_eq!(target(id).occupancy(usage), Occupancy { waves, limit }, "{id}");
    }
}

#[test]
fn a_generic_target_fits_each_of_its_members() {
    let encoding = |target: Target, op| target.encoding(op).map(|code| (code.layout, code.number, code.abilities));
    for generic in Target::all().filter(|target| target.processor().is_generic()) {
        assert!(generic.members().count() >= 2, "{generic}");
        for member in generic.members() {
            for &op in Op::all().iter().filter(|&&op| generic.supports(op)) {
                assert_eq!(encoding(generic, op), encoding(member, op), "{op} of {generic} on {member}");
            }
            assert!(generic.lds_size() <= member.lds_size());
            for waves in 1..=generic.max_waves() {
                assert!(member.waves_for_vgprs(generic.max_vgprs(waves)) >= waves, "{generic} on {member}");
            }
        }
    }
    let gfx11 = target("gfx11-generic");
    assert!(gfx11.has(Feature::UserSgprInit16Bug) && gfx11.has(Feature::RequiredExportPriority));
    assert!(!gfx11.has(Feature::ScalarFloat));
}
