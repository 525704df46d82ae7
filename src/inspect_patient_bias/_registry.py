"""Inspect's entry point. Every Inspect command imports it, so nothing slow is imported at the top level."""

from inspect_patient_bias.beliefs.tasks import graded_beliefs
from inspect_patient_bias.consult.tasks import biased_consult, dual_system, static_qa

__all__ = ["biased_consult", "dual_system", "graded_beliefs", "static_qa"]
