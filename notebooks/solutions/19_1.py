def join_calls(pieces):
    calls = []
    for piece in pieces:
        function = piece.get("function") or {}
        if function.get("name"):
            calls.append({"name": function["name"], "arguments": ""})
        if calls:
            calls[-1]["arguments"] += function.get("arguments") or ""
    return calls
