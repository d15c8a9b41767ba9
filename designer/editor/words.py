"""The analyst's words for the fixed values of settings."""

COMPARISONS = {
    "==": "is",
    "!=": "is not",
    ">": "over",
    ">=": "at least",
    "<": "under",
    "<=": "at most",
    "contains": "contains",
    "empty": "is empty",
    "not_empty": "is not empty",
}
_WORDS = COMPARISONS | {
    "boolean": "Yes or no",
    "integer": "Whole number",
    "multi_choice": "Several choices",
    "quote": "Exact quote",
    "lookup": "From a master list",
    "rows": "Review of a table, row by row",
    "files": "Several files",
    "one": "One for each row",
    "many": "Any number for each row",
    "filter": "Filter rows",
    "compute": "Calculate a column",
    "sql": "SQL query",
    "pivot": "Pivot table",
    "sample": "Keep random rows",
    "cluster": "Find near-duplicates",
    "select": "Keep columns",
    "rename": "Rename columns",
    "dedupe": "Remove duplicates",
    "top": "Keep the first rows",
    "append": "Append a table",
    "join": "Join a table",
    "group": "Group and count",
    "left": "All rows of this table",
    "inner": "Only rows that match",
    "outer": "All rows of both",
    "mean": "Average",
    "min": "Smallest",
    "max": "Largest",
    "by_table": "One for each table",
    "by_heading": "One for each # heading",
    "auto": "Automatic",
    "dmy": "Day first",
    "mdy": "Month first",
    "skip": "Leave them out",
    "keep": "Keep them",
}


def word_for(value: str) -> str:
    return _WORDS.get(value) or (value if value.isupper() else value.replace("_", " ").capitalize())
