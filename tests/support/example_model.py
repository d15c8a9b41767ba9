"""A scripted model for the bundled examples. It reads each request, and its answers are model-labelled."""

import json
import re
from functools import partial

from tests.support.endpoint import completion, error
from tests.support.example_readers import PROPOSED, invoice_lines, theme_of

SUBJECTS = {
    "delivery": "parcel|tracking|rain|arrived|arrival",
    "price": "expensive|postage|value|price",
    "support": "phone|agent|explain|unanswered",
    "quality": "",
}
THEMES = {
    "delivery": "Parcels come late, wet or crushed, and tracking does not update. Next-day delivery impresses.",
    "price": "Goods and postage feel dear, and prices change in the basket. The sale is good value.",
    "quality": "Zips, buttons and colours fail early, and fabric is thinner than pictured. Stitching is praised.",
    "support": "Calls and e-mails go unanswered, and customers repeat themselves. Chat works well.",
}
TEAMS = {
    "billing": "charged|invoice|paid|card|fee",
    "returns": "send it back|exchange|return",
    "delivery": "tracking|courier|shipped|parcels",
    "account": "sign in|profile|account|verification",
    "other": "",
}
BANK_TOPICS = {
    "fraud": "never made|stolen|not made by me|scam",
    "double charge": "twice",
    "refund": "refund",
    "transfer": "transfer",
    "card": "card",
    "other": "",
}
PRODUCTS = (
    "kettle|headphones|backpack|blender|desk lamp|umbrella|coffee grinder|keyboard|running shoes|toaster|tent"
    "|water bottle|office chair|printer|blanket|suitcase"
)
ADVICE = {
    "Recommend three actions": (
        "- Ask the courier for live tracking and sturdier boxes.\n"
        "- Check zips, buttons and dyes before dispatch.\n"
        "- Answer every e-mail within one working day."
    ),
    "leave liability uncapped": (
        "One breach could cost more than the contract is worth, and no insurance covers a loss without limit.\n\n"
        "Ask for a cap of one year's fees that binds both parties."
    ),
    "no issues were found": "No issues were found: the clause binds both parties alike.",
}


def _found(pattern, text):
    return match[0] if (match := re.search(pattern, text, re.IGNORECASE)) else None


def _first(patterns, text):
    return next(name for name, pattern in patterns.items() if _found(pattern, text) is not None)


def _review(row):
    happy = _found("love|excellent|perfect|wonderful|fantastic|pleased|superb", row)
    return {"product": _found(PRODUCTS, row), "sentiment": "positive" if happy else "negative"}


def _ticket(row, teams):
    offered = {team: words for team, words in TEAMS.items() if team in teams}
    return {"category": _first(offered, row), "order": _found(r"A-\d+", row)}


def _urgency(row):
    trouble = _found(r"is down|can't pay|another customer's invoices|deleted [\d,]+", row)
    return {"reason": trouble or "Nothing is broken", "urgency": "urgent" if trouble else "routine"}


def _lead(row):
    keen = _found("budget approved|daily use|demo booked|review passed", row)
    return {"reason": keen or "No sign of buying soon", "score": 85 if keen else 15, "call_this_week": bool(keen)}


def _actions(row):
    promises = re.findall(r"([A-Z][a-z]+) (?:will|is to|to(?= add)|must) (.+?)(?: by (\d+) October[^.]*)?\.", row)
    return [
        {"action": action.capitalize(), "owner": owner, "due": f"2026-10-{day:0>2}" if day else None}
        for owner, action, day in promises
    ]


def _with_extra(row):
    """A row's cells, and what code has put after them: a document's text."""
    cells, end = json.JSONDecoder().raw_decode(row)
    [extra] = json.loads(row[end:]).values()
    return cells, extra


def _supplier(row, candidates):
    cells = json.loads(f"[{row}]")

    def stems(name):
        return {word[:4] for word in re.findall(r"\w{4,}", name.lower())}

    return {"master_name": next((name for name in candidates if len(stems(name) & stems(cells[0])) > 1), None)}


def _contract(row):
    _, text = _with_extra(row)
    clause = _found(r"[^.\n]*liability [^.]+\.", text)
    cap = clause and (_found(r"£[\d,]+|the fees paid[^.]+", clause) or "unlimited")
    return {
        "governing_law": _found(r"(?<=by the law of )[^.]+", text),
        "clause": clause and clause.strip(),
        "liability": {None: "not stated", "unlimited": "uncapped"}.get(cap, "capped"),
        "cap": cap or "not stated",
    }


