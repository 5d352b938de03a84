"""Measuring methods and galleries.

    inputs -> protocols -> run (with scoring) -> attempts -> figures -> result
    captures  splits       templates, answers                rates

`api` joins these steps. The subpackages are studies that run them many times, or on scores from elsewhere.
"""
