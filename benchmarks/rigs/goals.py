"""Prints figures beside their goals."""


def at_most(what: str, figure: float, goal: float, unit: str) -> bool:
    print(f"{what}: {figure:,.2f} {unit} (goal: at most {goal:g}){'' if figure <= goal else '  MISSED'}")
    return figure <= goal
