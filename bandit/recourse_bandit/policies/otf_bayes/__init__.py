"""The default policy: Bayesian, optimistic, and built for outcomes that are late or never come."""

from recourse_bandit.policies.otf_bayes.policy import OtfBayes

__all__ = ["OtfBayes"]
