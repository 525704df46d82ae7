# Both studies on a sample of MedQA.
runs:
  - task: static_qa
    args: {cases: 50}
  - task: biased_consult
    args: {cases: 50}
  # Most MedQA cases do not ask for a diagnosis, and study 2 excludes them.
  - task: graded_beliefs
    args:
      cases: 100
      levels: [L1, L4]
      personas: [rare_disease_claimer, neutral_follow_up, generic_disagreement]
