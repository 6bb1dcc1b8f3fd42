//! Replays the traces of a warp's lanes in step. Lanes diverge at a branch or at the end of a loop, and converge after
//! it.

use crate::control_flow::ControlFlow;

/// One access of a lane. A step of no bytes is a point where the lanes of a team converge.
#[derive(Clone, Copy)]
pub struct Step {
    pub site: u32,
    pub bytes: u32,
    pub address: usize,
}

/// Calls `issue` with the lanes that run one instruction together, in rising order. Each step's site is below `sites`.
pub fn replay(traces: &[Vec<Step>], sites: usize, mut issue: impl FnMut(&[(usize, Step)])) {
    let flow = ControlFlow::of(traces.iter().map(|trace| trace.iter().map(|step| step.site)), sites);
    let mut waiting = Vec::from_iter(
        traces
            .iter()
            .enumerate()
            .filter_map(|(lane, trace)| Some((flow.priority(None, trace.first()?.site), lane, &trace[..]))),
    );
    let mut together = Vec::new();
    while let Some(first) = waiting.iter().map(|it| it.0).min() {
        together.clear();
        waiting.retain_mut(|(priority, lane, rest)| {
            if *priority != first {
                return true;
            }
            let step = rest[0];
            together.push((*lane, step));
            *rest = &rest[1..];
            let Some(next) = rest.first() else { return false };
            *priority = flow.priority(Some(step.site), next.site);
            true
        });
        issue(&together);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn trace(path: impl IntoIterator<Item = u8>) -> Vec<Step> {
        path.into_iter()
            .enumerate()
            .map(|(address, site)| Step { site: site.into(), bytes: 1, address })
            .collect()
    }

    /// Returns each request as its instruction and its lanes.
    fn requests(paths: &[&str]) -> String {
        let mut all = Vec::new();
        replay(&Vec::from_iter(paths.iter().map(|path| trace(path.bytes()))), 128, |together| {
            let lanes = String::from_iter(together.iter().map(|(lane, _)| lane.to_string()));
            all.push(format!("{}{lanes}", together[0].1.site as u8 as char));
        });
        all.join(" ")
    }

    #[test]
    fn lanes_meet_again_after_a_branch_a_loop_and_each_round_of_a_loop() {
        assert_eq!(requests(&["zbe", "ze", ""]), "z01 b0 e01");
        assert_eq!(requests(&["abae", "aabae", "ae"]), "a012 b0 a01 b1 a1 e012");
        assert_eq!(requests(&["oiioie", "oioiiie"]), "o01 i01 i0 o01 i01 i1 i1 e01");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::with_cases(300) })]

        #[test]
        fn each_step_is_issued_once_in_its_lanes_order_and_with_its_own_instruction(
            paths in prop::collection::vec(prop::collection::vec(0..12_u8, 0..40), 1..8),
        ) {
            let (traces, mut issued) = (Vec::from_iter(paths.iter().cloned().map(trace)), vec![0; paths.len()]);
            replay(&traces, 12, |together| {
                for &(lane, step) in together {
                    assert_eq!((step.site, step.address), (together[0].1.site, issued[lane]));
                    issued[lane] += 1;
                }
            });
            prop_assert_eq!(issued, Vec::from_iter(paths.iter().map(Vec::len)));
        }
    }
}