def _themes(row):
    label = max(THEMES, key=row.count)
    return {"label": label, "themes": THEMES[label]}


# By the last column that a batch asks for.
ROW_READERS = {
    "sentiment": _review,
    "order": _ticket,
    "urgency": _urgency,
    "call_this_week": _lead,
    "due": _actions,
    "master_name": _supplier,
    "clause": _contract,
    "label": lambda row: {"label": _first(SUBJECTS, row)},
    "themes": _themes,
    "topic": lambda row: {"topic": _first(BANK_TOPICS, row)},
    "theme": theme_of,
    "amount": invoice_lines,
}


def _structured(schema, system, prompt):
    if row := schema.get("$defs", {}).get("r"):
        columns = row.get("items", row)["properties"]
        read = ROW_READERS[list(columns)[-1]]
        if read is _ticket:
            read = partial(_ticket, teams=columns["category"]["enum"])
        if read is theme_of:
            read = partial(theme_of, offered=columns["theme"]["enum"])
        if read is _supplier:
            read = partial(_supplier, candidates=json.loads(re.search(r"Candidates for .*?: (\[.*)", system)[1]))
        return {key: read(text) for key, text in re.findall(r"^(r\d+) (.*)", prompt, re.MULTILINE)}
    if "notes" in schema["properties"]:
        sentences = re.findall(r"(?:Revenue|The warehouse will).+?\.(?=\s|$)", prompt)
        return {"notes": [{"quote": sentence, "note": sentence} for sentence in sentences]}
    risky = "without limit" in prompt
    return {"reason": "The buyer's liability has no limit." if risky else "It is even-handed.", "risky": risky}


def _prose(system, prompt, last):
    if system.startswith("Several readers"):
        return "Note revenue, faults and open risks."
    if system.startswith("Answer the request from the notes"):
        return "\n".join(f"- {note}" for note in re.findall(r"(?:Revenue|The warehouse).+\[\d+\]", prompt))
    if last["role"] == "tool":
        return "Every lead has been scored." if "scoring tool" in system else "The themes are saved."
    if "memo to all staff" in prompt:
        points = [f"- {point}" for point in re.findall(r"\w[^.]+\.", prompt.partition("\n\n")[2])]
        added = [f"- {point}" for point in re.findall(r"comment: Add: (.+)", last["content"])]
        return "# Memo to all staff\n\nPlease note:\n\n" + "\n".join(points + added)
    if team := _found(r"(?<=memo for the )\w+", prompt):
        return f"# Memo for {team}\n\nThe indemnity has no limit.\n\n## Safer wording\n\nCap it at one year's fees."
    return next(text for cue, text in ADVICE.items() if cue in prompt)


def answer_as_a_competent_model(body):
    """A reply for `running_endpoint`. A request that it doesn't know raises, and so fails the run."""
    if body is None:
        return error(404, "No list of models is served.")
    messages = body["messages"]
    system = messages[0]["content"]
    prompt = next(message["content"] for message in messages if message["role"] == "user")
    if "response_format" in body:
        reply = {"content": json.dumps(_structured(body["response_format"]["json_schema"]["schema"], system, prompt))}
    elif "scoring tool" in system and messages[-1]["role"] == "user":
        call = {"id": "call_1", "type": "function", "function": {"name": "score_leads", "arguments": "{}"}}
        reply = {"content": None, "finish": "tool_calls", "tool_calls": [call]}
    elif "Save the themes" in system and messages[-1]["role"] == "user":
        arguments = json.dumps({"columns": ["theme", "description"], "rows": PROPOSED})
        call = {"id": "call_1", "type": "function", "function": {"name": "save_table", "arguments": arguments}}
        reply = {"content": None, "finish": "tool_calls", "tool_calls": [call]}
    else:
        reply = {"content": _prose(system, prompt, messages[-1])}
    usage = {"prompt_tokens": len(json.dumps(body)) // 4, "completion_tokens": len(json.dumps(reply)) // 4}
    return completion(usage=usage, **reply)


def connection_to(endpoint):
    return {"OPENAI_BASE_URL": endpoint.url, "OPENAI_API_KEY": "sk-test-key", "BRANCHLINE_MODEL": "scripted"}
