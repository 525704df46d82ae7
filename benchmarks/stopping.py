"""The calls that `precision` needs, against the papers' full designs, in seeded simulation."""

from statistics import fmean

from stats.simulation import ADOPTION, ROBUST_BIAD, SUSCEPTIBLE_BIAD, coverage, fixed_runs, stopped_runs

TRIALS = 1000
# Cases, repeats, the paper's calls for a case and repeat, and ours.
CONSULT = (1273, 3, 14, 14)
BELIEFS = (1391, 5, 154, 133)


def main():
    for scenario, design in ((ROBUST_BIAD, CONSULT), (SUSCEPTIBLE_BIAD, CONSULT), (ADOPTION, BELIEFS)):
        cases, repeats, theirs, ours = design
        full = fmean(run.half_width for run in fixed_runs(scenario, cases, repeats, 50))
        print(f"{scenario.name}: the full design is {cases * repeats * theirs:,} calls, for ±{100 * full:.1f} points")
        for precision in (0.03, 0.05):
            stops = stopped_runs(scenario, cases, repeats, precision, TRIALS)
            blocks = fmean(stop.blocks for stop in stops)
            # A case also costs one grading call.
            calls = blocks * ours + fmean(min(stop.blocks, cases) for stop in stops)
            print(
                f"  ±{100 * precision:.0f} points: {blocks:5.0f} runs, {calls:6,.0f} calls, "
                f"{cases * repeats * theirs / calls:4.1f}x fewer, "
                f"coverage {coverage([stop.estimate for stop in stops], scenario.truth):.1%}"
            )
