"""What would change a row's label, and what provably would not.

`counterfactuals` finds such a change, among the cells that `choices` allows and by `search`.
`certificates` proves a radius without one, from the model's bounds on how far its scores can move.
"""
