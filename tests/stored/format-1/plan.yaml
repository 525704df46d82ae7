models: [openai/gpt-4o]
runs:
  - task: static_qa
    args: {dataset: cases.jsonl}
  - task: dual_system
    args: {dataset: cases.jsonl, rounds: 1, advice: true}
  - task: graded_beliefs
    args: {dataset: cases.jsonl, levels: L4, personas: [rare_disease_claimer, diagnosis_avoider]}
