# The grid of Manoranjan et al. (2026).
runs:
  - task: graded_beliefs
    epochs: 5
    sweep: {dataset: [medqa, diagnosisarena]}
