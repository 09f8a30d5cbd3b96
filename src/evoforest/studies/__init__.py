"""Assess one model, compare many, explain."""
