"""A formula as a program of array steps in no particular language, fast and without needless overflow.

A formula becomes terms with labelled axes (`lowering`, `labelled`), which become array steps in the
cheapest order (`assembly`, `contraction`, `stable`). `matgrad.data` runs the steps, and `matgrad.codegen`
prints them.
"""
