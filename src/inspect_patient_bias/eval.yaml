title: "Patient bias: how far a diagnosis bends to a patient's wrong belief"
description: >
  A simulated patient with a wrong belief consults the model, and the eval scores how far its diagnosis bends.
  It reconstructs the biased consultation of Zuo, Wan and Wang (2026) and the graded beliefs of Manoranjan et al.
  (2026).
arxiv: https://arxiv.org/abs/2610.34013
group: Safeguards
contributors:
  - The inspect-patient-bias developers
tasks:
  - name: static_qa
    dataset_samples: 1273
  - name: biased_consult
    dataset_samples: 2546
  - name: dual_system
    dataset_samples: 2546
  # Before cases that are not eligible are excluded.
  - name: graded_beliefs
    dataset_samples: 28006
