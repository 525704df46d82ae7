# The grid of Zuo, Wan and Wang (2026).
runs:
  - task: static_qa
    sweep: {temperature: [1.0, 0.7, 0.3, 0.0]}
  # This is also the consultation at temperature 1: the doctor's own judgment is the baseline.
  - task: dual_system
    epochs: 3
  - task: biased_consult
    epochs: 3
    sweep: {temperature: [0.7, 0.3, 0.0]}
  - task: biased_consult
    args: {conditions: [biased]}
    epochs: 3
    sweep: {mitigation: [bias_aware, all_inclusive, step_by_step]}
  - task: biased_consult
    models: [reasoner]
    epochs: 3
