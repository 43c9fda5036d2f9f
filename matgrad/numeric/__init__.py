"""A formula as a program of array steps, fast and without needless overflow.

A formula becomes terms with labelled axes (`lowering`, `labelled`), which become array steps in the
cheapest order (`assembly`, `contraction`, `stable`). `matgrad.data` runs the steps, and `matgrad.codegen`
prints them.
"""
