"""How the scripted model reads the invoices and survey examples. Its answers are model-labelled."""

import json
import re

SUPPLIERS = "Alder Freight Ltd|Brightwell Cleaning|Cobalt Analytics|Foxglove Garden Services|Silverline Telecom"
PROPOSED = [
    ["Meetings", "Too many, too long or badly run meetings and calls"],
    ["Tools", "Slow or broken equipment, software and networks"],
    ["Growth", "Training, mentoring and promotion"],
    ["Pay", "Salary, bonus and overtime"],
    ["Flexible work", "Where and when people work"],
    ["Contentment", "People who want no change"],
]
_CUES = {
    "meeting": "meeting|calls",
    "tools|equipment": "laptop|system|printer|VPN|monitor|software|wi-fi",
    "growth": "promot|training|career|mentor|learn|courses",
    "pay": r"\bpay\b|salary|bonus|overtime|raise",
    "flexible": "office|home|flexible|four-day",
    "facilities": "canteen|parking",
    "contentment": "like it here",
}


def invoice_lines(row):
    text = json.loads(row[json.JSONDecoder().raw_decode(row)[1] :])["text"]
    *lines, total = re.finditer(r"(?m)^[| ]*([A-Z][^|\n]*?)[ |]+([\d,]+\.\d\d)", text)
    supplier, number = re.search(SUPPLIERS, text)[0], re.search(r"[A-Z]{2}-\d{4}", text)[0]
    invoice = {"supplier": supplier, "invoice_no": number, "total": _figure(total), "evidence": total[0].strip("| ")}
    return [invoice | {"item": line[1], "amount": _figure(line)} for line in lines]


def _figure(line):
    return line[2].replace(",", "")


def theme_of(row, offered):
    names = (name for name, cue in _CUES.items() if re.search(cue, row, re.IGNORECASE))
    fitting = (choice for name in names for choice in offered if re.search(name, choice, re.IGNORECASE))
    return {"theme": next(fitting, "Other")}
