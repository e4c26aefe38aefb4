from roles import may_edit


def new_page(text, locked=False):
    return {"text": text, "locked": locked, "history": []}


def save(user, page, text):
    if not may_edit(user, page):
        raise PermissionError("you may not edit this page")
    page["history"].append(page["text"])
    page["text"] = text
