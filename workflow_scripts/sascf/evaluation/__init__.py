"""Measuring any detector's scores: metrics, breakdowns, calibration and the audit."""
