def new_note(text, tags=[]):
    return {"text": text.strip(), "tags": tags, "done": False}


def add_tag(note, tag):
    tag = tag.lower()
    if tag not in note["tags"]:
        note["tags"].append(tag)


def finish(note):
    note["done"] = True


def with_tag(notes, tag):
    return [note for note in notes if tag.lower() in note["tags"] and not note["done"]]
