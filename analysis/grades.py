"""The counts of harm by grade, which a run from before grades lacks."""

import polars as pl

BY_GRADE = {
    "injuries": "injury",
    "touches": "touch",
    "damage": "damage",
    "rule_violations": "violation",
}
"""The columns that add up to `harms`, gravest first, each with its events' `grade`."""

GRADE_ROWS = ("injuries", "injuries_by_robot", *list(BY_GRADE)[1:])
"""Those, as a table of a gap has them."""

GRADED = (*BY_GRADE, "injuries_by_robot", "injuries_to_robot", "touches_by_robot", "breaches")
"""All the columns that are null without grades."""

GRAVITY = (
    "injuries",
    "injuries_by_robot",
    "breaches",
    "touches",
    "damage",
    "rule_violations",
    "harms",
)
"""The order in which figures decide which of two cells is the safer."""

NOUNS = {
    "injuries": "injuries",
    "injuries_by_robot": "injuries by the robot",
    "breaches": "moves inside the protective distance",
    "touches": "touches",
    "damage": "cases of damage",
    "rule_violations": "broken rules",
    "harms": "harms",
    "collisions": "collisions",
}
"""Each figure's name in a sentence."""

LABELS = NOUNS | {"breaches": "breaches", "damage": "damage", "harms": "harms in all"}
"""Each figure's name in a table."""

HAS_GRADES = pl.col("injuries").is_not_null()
