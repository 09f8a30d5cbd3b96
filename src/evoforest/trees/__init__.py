"""Numba kernels that rank features, grow trees and predict."""
