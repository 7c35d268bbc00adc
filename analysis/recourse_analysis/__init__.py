"""Offline analyses of a deployment: recourse audit, incentives and fair thresholds."""
